// RUN: tt-opt %s --check-support --split-input-file --verify-diagnostics
// Layouts that are refused, alone or on a type.

// expected-error @+1 {{order must list each of 1 to 24 dimensions once}}
#bad = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [1]}>

// -----

// expected-error @+1 {{warpsPerCTA must be powers of two, at most 512 in all}}
#bad = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [3], order = [0]}>

// -----

// expected-error @+1 {{sizePerThread, threadsPerWarp, warpsPerCTA and order must have the same length}}
#bad = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>

// -----

// expected-error @+1 {{sizePerThread must be powers of two}}
#bad = #ttg.blocked<{sizePerThread = [0], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>

// -----

#bad = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [4], order = [0]}>
// expected-error @+1 {{a layout has 64 threads in a warp, and a warp has 32}}
tt.func private @f(tensor<256xf32, #bad>)

// -----

#smem = #ttg.shared_memory
// expected-error @+1 {{a slice's parent must be a register layout}}
#bad = #ttg.slice<{dim = 0, parent = #smem}>

// -----

#tile = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
// expected-error @+1 {{dim must be a dimension of the parent layout}}
#bad = #ttg.slice<{dim = 2, parent = #tile}>

// -----

#bad = #ttg.nvidia_mma<{versionMajor = 7, versionMinor = 0, warpsPerCTA = [2, 2], instrShape = [16, 8]}>
// expected-error @+1 {{versionMajor must be 1, 2 or 3}}
tt.func private @f(tensor<32x16xf32, #bad>)

// -----

#bad = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [4], instrShape = [16, 8]}>
// expected-error @+1 {{an mma layout has 2 dimensions, or 3 with a batch}}
tt.func private @f(tensor<32xf32, #bad>)

// -----

#bad = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2], instrShape = [4, 4]}>
// expected-error @+1 {{instrShape must be [16, 16] for version 1, [16, 8] or [8, 8] for version 2 (after a 1 with a batch), and [16, N, K] for version 3}}
tt.func private @f(tensor<32x16xf32, #bad>)

// -----

#tile = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
// expected-error @+1 {{opIdx must be 0 or 1}}
#bad = #ttg.dot_op<{opIdx = 2, parent = #tile}>

// -----

// expected-error @+1 {{kWidth must be a power of two under an mma parent}}
#bad = #ttg.dot_op<{opIdx = 0, parent = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2], instrShape = [16, 8]}>, kWidth = 3}>

// -----

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
// expected-error @+1 {{a dot operand's parent must be a blocked or mma layout of at least 2 dimensions}}
#bad = #ttg.dot_op<{opIdx = 0, parent = #row}>

// -----

#tile = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
// expected-error @+1 {{there is no kWidth under a blocked parent}}
#bad = #ttg.dot_op<{opIdx = 0, parent = #tile, kWidth = 2}>

// -----

// expected-error @+1 {{all bases must have the same number of coordinates, at most 24}}
#bad = #ttg.linear<{register = [[32, 0]], lane = [[1], [2], [4], [8], [16]], warp = [], block = []}>

// -----

// expected-error @+1 {{a basis must be zero, or a power of two along one dimension}}
#bad = #ttg.linear<{register = [[96]], lane = [[1], [2], [4], [8], [16]], warp = [], block = []}>

// -----

#bad = #ttg.linear<{register = [[1]], lane = [[1], [2], [4], [8], [16]], warp = [], block = []}>
// expected-error @+1 {{two bases are the same}}
tt.func private @f(tensor<32xf32, #bad>)

// -----

// expected-error @+1 {{a linear layout has at most 6 lane bases and 9 warp bases}}
#bad = #ttg.linear<{register = [], lane = [[1], [2], [4], [8], [16], [32], [64]], warp = [], block = []}>

// -----

// expected-error @+1 {{a cluster has at most 16 blocks}}
#bad = #ttg.linear<{register = [], lane = [[1], [2], [4], [8], [16]], warp = [], block = [[32], [0], [0], [0], [0]]}>

// -----

#bad = #ttg.nvmma_shared<{swizzlingByteWidth = 16, transposed = false, elementBitWidth = 16}>
// expected-error @+1 {{swizzlingByteWidth must be 0, 32, 64 or 128}}
tt.func private @f(!ttg.memdesc<8x8xf16, #bad, #ttg.shared_memory>)

// -----

#bad = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 4}>
// expected-error @+1 {{elementBitWidth must be 8, 16, 32 or 64}}
tt.func private @f(!ttg.memdesc<8x8xf16, #bad, #ttg.shared_memory>)

// -----

// expected-error @+1 {{rank must be from 1 to 24}}
#bad = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 8, rank = 0}>

// -----

#bad = #ttg.swizzled_shared<{vec = 3, perPhase = 1, maxPhase = 1, order = [0]}>
// expected-error @+1 {{vec, perPhase and maxPhase must be powers of two}}
tt.func private @f(!ttg.memdesc<8xf16, #bad, #ttg.shared_memory>)

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
// expected-error @+1 {{a tensor's layout must be blocked, slice, nvidia_mma, dot_op or linear}}
tt.func @f(%x: tensor<8x8xf32, #shared>) {
  tt.return
}

// -----

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
// expected-error @+1 {{a layout of rank 1 is on a tensor of rank 2}}
tt.func @f(%x: tensor<8x8xf32, #row>) {
  tt.return
}

// -----

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-warps" = 8 : i32} {
  // expected-error @+1 {{a layout for 4 warps is in a module of 8 warps}}
  tt.func private @f(tensor<8xf32, #row>)
}

// -----

#tile = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#smem = #ttg.shared_memory
// expected-error @+1 {{a shared buffer's layout must be swizzled_shared, nvmma_shared, shared_linear or padded_shared}}
tt.func @f(%m: !ttg.memdesc<8x8xf32, #tile, #smem>) {
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
// expected-error @+1 {{a layout of rank 2 is on a buffer of rank 1}}
tt.func @f(%m: !ttg.memdesc<8xf32, #shared, #smem>) {
  tt.return
}

// -----

// expected-error @+1 {{offset must list from 1 to 24 bases with the same number of coordinates}}
#bad = #ttg.shared_linear<{offset = [[1], [0, 1]]}, alignment = 16>

// -----

// expected-error @+1 {{alignment must be a power of two}}
#bad = #ttg.shared_linear<{offset = [[1]]}, alignment = 3>

// -----

// expected-error @+1 {{intervals and paddings must be powers of two}}
#bad = #ttg.padded_shared<[3:+1] {order = [0], shape = [8]}>

// -----

// expected-error @+1 {{a padded layout needs either offset, or an order and a shape of powers of two}}
#bad = #ttg.padded_shared<[4:+1] {order = [0]}>

// -----

// expected-error @+1 {{all bases must have the same number of coordinates, at most 24}}
#bad = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0], CGALayout = [[0, 1]]}>

// -----

// expected-error @+1 {{threadsPerWarp must be powers of two}}
#bad = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [24], warpsPerCTA = [4], order = [0]}>

// -----

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-ctas" = 2 : i32, "ttg.num-warps" = 4 : i32} {
  // expected-error @+1 {{a layout's CGALayout or block bases are for num-ctas = 1, and the module's is 2}}
  tt.func private @f(tensor<8xf32, #row>)
}
