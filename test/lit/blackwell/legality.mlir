// What tcgen05 cannot do is refused at the op.
// RUN: tt-opt %s --target sm_100a --convert-to-llvm --split-input-file --verify-diagnostics

!a = !ttg.memdesc<128x16xf16, #ttg.shared_linear<{offset = [[0, 1], [1, 0], [0, 2], [0, 4], [0, 8], [2, 0], [4, 0], [8, 0], [16, 0], [32, 0], [64, 0]]}, alignment = 128>, #ttg.shared_memory>
!b = !ttg.memdesc<16x64xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x64xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%a: !a, %b: !b, %d: !d, %go: i1) {
    // expected-error @below {{a factor's rows must be as long as its swizzle is wide, or 16 bytes without one}}
    ttng.tc_gen5_mma %a, %b, %d, %go, %go {is_async} : !a, !b, !d
    tt.return
  }
}

// -----

!a = !ttg.memdesc<128x64xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 64, transposed = false, elementBitWidth = 16, CGALayout = [[0, 1]]}>, #ttg.shared_memory>
!b = !ttg.memdesc<64x64xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16, CGALayout = [[0, 0]]}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x64xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32, "ttg.num-ctas" = 2 : i32} {
  tt.func @f(%a: !a, %b: !b, %d: !d, %go: i1) {
    // expected-error @below {{each block of a cluster needs its factors in its own shared memory}}
    ttng.tc_gen5_mma %a, %b, %d, %go, %go {is_async} : !a, !b, !d
    tt.return
  }
}

// -----

!a = !ttg.memdesc<128x32xf32, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 32}>, #ttg.shared_memory>
!b = !ttg.memdesc<32x64xf32, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 32}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x64xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%a: !a, %b: !b, %d: !d, %go: i1) {
    // expected-error @below {{a tf32 factor must be contiguous along K}}
    ttng.tc_gen5_mma %a, %b, %d, %go, %go {is_async} : !a, !b, !d
    tt.return
  }
}

// -----

!a = !ttg.memdesc<128x64xf16, #ttng.tensor_memory_encoding<blockM = 64, blockN = 64, colStride = 1>, #ttng.tensor_memory, mutable>
!b = !ttg.memdesc<64x64xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x64xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%a: !a, %b: !b, %d: !d, %go: i1) {
    // expected-error @below {{a factor in tensor memory needs each row in the lane of that row's sums}}
    ttng.tc_gen5_mma %a, %b, %d, %go, %go {is_async} : !a, !b, !d
    tt.return
  }
}

// -----

!a = !ttg.memdesc<256x64xf16, #ttng.tensor_memory_encoding<blockM = 128, blockN = 8, colStride = 1>, #ttng.tensor_memory, mutable>
!b = !ttg.memdesc<64x64xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!d = !ttg.memdesc<256x64xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%a: !a, %b: !b, %d: !d, %go: i1) {
    // expected-error @below {{a factor in tensor memory needs tiles of 32 bytes along K, with colStride = 1}}
    ttng.tc_gen5_mma %a, %b, %d, %go, %go {is_async} : !a, !b, !d
    tt.return
  }
}

// -----

!a = !ttg.memdesc<128x64xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!b = !ttg.memdesc<64x64xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x64xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 4, colStride = 1>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%a: !a, %b: !b, %d: !d, %go: i1) {
    // expected-error @below {{each block needs 8 columns or more}}
    ttng.tc_gen5_mma %a, %b, %d, %go, %go {is_async} : !a, !b, !d
    tt.return
  }
}

// -----

!a = !ttg.memdesc<128x8xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 0, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!b = !ttg.memdesc<8x64xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x64xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%a: !a, %b: !b, %d: !d, %go: i1) {
    // expected-error @below {{K must take 32 bytes or more}}
    ttng.tc_gen5_mma %a, %b, %d, %go, %go {is_async} : !a, !b, !d
    tt.return
  }
}

// -----

!a = !ttg.memdesc<256x64xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16, CGALayout = [[1, 0]]}>, #ttg.shared_memory>
!b = !ttg.memdesc<64x64xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 64, transposed = false, elementBitWidth = 16, CGALayout = [[0, 1]]}>, #ttg.shared_memory>
!d = !ttg.memdesc<256x64xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1, CTASplitM = 2, twoCTAs = true>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32, "ttg.num-ctas" = 2 : i32} {
  tt.func @f(%a: !a, %b: !b, %d: !d, %go: i1) {
    // expected-error @below {{sums have twoCTAs only under two_ctas, and then one tile of at most 256 columns}}
    ttng.tc_gen5_mma %a, %b, %d, %go, %go {is_async} : !a, !b, !d
    tt.return
  }
}

// -----

