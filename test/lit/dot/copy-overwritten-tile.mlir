// Other threads overwrite a tile between its load and its dot, so its copy could not wait that long.
// RUN: tt-compile %s --target=sm_80 --emit ttgir | FileCheck %s
// RUN: tt-bisect %s --target=sm_80 --grid 1 | FileCheck %s --check-prefix=RIGHT

// CHECK: tt.load
// CHECK: tt.store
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

tt.func public @swap(%a: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %b: !tt.ptr<f16> {tt.divisibility = 16 : i32},
                     %out: !tt.ptr<f16> {tt.divisibility = 16 : i32}) {
  %zeros = arith.constant dense<0.0> : !sums
  %pa = tt.call @tile(%a) : (!tt.ptr<f16>) -> !tile
  %pb = tt.call @tile(%b) : (!tt.ptr<f16>) -> !tile
  %pout = tt.call @tile(%out) : (!tt.ptr<f16>) -> !tile
  %x = tt.load %pa : !tile
  %y = tt.load %pb : !tile
  %flipped = tt.trans %y {order = array<i32: 1, 0>} : !halves -> !halves
  tt.store %pa, %flipped : !tile
  %product = tt.dot %x, %y, %zeros : !halves * !halves -> !sums
  %result = arith.truncf %product : !sums to !halves
  tt.store %pout, %result : !tile
  tt.return
}
