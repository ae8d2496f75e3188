// RUN: tt-opt %s --check-support --split-input-file --verify-diagnostics

// expected-error @+1 {{blockM must be 64 or 128}}
#t = #ttng.tensor_memory_encoding<blockM = 32, blockN = 16, colStride = 1>

// -----

#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>
// expected-error @+1 {{must have both tensor memory's space and one of its layouts, or neither}}
!t = !ttg.memdesc<128x16xf32, #tmem, #ttg.shared_memory>

// -----

#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>
// expected-error @+1 {{is smaller than a tile of its layout in each block}}
!t = !ttg.memdesc<64x16xf32, #tmem, #ttng.tensor_memory>

// -----

#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>
// expected-error @+1 {{needs more than tensor memory's 512 columns}}
!t = !ttg.memdesc<256x512xf32, #tmem, #ttng.tensor_memory>

// -----

// expected-error @+1 {{must be one matrix of 8-bit scales}}
!t = !ttg.memdesc<128x4xf16, #ttng.tensor_memory_scales_encoding<>, #ttng.tensor_memory>

// -----

#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>
!fixed = !ttg.memdesc<128x16xf32, #tmem, #ttng.tensor_memory>
tt.func @f() {
  // expected-error @+1 {{needs a mutable buffer}}
  %d = ttng.tmem_alloc : () -> !fixed
  tt.return
}

// -----

#lanes = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [32, 1], warpsPerCTA = [4, 1], order = [0, 1]}>
#tiled = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
!a = !ttg.memdesc<128x16xf16, #tiled, #ttg.shared_memory>
tt.func @f(%a: !a) {
  // expected-error @+1 {{needs a buffer in tensor memory}}
  %x = ttng.tmem_load %a : !a -> tensor<128x16xf16, #lanes>
  tt.return
}

// -----

#lanes = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [32, 1], warpsPerCTA = [4, 1], order = [0, 1]}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>
!d = !ttg.memdesc<128x16xf32, #tmem, #ttng.tensor_memory, mutable>
tt.func @f(%d: !d) {
  // expected-error @+1 {{needs a buffer in shared memory}}
  %x = ttg.local_load %d : !d -> tensor<128x16xf32, #lanes>
  tt.return
}

// -----

#lanes = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [32, 1], warpsPerCTA = [4, 1], order = [0, 1]}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>
!d = !ttg.memdesc<128x16xf32, #tmem, #ttng.tensor_memory, mutable>
tt.func @f(%d: !d) {
  // expected-error @+1 {{needs a tensor with its buffer's shape}}
  %x = ttng.tmem_load %d : !d -> tensor<128x8xf32, #lanes>
  tt.return
}

// -----

#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>
!d = !ttg.memdesc<128x16xf32, #tmem, #ttng.tensor_memory, mutable>
tt.func @f(%d: !d) {
  // expected-error @+1 {{needs columns inside its source}}
  %x = ttng.tmem_subslice %d {N = 8 : i32} : !d -> !d
  tt.return
}

// -----

#tiled = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>
!b = !ttg.memdesc<16x16xf16, #tiled, #ttg.shared_memory>
!d = !ttg.memdesc<128x16xf32, #tmem, #ttng.tensor_memory, mutable>
tt.func @f(%b: !b, %d: !d) {
  // expected-error @+1 {{needs two buffers of one shape}}
  ttng.tmem_copy %b, %d : !b, !d
  tt.return
}

// -----

#tiled = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>
!b = !ttg.memdesc<16x16xf16, #tiled, #ttg.shared_memory>
!d = !ttg.memdesc<128x16xf32, #tmem, #ttng.tensor_memory, mutable>
tt.func @f(%b: !b, %d: !d, %go: i1) {
  // expected-error @+1 {{needs matrices of M x K, K x N and M x N}}
  ttng.tc_gen5_mma %b, %b, %d, %go, %go : !b, !b, !d
  tt.return
}

// -----

