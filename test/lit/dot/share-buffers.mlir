// A computed tile is operand B, its transpose is both operands, and a sum wants it in the result's
// layout. It is written once, in vectors, and no operand passes through registers.
// RUN: tt-compile %s --target=sm_90a --emit ttgir | FileCheck %s
// RUN: tt-compile %s --target=sm_90a | FileCheck %s --check-prefix=PTX
// RUN: tt-bisect %s --target=sm_90a --grid 1 | FileCheck %s --check-prefix=RIGHT
// RUN: tt-bisect %s --target=sm_80 --grid 1 | FileCheck %s --check-prefix=RIGHT

// CHECK: ttg.local_alloc %
// CHECK-NOT: ttg.local_alloc %
// CHECK-NOT: dot_op
// CHECK: tt.store
// PTX-NOT: st.shared.b16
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

tt.func public @gram(%a: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %b: !tt.ptr<f16> {tt.divisibility = 16 : i32},
                     %out: !tt.ptr<f16> {tt.divisibility = 16 : i32}) {
  %zeros = arith.constant dense<0.0> : !sums
  %pa = tt.call @tile(%a) : (!tt.ptr<f16>) -> !tile
  %pb = tt.call @tile(%b) : (!tt.ptr<f16>) -> !tile
  %pout = tt.call @tile(%out) : (!tt.ptr<f16>) -> !tile
  %x = tt.load %pa : !tile
  %y = tt.load %pb : !tile
  %t = arith.addf %x, %y : !halves
  %flipped = tt.trans %t {order = array<i32: 1, 0>} : !halves -> !halves
  %first = tt.dot %flipped, %t, %zeros : !halves * !halves -> !sums
  %second = tt.dot %flipped, %flipped, %first : !halves * !halves -> !sums
  %narrow = arith.truncf %second : !sums to !halves
  %result = arith.addf %narrow, %t : !halves
  tt.store %pout, %result : !tile
  tt.return
}
