// RUN: tt-opt %s --check-support --split-input-file --verify-diagnostics
// Ops of the ttg dialect that are refused.

#tile = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
tt.func @f(%x: tensor<8x8xf32, #tile>) {
  // expected-error @+1 {{must keep the shape and the element type}}
  %y = ttg.convert_layout %x : tensor<8x8xf32, #tile> -> tensor<8x8xf16, #tile>
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%m: !ttg.memdesc<2x8x8xf32, #shared, #smem>) {
  // expected-error @+1 {{needs one stage of its buffer; take it with ttg.memdesc_index}}
  %x = ttg.local_load %m : !ttg.memdesc<2x8x8xf32, #shared, #smem> -> tensor<2x8x8xf32>
  tt.return
}

// -----

#tile = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%m: !ttg.memdesc<8x8xf32, #shared, #smem>) {
  // expected-error @+1 {{needs a tensor with its buffer's shape and element type}}
  %x = ttg.local_load %m : !ttg.memdesc<8x8xf32, #shared, #smem> -> tensor<4x8xf32, #tile>
  tt.return
}

// -----

#tile = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%x: tensor<8x8xf32, #tile>, %m: !ttg.memdesc<8x8xf32, #shared, #smem>) {
  // expected-error @+1 {{needs a mutable buffer}}
  ttg.local_store %x, %m : tensor<8x8xf32, #tile> -> !ttg.memdesc<8x8xf32, #shared, #smem>
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f() {
  // expected-error @+1 {{needs a mutable buffer}}
  %m = ttg.local_alloc : () -> !ttg.memdesc<8x8xf32, #shared, #smem>
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f() {
  // expected-error @+1 {{must give a whole buffer, not a part of one}}
  %m = ttg.local_alloc : () -> !ttg.memdesc<8x8xf32, #shared, #smem, mutable, 8x16>
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f() {
  // expected-error @+1 {{needs a power of two for its alignment}}
  %m = ttg.local_alloc {alignment = 24 : i32} : () -> !ttg.memdesc<8x8xf32, #shared, #smem, mutable>
  tt.return
}

// -----

#tile = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%p: tensor<8x8x!tt.ptr<f32>, #tile>, %m: !ttg.memdesc<8x8xf32, #shared, #smem, mutable>, %x: tensor<8x8xf32, #tile>) {
  // expected-error @+1 {{has other without a mask}}
  %t = ttg.async_copy_global_to_local %p, %m other %x : tensor<8x8x!tt.ptr<f32>, #tile> -> !ttg.memdesc<8x8xf32, #shared, #smem, mutable>
  tt.return
}

// -----

#tile = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%p: tensor<8x8x!tt.ptr<f32>, #tile>, %m: !ttg.memdesc<8x8xf32, #shared, #smem, mutable>) {
  // expected-error @+1 {{needs a power of two for its contiguity}}
  %t = ttg.async_copy_global_to_local %p, %m {contiguity = 0 : i32} : tensor<8x8x!tt.ptr<f32>, #tile> -> !ttg.memdesc<8x8xf32, #shared, #smem, mutable>
  tt.return
}

// -----

tt.func @f() {
  // expected-error @+1 {{cannot leave a negative number of groups}}
  %t = ttg.async_wait {num = -1 : i32}
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%m: !ttg.memdesc<8x8xf32, #shared, #smem>) {
  // expected-error @+1 {{must keep the element type}}
  %v = ttg.memdesc_reshape %m : !ttg.memdesc<8x8xf32, #shared, #smem> -> !ttg.memdesc<8x8xi32, #shared, #smem>
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%m: !ttg.memdesc<8x8xf32, #shared, #smem>) {
  // expected-error @+1 {{cannot make a buffer mutable}}
  %v = ttg.memdesc_reshape %m : !ttg.memdesc<8x8xf32, #shared, #smem> -> !ttg.memdesc<8x8xf32, #shared, #smem, mutable>
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#row = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
tt.func @f(%m: !ttg.memdesc<8x8xf32, #shared, #smem>, %i: i32) {
  // expected-error @+1 {{needs a buffer with a leading dimension of stages}}
  %v = ttg.memdesc_index %m[%i] : !ttg.memdesc<8x8xf32, #shared, #smem> -> !ttg.memdesc<8xf32, #row, #smem>
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#swizzled = #ttg.swizzled_shared<{vec = 2, perPhase = 1, maxPhase = 4, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%m: !ttg.memdesc<2x8x8xf32, #shared, #smem>, %i: i32) {
  // expected-error @+1 {{needs a result whose layout finds each element where it already is}}
  %v = ttg.memdesc_index %m[%i] : !ttg.memdesc<2x8x8xf32, #shared, #smem> -> !ttg.memdesc<8x8xf32, #swizzled, #smem>
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%m: !ttg.memdesc<8x8xf32, #shared, #smem>) {
  // expected-error @+1 {{must keep the rank, and needs an offset for each dimension}}
  %v = ttg.memdesc_subslice %m[0] : !ttg.memdesc<8x8xf32, #shared, #smem> -> !ttg.memdesc<8x8xf32, #shared, #smem>
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%m: !ttg.memdesc<8x8xf32, #shared, #smem>) {
  // expected-error @+1 {{needs a tile inside its source, at a multiple of its extent, in dimension 1}}
  %v = ttg.memdesc_subslice %m[0, 2] : !ttg.memdesc<8x8xf32, #shared, #smem> -> !ttg.memdesc<8x4xf32, #shared, #smem, 8x8>
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%m: !ttg.memdesc<8x8xf32, #shared, #smem>) {
  // expected-error @+1 {{needs a result whose layout finds each element where it already is}}
  %v = ttg.memdesc_subslice %m[0, 4] : !ttg.memdesc<8x8xf32, #shared, #smem> -> !ttg.memdesc<8x4xf32, #shared, #smem>
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%m: !ttg.memdesc<8x8xf32, #shared, #smem>) {
  // expected-error @+1 {{needs a result whose layout finds each element where it already is}}
  %v = ttg.memdesc_trans %m {order = array<i32: 1, 0>} : !ttg.memdesc<8x8xf32, #shared, #smem> -> !ttg.memdesc<8x8xf32, #shared, #smem>
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%m: !ttg.memdesc<8x4xf32, #shared, #smem, 8x8>) {
  // expected-error @+1 {{cannot reshape a part of a buffer}}
  %v = ttg.memdesc_reshape %m : !ttg.memdesc<8x4xf32, #shared, #smem, 8x8> -> !ttg.memdesc<4x8xf32, #shared, #smem>
  tt.return
}

// -----

#swizzled = #ttg.swizzled_shared<{vec = 2, perPhase = 1, maxPhase = 4, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%m: !ttg.memdesc<8x8xf32, #swizzled, #smem>) {
  // expected-error @+1 {{needs a result whose layout finds each element where it already is}}
  %v = ttg.memdesc_reshape %m : !ttg.memdesc<8x8xf32, #swizzled, #smem> -> !ttg.memdesc<4x16xf32, #swizzled, #smem>
  tt.return
}

// -----

tt.func @f(%p: tensor<8x!tt.ptr<f32>>) {
  // expected-error @+1 {{needs a run of a power of two that fits in a dimension of its tensor}}
  ttg.prefetch %p {dim = 1 : i32, run = 4 : i32} : tensor<8x!tt.ptr<f32>>
  tt.return
}
