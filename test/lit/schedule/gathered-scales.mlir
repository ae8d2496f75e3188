// Scales that a table of tokens picks go through a ring like any others, whatever stands in for
// those that are masked off.
// RUN: tt-compile %s --target=sm_90a --emit ttgir | FileCheck %s

// CHECK: scf.for
// CHECK-NOT: tt.load
// CHECK: ttg.local_load {{.*}} -> tensor<64xf32
// CHECK-NOT: tt.load
// CHECK: scf.yield

!indices = tensor<64x64xi32>
!halves = tensor<64x64xf16>
!sums = tensor<64x64xf32>
!tile = tensor<64x64x!tt.ptr<f16>>
!vector = tensor<64x!tt.ptr<f32>>

tt.func public @kernel(%a: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %scales: !tt.ptr<f32>,
                       %table: !tt.ptr<i32>, %trips: i32) {
  %zero = arith.constant 0 : i32
  %step = arith.constant 64 : i32
  %zeros = arith.constant dense<0.0> : !sums
  %ones = arith.constant dense<1.0> : tensor<64xf32>
  %pitch = arith.constant dense<4096> : tensor<64xi32>
  %range = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %tables = tt.splat %table : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>>
  %entries = tt.addptr %tables, %range : tensor<64x!tt.ptr<i32>>, tensor<64xi32>
  %tokens = tt.load %entries : tensor<64x!tt.ptr<i32>>
  %valid = arith.cmpi slt, %tokens, %pitch : tensor<64xi32>
  %firsts = arith.muli %tokens, %pitch : tensor<64xi32>
  %column = tt.expand_dims %firsts {axis = 1 : i32} : tensor<64xi32> -> tensor<64x1xi32>
  %row = tt.expand_dims %range {axis = 0 : i32} : tensor<64xi32> -> tensor<1x64xi32>
  %down = tt.broadcast %column : tensor<64x1xi32> -> !indices
  %across = tt.broadcast %row : tensor<1x64xi32> -> !indices
  %offsets = arith.addi %down, %across : !indices
  %total = scf.for %k = %zero to %trips step %step iter_args(%sum = %zeros) -> !sums : i32 {
    %corner = tt.addptr %a, %k : !tt.ptr<f16>, i32
    %corners = tt.splat %corner : !tt.ptr<f16> -> !tile
    %from_a = tt.addptr %corners, %offsets : !tile, !indices
    %x = tt.load %from_a : !tile
    %start = tt.addptr %scales, %k : !tt.ptr<f32>, i32
    %starts = tt.splat %start : !tt.ptr<f32> -> !vector
    %from_scales = tt.addptr %starts, %firsts : !vector, tensor<64xi32>
    %scale = tt.load %from_scales, %valid, %ones : !vector
    %product = tt.dot %x, %x, %zeros : !halves * !halves -> !sums
    %scale_row = tt.expand_dims %scale {axis = 0 : i32} : tensor<64xf32> -> tensor<1x64xf32>
    %factors = tt.broadcast %scale_row : tensor<1x64xf32> -> !sums
    %next = math.fma %product, %factors, %sum : !sums
    scf.yield %next : !sums
  }
  %outs = tt.splat %a : !tt.ptr<f16> -> !tile
  %to = tt.addptr %outs, %offsets : !tile, !indices
  %result = arith.truncf %total : !sums to !halves
  tt.store %to, %result : !tile
  tt.return
}