#tiled = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>
!a = !ttg.memdesc<128x16xf16, #tiled, #ttg.shared_memory>
!b = !ttg.memdesc<16x16xf16, #tiled, #ttg.shared_memory>
!halves = !ttg.memdesc<128x16xf16, #tmem, #ttng.tensor_memory, mutable>
tt.func @f(%a: !a, %b: !b, %d: !halves, %go: i1) {
  // expected-error @+1 {{needs sums in tensor memory, each in a 32-bit column of its own}}
  ttng.tc_gen5_mma %a, %b, %d, %go, %go : !a, !b, !halves
  tt.return
}

// -----

#tiled = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>
!a = !ttg.memdesc<128x16xf16, #tiled, #ttg.shared_memory>
!b = !ttg.memdesc<16x16xf16, #tiled, #ttg.shared_memory>
!d = !ttg.memdesc<128x16xf32, #tmem, #ttng.tensor_memory, mutable>
!barrier = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
tt.func @f(%a: !a, %b: !b, %d: !d, %done: !barrier, %go: i1) {
  // expected-error @+1 {{signals a barrier, and so needs is_async}}
  ttng.tc_gen5_mma %a, %b, %d, %go, %go, %done[%go] : !a, !b, !d, !barrier
  tt.return
}

// -----

#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!barrier = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
!slots = !ttg.memdesc<2x1xi64, #flat, #ttg.shared_memory, mutable>
tt.func @f(%two: !slots, %one: !barrier) {
  // expected-error @+1 {{needs buffers with the same number of slots}}
  %ring = nvws.aref.create %two, %one : <[!slots, !barrier]>
  tt.return
}

// -----

#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!slots = !ttg.memdesc<2x1xi64, #flat, #ttg.shared_memory, mutable>
tt.func @f(%ring: !nvws.aref<[!slots]>) {
  // expected-error @+1 {{must give views with the shape and element type of a slot}}
  %view, %turn = nvws.aref.put.enter %ring : <[!slots]> -> !slots, !ttg.async.token
  tt.return
}

// -----

tt.func @f() {
  // expected-error @+1 {{is a step inside Triton's lowering; start from the kernel's TTGIR}}
  %warp = nvg.warp_id
  tt.return
}

// -----

// expected-error @+1 {{CTASplitM and CTASplitN must be powers of two, at most 16}}
#t = #ttng.tensor_memory_scales_encoding<CTASplitM = 3>

// -----

// expected-error @+1 {{blockN must be a power of two, at most 512}}
#t = #ttng.tensor_memory_encoding<blockM = 128, blockN = 24, colStride = 1>

// -----

// expected-error @+1 {{colStride must be 1, 2 or 4}}
#t = #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 3>

// -----

// expected-error @+1 {{must have 2 or 3 dimensions}}
!t = !ttg.memdesc<128xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>

// -----

// expected-error @+1 {{must have numbers that lie at most 32 bits apart}}
!t = !ttg.memdesc<128x16xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 2>, #ttng.tensor_memory, mutable>

// -----

!d = !ttg.memdesc<128x16xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
tt.func @f(%d: !d, %t: !ttg.async.token) {
  // expected-error @+1 {{takes a token, and so must give one}}
  %x = "ttng.tmem_load"(%d, %t) : (!d, !ttg.async.token) -> tensor<128x16xf32>
  tt.return
}

// -----

!d = !ttg.memdesc<128x16xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
!e = !ttg.memdesc<128x16xf32, #ttng.tensor_memory_encoding<blockM = 64, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
tt.func @f(%d: !d) {
  // expected-error @+1 {{needs two matrices in tensor memory whose layouts differ only in blockN}}
  %e = ttng.tmem_subslice %d {N = 0 : i32} : !d -> !e
  tt.return
}

// -----

!d = !ttg.memdesc<128x16xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
!e = !ttg.memdesc<128x16xi32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
tt.func @f(%d: !d) {
  // expected-error @+1 {{must keep the rows and the element type of one stage}}
  %e = ttng.tmem_subslice %d {N = 0 : i32} : !d -> !e
  tt.return
}

// -----

!a = !ttg.memdesc<128x16xf32, #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = true, elementBitWidth = 32}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x16xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
tt.func @f(%a: !a, %d: !d) {
  // expected-error @+1 {{cannot copy from a transposed or padded layout}}
  ttng.tmem_copy %a, %d : !a, !d
  tt.return
}

