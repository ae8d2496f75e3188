// RUN: tt-opt %s --check-support --split-input-file --verify-diagnostics
// Ops of the ttng dialect, and the rarer ones of ttg, that are refused.

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%m: !ttg.memdesc<8x8xf16, #shared, #smem, mutable>) {
  // expected-error @+1 {{needs a barrier that is a buffer of i64 in one dimension}}
  ttng.inval_barrier %m : !ttg.memdesc<8x8xf16, #shared, #smem, mutable>
  tt.return
}

// -----

#smem = #ttg.shared_memory
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
tt.func @f(%b: !ttg.memdesc<1xi64, #flat, #smem, mutable>) {
  // expected-error @+1 {{needs count to be from 1 to 1048575}}
  ttng.init_barrier %b, 0 : !ttg.memdesc<1xi64, #flat, #smem, mutable>
  tt.return
}

// -----

#tile = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%m: !ttg.memdesc<8x8xf16, #shared, #smem, mutable>, %c: tensor<8x8xf32, #tile>) {
  // expected-error @+1 {{needs a result in an nvidia_mma layout of version 3}}
  %d = ttng.warp_group_dot %m, %m, %c : !ttg.memdesc<8x8xf16, #shared, #smem, mutable> * !ttg.memdesc<8x8xf16, #shared, #smem, mutable> -> tensor<8x8xf32, #tile>
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%d: !tt.tensordesc<tensor<16x8xf16>>, %i: i32, %m: !ttg.memdesc<8x8xf16, #shared, #smem, mutable>) {
  // expected-error @+1 {{needs a coordinate for each of the descriptor's 2 dimensions}}
  ttng.async_tma_copy_local_to_global %d[%i] %m : !tt.tensordesc<tensor<16x8xf16>>, !ttg.memdesc<8x8xf16, #shared, #smem, mutable>
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#smem = #ttg.shared_memory
tt.func @f(%d: !tt.tensordesc<tensor<16x8xf16>>, %i: i32, %m: !ttg.memdesc<8x8xf16, #shared, #smem, mutable>) {
  // expected-error @+1 {{needs a buffer with as many elements as the descriptor's block, and as wide}}
  ttng.async_tma_reduce add, %d[%i, %i] %m : !tt.tensordesc<tensor<16x8xf16>>, !ttg.memdesc<8x8xf16, #shared, #smem, mutable>
  tt.return
}

// -----

tt.func @f(%p: !tt.ptr<i8>, %i: i32, %s: i64) {
  // expected-error @+1 {{needs lists of one length from 1 to 5, but for one stride fewer}}
  ttng.tensormap_create %p, %p, [%i], [%i], [%s], [%i]
      {elem_type = 0 : i32, fill_mode = 0 : i32, interleave_layout = 0 : i32, swizzle_mode = 0 : i32}
      : (!tt.ptr<i8>, !tt.ptr<i8>, i32, i32, i64, i32) -> ()
  tt.return
}

// -----

tt.func @f(%x: tensor<8xi8>) {
  // expected-error @+1 {{must turn i8 into f16 or bf16 along one of its dimensions}}
  %y = ttg.fp4_to_fp %x {axis = 1 : i32} : tensor<8xi8> -> tensor<16xf16>
  tt.return
}

// -----

tt.func @f() {
  // expected-error @+1 {{needs a size that is not negative, and an alignment that is a power of two}}
  %p = ttg.global_scratch_alloc {alignment = 3 : i32, nbytes = 8 : i32} : !tt.ptr<i8>
  tt.return
}

// -----

tt.func @f() {
  // expected-error @+1 {{needs an entry of requestedRegisters for each partition}}
  ttg.warp_specialize() attributes {requestedRegisters = array<i32: 24, 24>}
  default {
    ttg.warp_yield
  }
  partition0() num_warps(1) {
    ttg.warp_return
  } : () -> ()
  tt.return
}

// -----

tt.func @f() {
  // expected-error @+1 {{needs a power of two, at most 32, for the warps of partition 0}}
  ttg.warp_specialize()
  default {
    ttg.warp_yield
  }
  partition0() num_warps(3) {
    ttg.warp_return
  } : () -> ()
  tt.return
}

// -----

tt.func @f() {
  // expected-error @+1 {{needs a region that takes ()}}
  ttg.warp_specialize()
  default {
    ttg.warp_yield
  }
  partition0(%x: i32) num_warps(1) {
    ttg.warp_return
  } : () -> ()
  tt.return
}

// -----

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
tt.func @f() {
  ttg.warp_specialize()
  default {
    ttg.warp_yield
  }
  partition0() num_warps(2) {
    // expected-error @+1 {{a layout for 4 warps is in a module of 2 warps}}
    %x = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32, #row>
    ttg.warp_return
  } : () -> ()
  tt.return
}

// -----

tt.func @f() {
  ttg.warp_specialize()
  default {
    // expected-error @+1 {{cannot be inside another}}
    ttg.warp_specialize() default {
      ttg.warp_yield
    } : () -> ()
    ttg.warp_yield
  }
  partition0() num_warps(1) {
    ttg.warp_return
  } : () -> ()
  tt.return
}

// -----

tt.func @f() {
  // expected-error @+1 {{needs only ttg.warp_specialize.partitions in its second region}}
  "ttg.warp_specialize"() <{partitionNumWarps = array<i32>}> ({
    ttg.warp_yield
  }, {
    ttg.warp_yield
  }) : () -> ()
  tt.return
}

// -----

tt.func @f(%map: !tt.tensordesc<tensor<64xf32>>) {
  // expected-error @+1 {{must give a pointer to the block's elements, an i32 for each extent, an i64 for each stride, and an i1}}
  %f:4 = ttng.tensormap_fields %map : !tt.tensordesc<tensor<64xf32>> -> !tt.ptr<f32>, i64, i64, i1
  tt.return
}

// -----

tt.func @f(%pitch: i64) {
  // expected-error @+1 {{needs a descriptor of two dimensions with a shared layout}}
  %map = ttng.find_tile_map %pitch {descriptor = !tt.tensordesc<tensor<64x64xf16>>} : i64
  tt.return
}

// -----

#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = true, elementBitWidth = 16}>
tt.func @f(%map: i64, %p: !tt.ptr<f16>) {
  // expected-error @+1 {{has a descriptor that TMA cannot take: its block needs an nvmma_shared layout}}
  %d = ttng.tile_descriptor %map, %p, %map : !tt.ptr<f16> -> !tt.tensordesc<tensor<64x64xf16, #shared>>
  tt.return
}
