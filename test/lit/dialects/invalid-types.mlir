// RUN: tt-opt %s --check-support --split-input-file --verify-diagnostics
// Types, functions and attributes that are refused.

// expected-error @+1 {{is not supported: the number types are i1, i8, i16, i32, i64, f8E4M3FN, f8E5M2, f16, bf16, f32 and f64}}
tt.func @f(%x: i7) {
  tt.return
}

// -----

// expected-error @+1 {{is not supported: the number types are}}
tt.func @f(%x: tensor<4xf8E5M2FNUZ>) {
  tt.return
}

// -----

// expected-error @+1 {{is not supported: the number types are}}
tt.func @f(%x: !tt.ptr<ui8>) {
  tt.return
}

// -----

// expected-error @+1 {{is not supported: the number types are}}
tt.func @f(%x: tensor<4x!tt.ptr<tensor<4xf32>>>) {
  tt.return
}

// -----

// expected-error @+1 {{is not supported: the number types are}}
tt.func @f(%x: tensor<*xf32>) {
  tt.return
}

// -----

// expected-error @+1 {{must have from 1 to 24 dimensions}}
tt.func @f(%x: tensor<f32>) {
  tt.return
}

// -----

// expected-error @+1 {{must have from 1 to 24 dimensions}}
tt.func @f(%x: tensor<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1xf32>) {
  tt.return
}

// -----

// expected-error @+1 {{has an extent that is not a power of two}}
tt.func @f(%x: tensor<?xf32>) {
  tt.return
}

// -----

// expected-error @+1 {{has an extent that is not a power of two}}
tt.func @f(%x: !tt.ptr<tensor<0xf32>>) {
  tt.return
}

// -----

tt.func @f() {
  // expected-error @+1 {{has an extent that is not a power of two}}
  %x = arith.constant dense<0> : tensor<48xi32>
  tt.return
}

// -----

// expected-error @+1 {{has an extent that is not a power of two}}
%x = tt.make_range {start = 0 : i32, end = 3 : i32} : tensor<3xi32>

// -----

// expected-error @+1 {{has more than 2^24 elements}}
tt.func @f(%x: tensor<4294967296x4294967296xf32>) {
  tt.return
}

// -----

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
// expected-error @+1 {{is unlike the tensors before it: either all have a layout or none has}}
tt.func @f(%x: tensor<128xf32>, %y: tensor<128xf32, #row>) {
  tt.return
}

// -----

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#wide = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
tt.func @f(%x: tensor<128xf16, #row>) {
  // expected-error @+1 {{are cast incompatible}}
  %y = arith.extf %x : tensor<128xf16, #row> to tensor<128xf32, #wide>
  tt.return
}

// -----

// expected-error @+1 {{must describe numbers in at most 5 dimensions}}
tt.func @f(%d: !tt.tensordesc<tensor<4x!tt.ptr<f32>>>) {
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
// expected-error @+1 {{must be in #ttg.shared_memory}}
tt.func @f(%m: !ttg.memdesc<8x8xf32, #shared, #shared>) {
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
// expected-error @+1 {{is larger than the buffer that it is a part of}}
tt.func @f(%m: !ttg.memdesc<8x8xf32, #shared, #smem, 8x4>) {
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
// expected-error @+1 {{has an extent that is not a power of two}}
tt.func @f(%m: !ttg.memdesc<3x8xf32, #shared, #smem>) {
  tt.return
}

// -----

tt.func @f(%x: i32) -> f32 {
  // expected-error @+1 {{'tt.func' must end with a 'tt.return' of (f32)}}
  tt.return %x : i32
}

// -----

tt.func @f() {
  // expected-error @+1 {{calls @missing, which is not a tt.func of this module}}
  tt.call @missing() : () -> ()
  tt.return
}

// -----

tt.func @f(%x: i32) {
  // expected-error @+1 {{does not match @f, whose type is (i32) -> ()}}
  tt.call @f() : () -> ()
  tt.return
}

// -----

// expected-error @+1 {{needs tt.divisibility to be an integer or a tensor of them}}
tt.func @f(%x: i32 {tt.divisibility = "many"}) {
  tt.return
}

// -----

tt.func @f(%n: i32) {
  // expected-error @+1 {{needs an integer for tt.num_stages}}
  scf.for %i = %n to %n step %n : i32 {
  } {tt.num_stages = 2.0}
  tt.return
}

// -----

tt.func @f(%p: tensor<64x!tt.ptr<f32>>) {
  // expected-error @+1 {{needs ttg.run to list different bits of a loaded tensor's index, for at most 16 bytes}}
  %x = tt.load %p {ttg.run = array<i32: 0, 1, 2>} : tensor<64x!tt.ptr<f32>>
  tt.return
}

// -----

tt.func @f(%p: tensor<64x!tt.ptr<i8>>) {
  // expected-error @+1 {{needs ttg.run to list different bits of a loaded tensor's index, for at most 16 bytes}}
  %x = tt.load %p {ttg.run = array<i32: 0, 0>} : tensor<64x!tt.ptr<i8>>
  tt.return
}

// -----

tt.func @f(%p: tensor<64x!tt.ptr<i8>>) {
  // expected-error @+1 {{needs ttg.run to list different bits of a loaded tensor's index, for at most 16 bytes}}
  %x = tt.load %p {ttg.run = array<i32: 6>} : tensor<64x!tt.ptr<i8>>
  tt.return
}

// -----

// expected-error @+1 {{needs ttg.num-warps to be a power of two from 1 to 64}}
module attributes {"ttg.num-warps" = 3 : i32} {}

// -----

// expected-error @+1 {{needs ttg.num-ctas to be a power of two from 1 to 16}}
module attributes {"ttg.num-ctas" = 0 : i32} {}

// -----

// expected-error @+1 {{needs ttg.threads-per-warp to be 32, as on every NVIDIA GPU}}
module attributes {"ttg.threads-per-warp" = 64 : i32} {}

// -----

// expected-error @+1 {{needs a string for ttg.target}}
module attributes {ttg.target = 80} {}