// -----

!a = !ttg.memdesc<128x16xf32, #ttg.nvmma_shared<{swizzlingByteWidth = 0, transposed = false, elementBitWidth = 32}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x16xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
tt.func @f(%a: !a, %d: !d) {
  // expected-error @+1 {{copies a matrix from a swizzled layout, and scales from a plain one}}
  ttng.tmem_copy %a, %d : !a, !d
  tt.return
}

// -----

!a = !ttg.memdesc<128x16xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x16xf16, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
tt.func @f(%a: !a, %d: !d) {
  // expected-error @+1 {{copies a matrix only in 32-bit elements, with blockM = 128}}
  ttng.tmem_copy %a, %d : !a, !d
  tt.return
}

// -----

!a = !ttg.memdesc<128x16xf32, #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 32}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x16xf16, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
tt.func @f(%a: !a, %d: !d) {
  // expected-error @+1 {{needs two buffers whose elements have one width}}
  ttng.tmem_copy %a, %d : !a, !d
  tt.return
}

// -----

!a = !ttg.memdesc<128x16xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!b = !ttg.memdesc<16x16xf32, #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 32}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x16xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
tt.func @f(%a: !a, %b: !b, %d: !d, %go: i1) {
  // expected-error @+1 {{needs factors whose elements have one width}}
  ttng.tc_gen5_mma %a, %b, %d, %go, %go : !a, !b, !d
  tt.return
}

// -----

!a = !ttg.memdesc<128x16xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!b = !ttg.memdesc<16x16xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x16xi32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
tt.func @f(%a: !a, %b: !b, %d: !d, %go: i1) {
  // expected-error @+1 {{sums f32 and bf16 in f32, and f16 and 8-bit factors in f16 or f32}}
  ttng.tc_gen5_mma %a, %b, %d, %go, %go : !a, !b, !d
  tt.return
}

// -----

!a = !ttg.memdesc<128x16xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!b = !ttg.memdesc<16x16xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x16xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
!barrier = !ttg.memdesc<1xi64, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>, #ttg.shared_memory, mutable>
tt.func @f(%a: !a, %b: !b, %d: !d, %go: i1, %done: !barrier) {
  // expected-error @+1 {{needs a condition for each barrier}}
  "ttng.tc_gen5_mma"(%a, %b, %d, %go, %go, %done) <{is_async, operandSegmentSizes = array<i32: 1, 1, 1, 0, 1, 1, 1, 0>}> : (!a, !b, !d, i1, i1, !barrier) -> ()
  tt.return
}

// -----

!a = !ttg.memdesc<128x16xf16, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 2>, #ttng.tensor_memory, mutable>
!b = !ttg.memdesc<16x16xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x16xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
tt.func @f(%a: !a, %b: !b, %d: !d, %go: i1) {
  // expected-error @+1 {{needs factors in nvmma_shared or shared_linear; the first may also be in tensor memory, with colStride = 1}}
  ttng.tc_gen5_mma %a, %b, %d, %go, %go : !a, !b, !d
  tt.return
}

// -----

!a = !ttg.memdesc<128x16xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!b = !ttg.memdesc<16x16xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x16xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
tt.func @f(%a: !a, %b: !b, %d: !d, %go: i1) {
  // expected-error @+1 {{has two_ctas, and so needs layouts with CTASplitM = 2 and twoCTAs}}
  ttng.tc_gen5_mma %a, %b, %d, %go, %go {two_ctas} : !a, !b, !d
  tt.return
}

// -----

!a = !ttg.memdesc<128x16xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!b = !ttg.memdesc<16x16xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!d = !ttg.memdesc<2x128x16xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
tt.func @f(%a: !a, %b: !b, %d: !d, %go: i1) {
  // expected-error @+1 {{needs three matrices}}
  ttng.tc_gen5_mma %a, %b, %d, %go, %go : !a, !b, !d
  tt.return
}

// -----

