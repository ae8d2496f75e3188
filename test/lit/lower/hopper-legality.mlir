// RUN: tt-opt %s --target sm_90a --split-input-file --convert-to-llvm --verify-diagnostics -o %t
// Well-formed IR that wgmma or TMA cannot take.

#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 16, 16]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!a = !ttg.memdesc<64x16xf16, #shared, #ttg.shared_memory>
!b = !ttg.memdesc<16x16xf16, #shared, #ttg.shared_memory>
!c = tensor<64x16xf32, #mma>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func private @f(%a: !a, %b: !b, %c: !c) {
    // expected-error @below {{an operand in shared memory needs an nvmma_shared layout for its element type}}
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !c
    tt.return
  }
}

// -----

#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 16, 16]}>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 8}>
!a = !ttg.memdesc<64x32xi8, #shared, #ttg.shared_memory>
!b = !ttg.memdesc<32x32xi8, #shared, #ttg.shared_memory>
!c = tensor<64x32xi32, #mma>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func private @f(%a: !a, %b: !b, %c: !c) {
    // expected-error @below {{an operand that does not have 16 bits must be contiguous along K}}
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !c
    tt.return
  }
}

// -----

#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 16, 16]}>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 0, transposed = false, elementBitWidth = 16}>
!a = !ttg.memdesc<64x16xf16, #shared, #ttg.shared_memory>
!b = !ttg.memdesc<16x16xf16, #shared, #ttg.shared_memory>
!c = tensor<64x16xf32, #mma>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func private @f(%a: !a, %b: !b, %c: !c) {
    // expected-error @below {{an operand's rows must be as long as its swizzle is wide, or 16 bytes without one}}
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !c
    tt.return
  }
}

// -----

#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 16, 16]}>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 8}>
!a = !ttg.memdesc<64x32xf8E5M2, #shared, #ttg.shared_memory>
!b = !ttg.memdesc<32x32xf8E5M2, #shared, #ttg.shared_memory>
!c = tensor<64x32xf16, #mma>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func private @f(%a: !a, %b: !b, %c: !c) {
    // expected-error @below {{no instruction has these element types}}
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !c
    tt.return
  }
}

// -----

#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [2, 2], instrShape = [16, 16, 16]}>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
!a = !ttg.memdesc<64x16xf16, #shared, #ttg.shared_memory>
!b = !ttg.memdesc<16x16xf16, #shared, #ttg.shared_memory>
!c = tensor<64x16xf32, #mma>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func private @f(%a: !a, %b: !b, %c: !c) {
    // expected-error @below {{the result needs a version 3 layout with 4 warps along M and at most 256 columns}}
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !c
    tt.return
  }
}

// -----

#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 16, 16]}>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
!a = !ttg.memdesc<32x16xf16, #shared, #ttg.shared_memory>
!b = !ttg.memdesc<16x16xf16, #shared, #ttg.shared_memory>
!c = tensor<32x16xf32, #mma>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func private @f(%a: !a, %b: !b, %c: !c) {
    // expected-error @below {{the tile must have 64 rows, 8 columns and 32 bytes along K}}
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !c
    tt.return
  }
}

// -----

#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 4, warpsPerCTA = [4, 1], instrShape = [16, 16, 16]}>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
!a = !ttg.memdesc<64x16xf16, #shared, #ttg.shared_memory>
!b = !ttg.memdesc<16x16xf16, #shared, #ttg.shared_memory>
!c = tensor<64x16xf32, #mma>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func private @f(%a: !a, %b: !b, %c: !c) {
    // expected-error @below {{an operand in shared memory cannot be interleaved}}
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !c
    tt.return
  }
}

// -----

#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 16, 16]}>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
!a = tensor<64x16xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
!b = !ttg.memdesc<16x16xf16, #shared, #ttg.shared_memory>
!c = tensor<64x16xf32, #mma>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func private @f(%a: !a, %b: !b, %c: !c) {
    // expected-error @below {{operand A in registers needs a kWidth of 4 bytes}}
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !c
    tt.return
  }
}

// -----

#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = true, elementBitWidth = 16}>
module attributes {"ttg.num-warps" = 4 : i32} {
  // expected-error @below {{its block needs an nvmma_shared layout that is not transposed}}
  tt.func @f(%d: !tt.tensordesc<tensor<16x16xf16, #shared>>) { tt.return }
}

// -----

#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 0, transposed = false, elementBitWidth = 8}>
module attributes {"ttg.num-warps" = 4 : i32} {
  // expected-error @below {{its elements are not whole bytes}}
  tt.func @f(%d: !tt.tensordesc<tensor<16x16xi1, #shared>>) { tt.return }
}

// -----

#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 0, transposed = false, elementBitWidth = 16}>
module attributes {"ttg.num-warps" = 4 : i32} {
  // expected-error @below {{its block's rows are under 16 bytes}}
  tt.func @f(%d: !tt.tensordesc<tensor<16x4xf16, #shared>>) { tt.return }
}

// -----

#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
module attributes {"ttg.num-warps" = 4 : i32} {
  // expected-error @below {{its block is too small for its swizzle}}
  tt.func @f(%d: !tt.tensordesc<tensor<4x64xf16, #shared>>) { tt.return }
}
