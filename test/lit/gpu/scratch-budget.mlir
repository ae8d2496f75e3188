// RUN: tt-opt --allocate-shared-memory %s | FileCheck %s
// RUN: tt-opt --allocate-shared-memory --allocate-shared-memory %s | FileCheck %s

#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]}>
#columns = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 1], warpsPerCTA = [1, 4], order = [0, 1]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>

module attributes {"ttg.num-warps" = 4 : i32} {
// A conversion takes fewer rounds where the room is there anyway.
// CHECK-LABEL: @spare_room
// CHECK: ttg.convert_layout %arg0 {allocation.offset
// CHECK: ttg.convert_layout %arg0 {allocation.budget = 65536 : i32, allocation.offset = 0 :
tt.func @spare_room(%x: tensor<128x128xf32, #rows>) {
  %stages = ttg.local_alloc : () -> !ttg.memdesc<16x32x32xf32, #shared, #ttg.shared_memory, mutable>
  %beside = ttg.convert_layout %x : tensor<128x128xf32, #rows> -> tensor<128x128xf32, #columns>
  ttg.local_dealloc %stages : !ttg.memdesc<16x32x32xf32, #shared, #ttg.shared_memory, mutable>
  %after = ttg.convert_layout %x : tensor<128x128xf32, #rows> -> tensor<128x128xf32, #columns>
  tt.return
}
}
