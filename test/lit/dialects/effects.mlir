// MLIR's own passes must see what each op does to memory.
// RUN: tt-opt %s --cse --loop-invariant-code-motion --canonicalize | FileCheck %s

// CHECK-LABEL: @global
// CHECK-NEXT: %[[X:.*]] = tt.load %arg0
// CHECK-NEXT: tt.store %arg1, %[[X]]
// CHECK-NEXT: %[[Y:.*]] = tt.load %arg0
// CHECK-NEXT: tt.atomic_rmw
// CHECK-NEXT: tt.load %arg0 {isVolatile = true}
// CHECK-NEXT: tt.load %arg0 {isVolatile = true}
// CHECK-NEXT: tt.elementwise_inline_asm "impure"
// CHECK-NEXT: tt.return %[[X]], %[[Y]]
tt.func @global(%p: !tt.ptr<i32>, %q: !tt.ptr<i32>) -> (i32, i32) {
  %first = tt.load %p : !tt.ptr<i32>
  %again = tt.load %p : !tt.ptr<i32>
  tt.store %q, %first : !tt.ptr<i32>
  %after = tt.load %p : !tt.ptr<i32>
  %0 = tt.atomic_rmw add, relaxed, gpu, %p, %first : (!tt.ptr<i32>, i32) -> i32
  %1 = tt.load %p {isVolatile = true} : !tt.ptr<i32>
  %2 = tt.load %p {isVolatile = true} : !tt.ptr<i32>
  %3 = tt.load %q : !tt.ptr<i32>
  %4 = tt.elementwise_inline_asm "pure" {constraints = "=r", packed_element = 1 : i32, pure = true} -> i32
  %5 = tt.elementwise_inline_asm "impure" {constraints = "=r", packed_element = 1 : i32, pure = false} -> i32
  tt.return %again, %after : i32, i32
}

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!x = tensor<128xi32, #row>
!buffer = !ttg.memdesc<128xi32, #shared, #ttg.shared_memory, mutable>

// CHECK-LABEL: @shared
// CHECK-NEXT: scf.for
// CHECK-NEXT: ttg.local_alloc
// CHECK-NEXT: ttg.local_alloc
// CHECK-NEXT: ttg.async_copy_global_to_local
// CHECK-NEXT: ttg.async_commit_group
// CHECK-NEXT: ttg.async_commit_group
// CHECK-NEXT: ttg.local_load
// CHECK-NEXT: ttg.async_wait
// CHECK-NEXT: ttg.local_load
tt.func @shared(%p: tensor<128x!tt.ptr<i32>, #row>, %x: !x, %m: i32, %n: i32) {
  scf.for %i = %m to %n step %m : i32 {
    %unused = ttg.local_alloc %x : (!x) -> !buffer
    %one = ttg.local_alloc %x : (!x) -> !buffer
    %two = ttg.local_alloc %x : (!x) -> !buffer
    %0 = ttg.async_copy_global_to_local %p, %one : tensor<128x!tt.ptr<i32>, #row> -> !buffer
    %1 = ttg.async_commit_group
    %2 = ttg.async_commit_group
    %before = ttg.local_load %one : !buffer -> !x
    %3 = ttg.async_wait {num = 1 : i32}
    %after = ttg.local_load %one : !buffer -> !x
    ttg.local_store %before, %two : !x -> !buffer
    ttg.local_store %after, %two : !x -> !buffer
  }
  tt.return
}

#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#swizzled = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!tile = !ttg.memdesc<64x64xf16, #swizzled, #ttg.shared_memory>
!sums = tensor<64x64xf32, #mma>

// A wait counts the dots in flight, also one that is unused or repeats another.
// CHECK-LABEL: @dots_in_flight
// CHECK-COUNT-2: ttng.warp_group_dot %
tt.func @dots_in_flight(%tile: !tile, %start: !sums) -> !sums {
  %first = ttng.warp_group_dot %tile, %tile, %start {isAsync = true} : !tile * !tile -> !sums
  %second = ttng.warp_group_dot %tile, %tile, %start {isAsync = true} : !tile * !tile -> !sums
  %done = ttng.warp_group_dot_wait %first {pendings = 1 : i32} : !sums
  tt.return %done : !sums
}