!a = !ttg.memdesc<256x64xf16, #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1, CTASplitM = 2, twoCTAs = true>, #ttng.tensor_memory, mutable>
!b = !ttg.memdesc<64x64xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 64, transposed = false, elementBitWidth = 16, CGALayout = [[0, 1]]}>, #ttg.shared_memory>
!d = !ttg.memdesc<256x64xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1, CTASplitM = 2, twoCTAs = true>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32, "ttg.num-ctas" = 2 : i32} {
  tt.func @f(%a: !a, %b: !b, %d: !d, %go: i1) {
    // expected-error @below {{a pair of blocks takes its factors from shared memory}}
    ttng.tc_gen5_mma %a, %b, %d, %go, %go {is_async, two_ctas} : !a, !b, !d
    tt.return
  }
}

// -----

!a = !ttg.memdesc<128x128xf8E5M2, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 8}>, #ttg.shared_memory>
!b = !ttg.memdesc<128x128xf8E5M2, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = true, elementBitWidth = 8}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x128xf16, #ttng.tensor_memory_encoding<blockM = 128, blockN = 128, colStride = 1>, #ttng.tensor_memory, mutable>
!s = !ttg.memdesc<128x4xi8, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory, mutable>
!t = !ttg.memdesc<128x4xi8, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%a: !a, %b: !b, %d: !d, %s: !s, %t: !t, %go: i1) {
    // expected-error @below {{each sum needs a 32-bit column of its own}}
    ttng.tc_gen5_mma_scaled %a, %b, %d, %s, %t, %go, %go lhs = e5m2 rhs = e5m2 {is_async} : !a, !b, !d, !s, !t
    tt.return
  }
}

// -----

!a = !ttg.memdesc<128x128xbf16, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!b = !ttg.memdesc<128x128xbf16, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x128xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 128, colStride = 1>, #ttng.tensor_memory, mutable>
!s = !ttg.memdesc<128x4xi8, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory, mutable>
!t = !ttg.memdesc<128x4xi8, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%a: !a, %b: !b, %d: !d, %s: !s, %t: !t, %go: i1) {
    // expected-error @below {{its factors must be e4m3, e5m2 or e2m1}}
    ttng.tc_gen5_mma_scaled %a, %b, %d, %s, %t, %go, %go lhs = bf16 rhs = bf16 {is_async} : !a, !b, !d, !s, !t
    tt.return
  }
}

// -----

!a = !ttg.memdesc<128x64xi8, #ttg.nvmma_shared<{swizzlingByteWidth = 64, transposed = false, elementBitWidth = 8}>, #ttg.shared_memory>
!b = !ttg.memdesc<128x128xf8E5M2, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = true, elementBitWidth = 8}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x128xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 128, colStride = 1>, #ttng.tensor_memory, mutable>
!s = !ttg.memdesc<128x4xi8, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory, mutable>
!t = !ttg.memdesc<128x4xi8, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%a: !a, %b: !b, %d: !d, %s: !s, %t: !t, %go: i1) {
    // expected-error @below {{an e2m1 factor needs fp4Padded, unless both are e2m1 and contiguous along K}}
    ttng.tc_gen5_mma_scaled %a, %b, %d, %s, %t, %go, %go lhs = e2m1 rhs = e5m2 {is_async} : !a, !b, !d, !s, !t
    tt.return
  }
}

// -----

!a = !ttg.memdesc<128x128xf8E5M2, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 8}>, #ttg.shared_memory>
!b = !ttg.memdesc<128x128xf8E5M2, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = true, elementBitWidth = 8}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x128xf32, #ttng.tensor_memory_encoding<blockM = 64, blockN = 128, colStride = 1>, #ttng.tensor_memory, mutable>
!s = !ttg.memdesc<128x4xi8, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory, mutable>
!t = !ttg.memdesc<128x4xi8, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%a: !a, %b: !b, %d: !d, %s: !s, %t: !t, %go: i1) {
    // expected-error @below {{its sums must be f32, with blockM = 128}}
    ttng.tc_gen5_mma_scaled %a, %b, %d, %s, %t, %go, %go lhs = e5m2 rhs = e5m2 {is_async} : !a, !b, !d, !s, !t
    tt.return
  }
}

// -----

!a = !ttg.memdesc<128x128xf8E5M2, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 8}>, #ttg.shared_memory>
!b = !ttg.memdesc<128x128xf8E5M2, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = true, elementBitWidth = 8}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x128xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 128, colStride = 1>, #ttng.tensor_memory, mutable>
!s = !ttg.memdesc<128x4xi8, #ttng.tensor_memory_encoding<blockM = 128, blockN = 4, colStride = 1>, #ttng.tensor_memory, mutable>
!t = !ttg.memdesc<128x4xi8, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%a: !a, %b: !b, %d: !d, %s: !s, %t: !t, %go: i1) {
    // expected-error @below {{scales need their own layout}}
    ttng.tc_gen5_mma_scaled %a, %b, %d, %s, %t, %go, %go lhs = e5m2 rhs = e5m2 {is_async} : !a, !b, !d, !s, !t
    tt.return
  }
}

