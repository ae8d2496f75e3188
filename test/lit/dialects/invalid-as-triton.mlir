// IR that Triton's verifier refuses, and so ours does too, with no pass to run.
// RUN: tt-opt %s --split-input-file --verify-diagnostics

#one = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
// expected-error @+1 {{a slice's parent must have at least 2 dimensions}}
#s = #ttg.slice<{dim = 0, parent = #one}>

// -----

// expected-error @+1 {{two gaps have the same interval}}
#s = #ttg.padded_shared<[8:+2, 8:+1] {order = [0], shape = [64]}>

// -----

// expected-error @+1 {{a basis must be zero, or a power of two}}
#s = #ttg.padded_shared<[8:+2] {offset = [[1], [3]], block = []}>

// -----

#gaps = #ttg.padded_shared<[8:+2] {offset = [[0, 1], [0, 2], [1, 0]], block = []}>
// expected-error @+1 {{a layout of rank 2 is on a buffer of rank 1}}
!unused = !ttg.memdesc<8xf32, #gaps, #ttg.shared_memory>

// -----

#gaps = #ttg.padded_shared<[8:+2] {offset = [[0, 1], [0, 2], [1, 0]], block = []}>
// expected-error @+1 {{bases do not give each element one place}}
!unused = !ttg.memdesc<4x4xf32, #gaps, #ttg.shared_memory>

// -----

#one = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
tt.func @f(%x: tensor<32xf32, #one>) {
  // expected-error @+1 {{needs a layout on both the pairs and the halves, or on neither}}
  %y = tt.join %x, %x : tensor<32xf32, #one> -> tensor<32x2xf32>
  tt.return
}

// -----

tt.func @f(%x: tensor<8xi8>) {
  // expected-error @+1 {{needs packed_element to divide the number of elements}}
  %y = tt.elementwise_inline_asm "" {constraints = "=r,r", packed_element = 3 : i32, pure = true} %x : tensor<8xi8> -> tensor<8xi8>
  tt.return
}

// -----

#mma = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [1, 1], instrShape = [16, 8]}>
#left = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>
#right = #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>
tt.func @f(%a: tensor<16x16xf16, #left>, %b: tensor<16x16xf16, #right>, %c: tensor<16x16xf32>) {
  // expected-error @+1 {{needs a layout on all of its operands, or on neither factor}}
  %d = tt.dot %a, %b, %c : tensor<16x16xf16, #left> * tensor<16x16xf16, #right> -> tensor<16x16xf32>
  tt.return
}

// -----

#mma = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [1, 1], instrShape = [16, 8]}>
#left = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>
#wide = #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 4}>
tt.func @f(%a: tensor<16x16xf16, #left>, %b: tensor<16x16xf16, #wide>, %c: tensor<16x16xf32, #mma>) {
  // expected-error @+1 {{needs factors with the same kWidth}}
  %d = tt.dot %a, %b, %c : tensor<16x16xf16, #left> * tensor<16x16xf16, #wide> -> tensor<16x16xf32, #mma>
  tt.return
}

// -----

#mma = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [1, 1], instrShape = [16, 8]}>
#left = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>
#right = #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>
tt.func @f(%a: tensor<16x16xf32, #left>, %b: tensor<16x16xf32, #right>, %c: tensor<16x16xf32, #mma>) {
  // expected-error @+1 {{has an mma layout, but tensor cores do not multiply f32 in ieee precision}}
  %d = tt.dot %a, %b, %c : tensor<16x16xf32, #left> * tensor<16x16xf32, #right> -> tensor<16x16xf32, #mma>
  tt.return
}

// -----

tt.func @f(%p: tensor<8x!tt.ptr<i32>>, %x: tensor<8xi32>) {
  %y = "tt.map_elementwise"(%p, %x) <{pack = 1 : i32}> ({
  ^bb0(%to: !tt.ptr<i32>, %value: i32):
    // expected-error @+1 {{cannot be in a tt.map_elementwise}}
    tt.store %to, %value : !tt.ptr<i32>
    tt.map_elementwise.return %value : i32
  }) : (tensor<8x!tt.ptr<i32>>, tensor<8xi32>) -> tensor<8xi32>
  tt.return
}
