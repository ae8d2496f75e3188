// What partitions and clusters cannot do.
// RUN: tt-opt --convert-to-llvm --split-input-file --verify-diagnostics %s

module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func @f() {
    // expected-error @below {{needs more than the 32 warps that a block can have}}
    ttg.warp_specialize()
    default {
      ttg.warp_yield
    }
    partition0() num_warps(32) {
      ttg.warp_return
    } : () -> ()
    tt.return
  }
}

// -----

#split = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0], CGALayout = [[1]]}>
#copies = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0], CGALayout = [[0]]}>
module attributes {"ttg.num-ctas" = 2 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func @f(%x: tensor<256xi32, #split>) {
    ttg.warp_specialize()
    default {
      // expected-error @below {{needs a barrier across the cluster, which warps that are specialized cannot hold}}
      %y = ttg.convert_layout %x : tensor<256xi32, #split> -> tensor<256xi32, #copies>
      ttg.warp_yield
    }
    partition0() num_warps(1) {
      ttg.warp_return
    } : () -> ()
    tt.return
  }
}

// -----

#halves = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0], CGALayout = [[1]]}>
module attributes {"ttg.num-ctas" = 2 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func @f(%buffer: !ttg.memdesc<64xf32, #halves, #ttg.shared_memory>) {
    // expected-error @below {{cannot cut a dimension that is divided among a cluster's blocks}}
    %half = ttg.memdesc_subslice %buffer[32] : !ttg.memdesc<64xf32, #halves, #ttg.shared_memory> -> !ttg.memdesc<32xf32, #halves, #ttg.shared_memory, 64>
    tt.return
  }
}

// -----

#short = #ttg.shared_linear<{offset = [[1], [2], [3]]}, alignment = 16>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func @f() {
    // expected-error @below {{has a layout whose bases do not give each element one place}}
    %buffer = ttg.local_alloc : () -> !ttg.memdesc<8xf32, #short, #ttg.shared_memory, mutable>
    tt.return
  }
}

// -----

#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16], CGALayout = [[1, 0]]}>
#rows = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16, CGALayout = [[1, 0]]}>
!a = !ttg.memdesc<128x64xf16, #rows, #ttg.shared_memory>
!b = !ttg.memdesc<64x64xf16, #rows, #ttg.shared_memory>
module attributes {"ttg.num-ctas" = 2 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func @f(%a: !a, %b: !b, %c: tensor<128x64xf32, #mma>) {
    // expected-error @below {{each block of a cluster needs its operands in its own shared memory}}
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> tensor<128x64xf32, #mma>
    tt.return
  }
}
