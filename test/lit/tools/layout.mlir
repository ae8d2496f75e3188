#mma = #triton_gpu.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [1, 1], instrShape = [16, 8]}>
#a = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [16, 2], warpsPerCTA = [1, 1], order = [1, 0]}>
#tall = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [2, 1], order = [1, 0]}>
#wide = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [1, 2], order = [1, 0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#swizzled = #ttg.swizzled_shared<{vec = 8, perPhase = 1, maxPhase = 8, order = [1, 0]}>
#padded = #ttg.padded_shared<[32:+1] {order = [1, 0], shape = [32, 32]}>
#listed = #ttg.shared_linear<{offset = [[0, 1], [0, 2], [1, 0], [2, 2]]}, alignment = 16>
#nibbles = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 8, fp4Padded = true}>
// DEFINE: %{draw} = tt-layout --aliases %s

// The accumulator of mma.m16n8k16, as the PTX ISA draws it.
// RUN: %{draw} '#mma' --shape 16x8 | FileCheck %s --check-prefix=MMA
// MMA: 1 warp; each thread holds 4 elements, in runs of 1x2.
// MMA: 0 T0:0 T0:1 T1:0 T1:1 T2:0 T2:1 T3:0 T3:1
// MMA: 9 T4:2 T4:3 T5:2 T5:3 T6:2 T6:3 T7:2 T7:3

// RUN: %{draw} '#plain' --shape 64x64xf16 --to '#a' | FileCheck %s --check-prefix=PLAIN
// PLAIN: along dimension 0, an element a lane: 32-way bank conflicts
// PLAIN: along dimension 1, an element a lane: no bank conflicts
// PLAIN: as ldmatrix reads: 8-way bank conflicts
// PLAIN: 1 64:0 65:0 66:1
// PLAIN: Loading
// PLAIN-NEXT: with 8-way bank conflicts

// RUN: %{draw} '#swizzled' --shape 64x64xf16 --to '#a' | FileCheck %s --check-prefix=SWIZZLED
// SWIZZLED: as ldmatrix reads: no bank conflicts
// SWIZZLED: 1 72:4 73:4 74:5
// SWIZZLED: 16 ldmatrix of 16 bytes, with no bank conflicts

// RUN: %{draw} '#padded' --shape 32x32 --to '#rows' | FileCheck %s --check-prefix=PADDED
// PADDED: 4220 bytes
// PADDED-NEXT: along dimension 0, an element a lane: no bank conflicts
// PADDED: 1 33:1 34:2
// PADDED: 32 ld.shared of 4 bytes, with 2-way bank conflicts

// RUN: %{draw} '#listed' --shape 4x4 | FileCheck %s --check-prefix=LISTED
// LISTED: 1 4:4 5:5 6:6 7:7
// LISTED-NEXT: 2 10:10 11:11 8:8 9:9
// RUN: not %{draw} '#listed' --shape 4x8 2>&1 | FileCheck %s --check-prefix=UNCOVERED
// UNCOVERED: do not give each element one place

// RUN: %{draw} '#nibbles' --shape 8x64xi8 | FileCheck %s --check-prefix=NIBBLES
// NIBBLES: 0 0:0 {{.*}} 7:1 16:4 17:4
// NIBBLES-NEXT: 1 144:4 {{.*}} 151:5 128:0

// RUN: %{draw} 'tensor<16x16xf16, #mma>' --to '#a' | FileCheck %s --check-prefix=FREE
// FREE: Free: every thread already has its elements.
// RUN: %{draw} '#mma' --shape 'tensor<16x16xf16>' --to '#rows' | FileCheck %s --check-prefix=SHUFFLE
// SHUFFLE: By shuffles inside each warp
// RUN: %{draw} '#tall' --shape 2x64 --to '#wide' --columns 64 | FileCheck %s --check-prefix=SHARED
// SHARED: Through 512 bytes of shared memory, in 1 round
// SHARED: {{^0( \.){32}( W){32}$}}
// SHARED: {{^1( W){32}( \.){32}$}}

// RUN: %{draw} '#mma' --shape 16x8 --svg %t.svg
// RUN: %{python} -c "import sys, xml.dom.minidom as x; print(x.parse(sys.argv[1]).toxml())" %t.svg \
// RUN:   | FileCheck %s --check-prefix=SVG
// SVG: tensor&lt;16x8xf32
// SVG: <title>[9,3]: warp 0, lane 5, register 3</title>

// RUN: not %{draw} '#mma' --shape 12x8 2>&1 | FileCheck %s --check-prefix=SHAPE
// SHAPE: error: {{.*}}power{{s?}} of two
// RUN: not %{draw} '#mma' --shape 16x8 --to '#tall' 2>&1 | FileCheck %s --check-prefix=WARPS
// WARPS: both layouts need the same number of warps
// RUN: not tt-layout f32 2>&1 | FileCheck %s --check-prefix=TYPE
// TYPE: is not a layout

// A name that the file lacks, and a log, in which a name is defined many times.
// RUN: not tt-layout --aliases %S/../bisect/Inputs/running_sum.log '#mma' --shape 8x8 2>&1 | FileCheck %s --check-prefix LACKS
// LACKS: error: {{.*}}running_sum.log does not define #mma; it has #blocked
// RUN: tt-layout --aliases %S/../bisect/Inputs/running_sum.log '#blocked' --shape 8x256 | grep '4 warps'
// RUN: not tt-layout '#mma' --shape 8x8 2>&1 | grep 'give the IR that defines it with --aliases'

// RUN: not tt-layout '#ttng.tensor_memory_encoding<blockM = 128, blockN = 128, colStride = 1>' --shape 128x128 2>&1 \
// RUN:   | grep 'not tensor memory'
