// Each block loads its own half of a tile by TMA, and waits only for that. So one block must not store
// into the other's half before both have met.
// RUN: tt-compile %s --target sm_90a --num-ctas 2 --emit ttgir | tt-opt --insert-barriers | FileCheck %s
// RUN: tt-bisect %s --target sm_90a --num-ctas 2 --grid 1 | grep "no bad pass"
// CHECK: ttng.async_tma_copy_global_to_local
// CHECK: ttng.wait_barrier
// CHECK: gpu.barrier
// CHECK: tt.store

// sim finds the race without that barrier, which is the last.
// RUN: tt-compile %s --target sm_90a --num-ctas 2 --metadata %t.json | tac \
// RUN:   | sed '0,/barrier.cluster.arrive/{/barrier.cluster/d}' | tac > %t.ptx
// RUN: not tt-run %t.ptx --grid 1 2>&1 | FileCheck %s --check-prefix=RACE
// RACE: global-memory race {{.*}} by block {{.*}} by block

// The same holds between two stores by TMA that overlap.
// RUN: sed 's|^  tt.store.*||; s|// STORES ||' %s | tt-compile - --target sm_90a --num-ctas 2 --emit ttgir \
// RUN:   | tt-opt --insert-barriers | FileCheck %s --check-prefix=TWICE
// TWICE: ttng.async_tma_copy_local_to_global
// TWICE: ttng.async_tma_store_wait
// TWICE: gpu.barrier
// TWICE: ttng.async_tma_copy_local_to_global
!tile = tensor<64x32xi32>
!pointers = tensor<64x32x!tt.ptr<i32>>
tt.func public @shift(%x: !tt.ptr<i32> {tt.divisibility = 16 : i32}) {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %c96 = arith.constant 96 : i32
  %unit = arith.constant 1 : i64
  %pitch = arith.constant 32 : i64
  %map = tt.make_tensor_descriptor %x, [%c96, %c32], [%pitch, %unit] : <i32>, <!tile>
  %v = tt.descriptor_load %map[%c32, %c0] : !tt.tensordesc<!tile> -> !tile
  %range = tt.make_range {start = 0 : i32, end = 2048 : i32} : tensor<2048xi32>
  %offsets = tt.reshape %range : tensor<2048xi32> -> !tile
  %base = tt.splat %x : !tt.ptr<i32> -> !pointers
  %at = tt.addptr %base, %offsets : !pointers, !tile
  tt.store %at, %v : !pointers
  // STORES tt.descriptor_store %map[%c0, %c0], %v : !tt.tensordesc<!tile>, !tile
  // STORES tt.descriptor_store %map[%c32, %c0], %v : !tt.tensordesc<!tile>, !tile
  tt.return
}
