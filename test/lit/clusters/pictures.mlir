// tt-layout names each element's block, and says when a conversion leaves it.
#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [1, 1], order = [1, 0], CGALayout = [[1, 0]]}>
#columns = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [1, 1], order = [1, 0], CGALayout = [[0, 1]]}>
// RUN: tt-layout --aliases %s '#rows' --shape 2x64 --to '#columns' | FileCheck %s
// CHECK: 2 blocks of 1 warp; each thread holds 2 elements
// CHECK: B0:T0:0
// CHECK: B1:T0:0
// CHECK: Blocks store to each other
// CHECK: Through 256 bytes of shared memory
