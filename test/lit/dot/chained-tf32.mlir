// A tf32 dot takes K in the order in which the dot before it left its result, so nothing is shuffled.
// RUN: tt-compile %s --target=sm_80 | FileCheck %s
// RUN: tt-bisect %s --target=sm_80 --grid 1 | FileCheck %s --check-prefix=RIGHT

// CHECK-NOT: shfl
// RIGHT: no bad pass

!halves = tensor<64x64xf16>
!sums = tensor<64x64xf32>
!tile = tensor<64x64x!tt.ptr<f16>>

tt.func private @tile(%base: !tt.ptr<f16>) -> !tile {
  %range = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32>
  %offsets = tt.reshape %range : tensor<4096xi32> -> tensor<64x64xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> !tile
  %pointers = tt.addptr %bases, %offsets : !tile, tensor<64x64xi32>
  tt.return %pointers : !tile
}

tt.func public @chain(%a: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !tt.ptr<f16> {tt.divisibility = 16 : i32}) {
  %zeros = arith.constant dense<0.0> : !sums
  %pa = tt.call @tile(%a) : (!tt.ptr<f16>) -> !tile
  %pout = tt.call @tile(%out) : (!tt.ptr<f16>) -> !tile
  %loaded = tt.load %pa : !tile
  %x = arith.extf %loaded : !halves to !sums
  %square = tt.dot %x, %x, %zeros, inputPrecision = tf32 : !sums * !sums -> !sums
  %cube = tt.dot %square, %x, %zeros, inputPrecision = tf32x3 : !sums * !sums -> !sums
  %result = arith.truncf %cube : !sums to !halves
  tt.store %pout, %result : !tile
  tt.return
}
