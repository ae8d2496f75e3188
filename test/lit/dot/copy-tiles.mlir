// Every tile is on its way before the first dot, but for one that a store may change first.
// RUN: tt-compile %s --target=sm_90a --emit ttgir | FileCheck %s
// RUN: tt-compile %s --target=sm_75 --emit ttgir | FileCheck %s --check-prefix=TURING
// RUN: tt-bisect %s --target=sm_90a --grid 1 | FileCheck %s --check-prefix=RIGHT
// RUN: tt-bisect %s --target=sm_80 --grid 1 | FileCheck %s --check-prefix=RIGHT

// CHECK-COUNT-3: ttg.async_copy_global_to_local
// CHECK-NOT: ttg.async_copy_global_to_local
// CHECK: ttg.async_wait {{.*}} {num = 1 : i32}
// CHECK: ttng.warp_group_dot
// CHECK: ttg.async_wait {{.*}} {num = 0 : i32}
// CHECK: ttng.warp_group_dot
// CHECK: tt.store
// CHECK: ttg.async_copy_global_to_local
// CHECK: ttng.warp_group_dot
// TURING-NOT: ttg.async_copy_global_to_local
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

tt.func public @chain(%q: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %k: !tt.ptr<f16> {tt.divisibility = 16 : i32},
                      %v: !tt.ptr<f16> {tt.divisibility = 16 : i32}) {
  %zeros = arith.constant dense<0.0> : !sums
  %pq = tt.call @tile(%q) : (!tt.ptr<f16>) -> !tile
  %pk = tt.call @tile(%k) : (!tt.ptr<f16>) -> !tile
  %pv = tt.call @tile(%v) : (!tt.ptr<f16>) -> !tile
  %x = tt.load %pq : !tile
  %y = tt.load %pk : !tile
  %scores = tt.dot %x, %y, %zeros : !halves * !halves -> !sums
  %weights = arith.truncf %scores : !sums to !halves
  %z = tt.load %pv : !tile
  %first = tt.dot %weights, %z, %zeros : !halves * !halves -> !sums
  %flipped = tt.trans %weights {order = array<i32: 1, 0>} : !halves -> !halves
  tt.store %pk, %flipped : !tile
  %again = tt.load %pk : !tile
  %second = tt.dot %x, %again, %first : !halves * !halves -> !sums
  %result = arith.truncf %second : !sums to !halves
  tt.store %pv, %result : !tile
  tt.return
}
