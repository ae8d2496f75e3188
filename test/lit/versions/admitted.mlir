// IR that Triton's verifier admits and that means nothing. It is read and printed, and refused as
// soon as anything would rely on it.
// RUN: tt-opt --split-input-file %s -o %t
// RUN: tt-opt --split-input-file %t | diff %t -
// RUN: tt-opt --split-input-file --canonicalize --cse %s -o %t
// RUN: tt-opt --split-input-file --verify-diagnostics --check-support %s
// RUN: tt-opt --split-input-file --verify-diagnostics --coalesce %s
// RUN: tt-opt --split-input-file --verify-diagnostics --check-passes --cse %s

// RUN: split-file %s %t.parts --no-leading-lines
// RUN: not tt-compile %t.parts/scalar 2>&1 | FileCheck %s
// RUN: not tt-run %t.parts/scalar 2>&1 | FileCheck %s
// CHECK: scalar:3:8: error: tensor<f32> must have from 1 to 24 dimensions

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
// expected-error @+1 {{either all have a layout or none has}}
tt.func @some_layouts(%p: tensor<8x!tt.ptr<f32>, #row>, %i: tensor<8xi32>) {
  %q = tt.addptr %p, %i : tensor<8x!tt.ptr<f32>, #row>, tensor<8xi32>
  tt.return
}

// -----

#few = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [8], warpsPerCTA = [1], order = [0]}>
// expected-error @+1 {{needs ttg.threads-per-warp to be 32}}
module attributes {"ttg.threads-per-warp" = 8 : i32, "ttg.num-warps" = 1 : i32} {
  tt.func @small_warp() {
    %i = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32, #few>
    tt.return
  }
}

// -----

#tiles = #ttg.nvmma_shared<{swizzlingByteWidth = 32, elementBitWidth = 16}>
// expected-error @+1 {{has an extent that is not a power of two}}
tt.func @odd_rows(%m: !ttg.memdesc<24x16xf16, #tiles, #ttg.shared_memory>) {
  tt.return
}

// -----

#mma = #ttg.nvidia_mma<{versionMajor = 3, warpsPerCTA = [4, 1]}>
// expected-error @+1 {{instrShape must be}}
tt.func @no_instruction(%x: tensor<64x8xf32, #mma>) {
  %y = tt.bitcast %x : tensor<64x8xf32, #mma> -> tensor<64x8xi32, #mma>
  tt.return
}

// -----

// expected-error @+1 {{needs ttg.num-warps to be at most 32, as a block has 1024 threads}}
module attributes {"ttg.num-warps" = 64 : i32} {}

// -----

//--- scalar
tt.func @no_dimensions(%x: f32) {
  // expected-error @+1 {{must have from 1 to 24 dimensions}}
  %t = tt.splat %x : f32 -> tensor<f32>
  tt.return
}