!a = !ttg.memdesc<128x16xi8, #ttg.nvmma_shared<{swizzlingByteWidth = 0, transposed = false, elementBitWidth = 8}>, #ttg.shared_memory>
!b = !ttg.memdesc<16x16xi8, #ttg.nvmma_shared<{swizzlingByteWidth = 0, transposed = false, elementBitWidth = 8}>, #ttg.shared_memory>
!d = !ttg.memdesc<128x16xf32, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
tt.func @f(%a: !a, %b: !b, %d: !d, %go: i1) {
  // expected-error @+1 {{needs factors that are floats}}
  ttng.tc_gen5_mma %a, %b, %d, %go, %go : !a, !b, !d
  tt.return
}

// -----

!slots = !ttg.memdesc<2x1xi64, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>, #ttg.shared_memory, mutable>
tt.func @f(%s: !slots) {
  // expected-error @+1 {{is a step inside Triton's warp specialization, which can be read and run in ref but not compiled; start from the kernel's TTIR}}
  %ring = nvws.aref.create %s : <[!slots]>
  tt.return
}

// -----

!barrier = !ttg.memdesc<1xi64, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>, #ttg.shared_memory, mutable>
!slots = !ttg.memdesc<2x1xi64, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>, #ttg.shared_memory, mutable>
tt.func @f(%s: !slots, %i: i32) {
  %first = ttg.memdesc_index %s[%i] : !slots -> !barrier
  // expected-error @+1 {{needs buffers that no other op uses}}
  %ring = nvws.aref.create %s : <[!slots]>
  tt.return
}

// -----

!slots = !ttg.memdesc<2x1xi64, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>, #ttg.shared_memory, mutable>
tt.func @f(%ring: !nvws.aref<[!slots]>) {
  // expected-error @+1 {{must give a view of each of its aref's 1 buffers}}
  %turn = nvws.aref.get.enter %ring : !nvws.aref<[!slots]> -> !ttg.async.token
  tt.return
}

// -----

!a = !ttg.memdesc<128x16xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>, #ttg.shared_memory>
!e = !ttg.memdesc<2x128x16xf16, #ttng.tensor_memory_encoding<blockM = 128, blockN = 16, colStride = 1>, #ttng.tensor_memory, mutable>
tt.func @f(%ring: !nvws.aref<[!e]>) {
  // expected-error @+1 {{must give views in the memory of their buffers}}
  %view, %turn = nvws.aref.get.enter %ring : <[!e]> -> !a, !ttg.async.token
  tt.return
}

// -----

!barrier = !ttg.memdesc<1xi64, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>, #ttg.shared_memory, mutable>
!slots = !ttg.memdesc<2x1xi64, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>, #ttg.shared_memory, mutable>
tt.func @f(%ring: !nvws.aref<[!slots]>, %i: i32) {
  // expected-error @+1 {{needs both a stage and a phase, or neither}}
  %view, %turn = "nvws.aref.get.enter"(%ring, %i) <{operandSegmentSizes = array<i32: 1, 1, 0>}> : (!nvws.aref<[!slots]>, i32) -> (!barrier, !ttg.async.token)
  tt.return
}

// -----

tt.func @f() {
  // expected-error @+1 {{needs an entry of numWarps for each partition}}
  "nvws.warp_group"() <{numWarps = array<i32: 4>}> : () -> ()
  tt.return
}

// -----

tt.func @f() {
  // expected-error @+1 {{has results but no partition}}
  %x = "nvws.warp_group"() <{numWarps = array<i32>}> : () -> i32
  tt.return
}

// -----

tt.func @f(%x: i32) {
  nvws.warp_group partition0 num_warps(4) { nvws.warp_group.return } partition1 num_warps(4) {
  // expected-error @+1 {{must give the group's results in the first partition, and no others}}
    nvws.warp_group.yield %x : i32
  }
  tt.return
}

// -----

tt.func @f() {
  nvws.warp_group partition0 num_warps(4) {
  // expected-error @+1 {{cannot be inside a partition}}
    nvws.warp_group partition0 num_warps(4) { nvws.warp_group.return }
    nvws.warp_group.return
  }
  tt.return
}