// -----

!a = !ttg.memdesc<128x128xf8E5M2, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 8}>, #ttg.shared_memory>
!b = !ttg.memdesc<128x128xf8E5M2, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = true, elementBitWidth = 8}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x128xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 128, colStride = 1>, #ttng.tensor_memory, mutable>
!s = !ttg.memdesc<128x8xi8, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory, mutable>
!t = !ttg.memdesc<128x8xi8, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%a: !a, %b: !b, %d: !d, %s: !s, %t: !t, %go: i1) {
    // expected-error @below {{it needs an i8 scale for each 32 elements, or an e4m3 one for each 16 of e2m1}}
    ttng.tc_gen5_mma_scaled %a, %b, %d, %s, %t, %go, %go lhs = e5m2 rhs = e5m2 {is_async} : !a, !b, !d, !s, !t
    tt.return
  }
}

// -----

!a = !ttg.memdesc<128x128xf8E5M2, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 8}>, #ttg.shared_memory>
!b = !ttg.memdesc<128x128xf8E5M2, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = true, elementBitWidth = 8}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x128xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 128, colStride = 1>, #ttng.tensor_memory, mutable>
!s = !ttg.memdesc<128x4xi8, #ttng.tensor_memory_scales_encoding<CTASplitM = 2>, #ttng.tensor_memory, mutable>
!t = !ttg.memdesc<128x4xi8, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32, "ttg.num-ctas" = 2 : i32} {
  tt.func @f(%a: !a, %b: !b, %d: !d, %s: !s, %t: !t, %go: i1) {
    // expected-error @below {{each block of a cluster needs the scales of its own rows and columns}}
    ttng.tc_gen5_mma_scaled %a, %b, %d, %s, %t, %go, %go lhs = e5m2 rhs = e5m2 {is_async} : !a, !b, !d, !s, !t
    tt.return
  }
}

// -----

!s = !ttg.memdesc<32x4xi8, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>, #ttg.shared_memory>
!d = !ttg.memdesc<32x4xi8, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%s: !s, %d: !d) {
    // expected-error @below {{it needs 128 rows, and 4 scales or 32 bytes side by side in each}}
    ttng.tmem_copy %s, %d : !s, !d
    tt.return
  }
}

// -----

!s = !ttg.memdesc<128x4xi8, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x4xi8, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%s: !s, %d: !d) {
    // expected-error @below {{its source must hold each lane's bytes in runs of 16, eight lanes after one another}}
    ttng.tmem_copy %s, %d : !s, !d
    tt.return
  }
}

// -----

!d = !ttg.memdesc<128x64xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%d: !d) {
    // expected-error @below {{needs a layout that a shape of tcgen05.ld and tcgen05.st gives}}
    %x = ttng.tmem_load %d : !d -> tensor<128x64xf32, #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]}>>
    tt.return
  }
}

// -----

!d = !ttg.memdesc<256x64xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%d: !d) {
    // expected-error @below {{needs whole columns of one block, which lie as its result's layout says}}
    %x = ttng.tmem_subslice %d {N = 32 : i32} : !d -> !ttg.memdesc<256x32xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 32, colStride = 1>, #ttng.tensor_memory, mutable, 256x64>
    tt.return
  }
}

// -----

!d = !ttg.memdesc<128x64xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%d: !d) {
    // expected-error @below {{cannot change the memory that a buffer is in}}
    %x = ttg.memdesc_reinterpret %d : !d -> !ttg.memdesc<128x64xf32, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 32}>, #ttg.shared_memory, mutable>
    tt.return
  }
}

// -----

!done = !ttg.memdesc<1xi64, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%done: !done) {
    // expected-error @below {{has two_ctas, in one block}}
    ttng.tc_gen5_commit %done {two_ctas} : !done
    tt.return
  }
}

// -----

!map = !tt.tensordesc<tensor<1x64xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>>>
!rows = tensor<64xi32, #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>>
!b = !ttg.memdesc<64x64xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @f(%map: !map, %rows: !rows, %b: !b, %j: i32) {
    // expected-error @below {{needs the numbers of four rows in a run in all lanes of a warp}}
    ttng.async_tma_scatter %map[%rows, %j] %b : !map, !rows, i32, !b
    tt.return
  }
}

// -----

module attributes {"ttg.num-warps" = 4 : i32} {
  // expected-error @below {{padded elements need bytes, and a swizzle of 128}}
  tt.func @f(%d: !tt.tensordesc<tensor<64x64xi8, #ttg.nvmma_shared<{swizzlingByteWidth = 64, transposed = false, elementBitWidth = 8, fp4Padded = true}>>>) { tt.return }
}
