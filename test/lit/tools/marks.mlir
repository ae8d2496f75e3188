// --convert-to-llvm runs the required steps that were not run, or that a later pass has voided.
// RUN: tt-opt %s --convert-to-llvm | FileCheck %s --check-prefix=BARRIER
// RUN: tt-opt %s --insert-barriers | sed /barrier$/d > %t
// RUN: tt-opt %t --cse --convert-to-llvm | FileCheck %s --check-prefix=BARRIER
// BARRIER: nvvm.barrier

// It does not heal what such a step got wrong, though the IR was printed and parsed in between.
// RUN: tt-opt %t --convert-to-llvm | FileCheck %s --implicit-check-not=nvvm.barrier
// CHECK: llvm.func @exchange

#singles = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#pairs = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!buffer = !ttg.memdesc<256xi32, #shared, #ttg.shared_memory>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @exchange(%p: !tt.ptr<i32>) {
    %unused = arith.constant 0 : i32
    %x = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32, #singles>
    %buffer = ttg.local_alloc %x : (tensor<256xi32, #singles>) -> !buffer
    %y = ttg.local_load %buffer : !buffer -> tensor<256xi32, #pairs>
    %at = tt.splat %p : !tt.ptr<i32> -> tensor<256x!tt.ptr<i32>, #pairs>
    tt.store %at, %y : tensor<256x!tt.ptr<i32>, #pairs>
    tt.return
  }
}
