// REQUIRES: numpy
// RUN: tt-opt %s --scale-in-f16 | FileCheck %s
// RUN: %{python} %S/Inputs/every_scale.py %s %t

// The loop is tested once, and repeated as a whole.
// CHECK: %[[FAST:.*]] = scf.for
// CHECK-NOT: scf.if
// CHECK: tt.dot {{.*}} : tensor<16x32xf16> * tensor<32x8xf16>
// CHECK-NEXT: scf.yield
// CHECK: arith.mulf %[[FAST]]
// CHECK: arith.cmpf olt, {{.*}} {tt.likely}
// CHECK: } else {
// CHECK-NEXT: scf.for
// CHECK: tt.dot_scaled

// A loop that stores may not run twice, so each of its dots is tested.
// CHECK: scf.for
// CHECK: tt.dot {{.*}} : tensor<16x32xf16> * tensor<32x8xf16>
// CHECK: } else {
// CHECK-NEXT: tt.dot_scaled
// CHECK: tt.store

!sum = tensor<16x8xf32>

// Each program takes one scale for all its weights.
tt.func public @kernel(%x: !tt.ptr<f16>, %w4: !tt.ptr<i8>, %w8: !tt.ptr<i8>, %s: !tt.ptr<i8>,
                       %out4: !tt.ptr<f32>, %out8: !tt.ptr<f32>, %steps: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %tile = arith.constant 128 : i32
  %zeros = arith.constant dense<0.0> : !sum
  %pid = tt.get_program_id x : i32
  %r128 = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32>
  %r256 = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %r512 = tt.make_range {start = 0 : i32, end = 512 : i32} : tensor<512xi32>
  %at16x8 = tt.reshape %r128 : tensor<128xi32> -> tensor<16x8xi32>
  %at32x8 = tt.reshape %r256 : tensor<256xi32> -> tensor<32x8xi32>
  %at16x32 = tt.reshape %r512 : tensor<512xi32> -> tensor<16x32xi32>
  %xs = tt.splat %x : !tt.ptr<f16> -> tensor<16x32x!tt.ptr<f16>>
  %xp = tt.addptr %xs, %at16x32 : tensor<16x32x!tt.ptr<f16>>, tensor<16x32xi32>
  %w4s = tt.splat %w4 : !tt.ptr<i8> -> tensor<16x8x!tt.ptr<i8>>
  %w4p = tt.addptr %w4s, %at16x8 : tensor<16x8x!tt.ptr<i8>>, tensor<16x8xi32>
  %w8s = tt.splat %w8 : !tt.ptr<i8> -> tensor<32x8x!tt.ptr<i8>>
  %w8p = tt.addptr %w8s, %at32x8 : tensor<32x8x!tt.ptr<i8>>, tensor<32x8xi32>
  %sp = tt.addptr %s, %pid : !tt.ptr<i8>, i32
  %scale = tt.load %sp : !tt.ptr<i8>
  %scales = tt.splat %scale : i8 -> tensor<8x1xi8>
  %first = arith.muli %pid, %tile : i32
  %firsts = tt.splat %first : i32 -> tensor<16x8xi32>
  %at = arith.addi %firsts, %at16x8 : tensor<16x8xi32>

  %total = scf.for %i = %zero to %steps step %one iter_args(%sum = %zeros) -> !sum : i32 {
    %a = tt.load %xp : tensor<16x32x!tt.ptr<f16>>
    %b = tt.load %w4p : tensor<16x8x!tt.ptr<i8>>
    %d = tt.dot_scaled %a, %b scale %scales, %zeros lhs = fp16 rhs = e2m1 {fastMath = false} : tensor<16x32xf16> * tensor<16x8xi8>, tensor<8x1xi8> -> !sum
    %more = arith.addf %sum, %d : !sum
    scf.yield %more : !sum
  }
  %out4s = tt.splat %out4 : !tt.ptr<f32> -> tensor<16x8x!tt.ptr<f32>>
  %out4p = tt.addptr %out4s, %at : tensor<16x8x!tt.ptr<f32>>, tensor<16x8xi32>
  tt.store %out4p, %total : tensor<16x8x!tt.ptr<f32>>

  %out8s = tt.splat %out8 : !tt.ptr<f32> -> tensor<16x8x!tt.ptr<f32>>
  %out8p = tt.addptr %out8s, %at : tensor<16x8x!tt.ptr<f32>>, tensor<16x8xi32>
  %unused = scf.for %i = %zero to %steps step %one iter_args(%sum = %zeros) -> !sum : i32 {
    %a = tt.load %xp : tensor<16x32x!tt.ptr<f16>>
    %b = tt.load %w8p : tensor<32x8x!tt.ptr<i8>>
    %more = tt.dot_scaled %a, %b scale %scales, %sum lhs = fp16 rhs = e4m3 {fastMath = false} : tensor<16x32xf16> * tensor<32x8xi8>, tensor<8x1xi8> -> !sum
    tt.store %out8p, %more : tensor<16x8x!tt.ptr<f32>>
    scf.yield %more : !sum
  }
  tt.return
}
