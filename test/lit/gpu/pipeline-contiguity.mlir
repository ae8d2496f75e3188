// RUN: tt-opt --pipeline %s | FileCheck %s --implicit-check-not=contiguity
// RUN: tt-opt --pipeline --check-passes %s -o %t

// Addresses are adjacent along dimension 1, but a copy's `contiguity` would speak of dimension 0.
#columns = #ttg.blocked<{sizePerThread = [2, 2], threadsPerWarp = [4, 8], warpsPerCTA = [2, 2], order = [0, 1]}>
#flat = #ttg.linear<{register = [[32], [1], [512]], lane = [[64], [128], [2], [4], [8]], warp = [[256], [16]], block = []}>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = true, elementBitWidth = 32}>
!pointers = tensor<32x32x!tt.ptr<f32>, #columns>
!offsets = tensor<32x32xi32, #columns>
!tile = tensor<32x32xf32, #columns>
!buffer = !ttg.memdesc<32x32xf32, #shared, #ttg.shared_memory>

module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  // CHECK: ttg.async_copy_global_to_local
  tt.func public @sum_tiles(%in: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %out: !tt.ptr<f32>, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %step = arith.constant dense<1024> : !offsets
    %zero = arith.constant dense<0.0> : !tile
    %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32, #flat>
    %index = tt.reshape %range : tensor<1024xi32, #flat> -> !offsets
    %base = tt.splat %in : !tt.ptr<f32> -> !pointers
    %first = tt.addptr %base, %index : !pointers, !offsets
    %result:2 = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero, %at = %first) -> (!tile, !pointers) : i32 {
      %loaded = tt.load %at : !pointers
      %buffer = ttg.local_alloc %loaded : (!tile) -> !buffer
      %tile = ttg.local_load %buffer : !buffer -> !tile
      %total = arith.addf %sum, %tile : !tile
      %next = tt.addptr %at, %step : !pointers, !offsets
      scf.yield %total, %next : !tile, !pointers
    } {tt.num_stages = 3 : i32}
    %outs = tt.splat %out : !tt.ptr<f32> -> !pointers
    %to = tt.addptr %outs, %index : !pointers, !offsets
    tt.store %to, %result#0 : !pointers
    tt.return
  }
}
