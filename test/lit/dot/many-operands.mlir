// Four tiles of 64 KB wait for their dots. Those that wait longest are written only when needed.
// RUN: tt-opt %s --target sm_90a --num-warps 8 --convert-to-gpu --accelerate-matmul | FileCheck %s
// RUN: tt-bisect %s --target sm_90a --num-warps 8 --device sim

// CHECK: %[[FIRST:.*]] = tt.load
// CHECK-COUNT-3: tt.dot
// CHECK: ttg.local_alloc %[[FIRST]]
// CHECK: tt.dot
!tile = tensor<128x256xf16>
!pointers = tensor<128x256x!tt.ptr<f16>>
!left = tensor<64x128xf16>
!sum = tensor<64x256xf32>
tt.func public @four_dots(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !tt.ptr<f32>) {
  %flat = tt.make_range {start = 0 : i32, end = 32768 : i32} : tensor<32768xi32>
  %i = tt.reshape %flat : tensor<32768xi32> -> tensor<128x256xi32>
  %base = tt.splat %x : !tt.ptr<f16> -> !pointers
  %step = arith.constant dense<32768> : tensor<128x256xi32>
  %at0 = tt.addptr %base, %i : !pointers, tensor<128x256xi32>
  %at1 = tt.addptr %at0, %step : !pointers, tensor<128x256xi32>
  %at2 = tt.addptr %at1, %step : !pointers, tensor<128x256xi32>
  %at3 = tt.addptr %at2, %step : !pointers, tensor<128x256xi32>
  %b0 = tt.load %at0 : !pointers
  %b1 = tt.load %at1 : !pointers
  %b2 = tt.load %at2 : !pointers
  %b3 = tt.load %at3 : !pointers
  %a = arith.constant dense<1.0> : !left
  %zero = arith.constant dense<0.0> : !sum
  %0 = tt.dot %a, %b3, %zero : !left * !tile -> !sum
  %1 = tt.dot %a, %b2, %0 : !left * !tile -> !sum
  %2 = tt.dot %a, %b1, %1 : !left * !tile -> !sum
  %3 = tt.dot %a, %b0, %2 : !left * !tile -> !sum

  %places = tt.make_range {start = 0 : i32, end = 16384 : i32} : tensor<16384xi32>
  %outs = tt.splat %out : !tt.ptr<f32> -> tensor<16384x!tt.ptr<f32>>
  %at = tt.addptr %outs, %places : tensor<16384x!tt.ptr<f32>>, tensor<16384xi32>
  %row = tt.reshape %3 : !sum -> tensor<16384xf32>
  tt.store %at, %row : tensor<16384x!tt.ptr<f32>>
  tt.return
}
