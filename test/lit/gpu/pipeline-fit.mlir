// RUN: tt-opt --pipeline --allocate-shared-memory --verify-diagnostics %s | FileCheck %s

#blocked = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!pointers = tensor<256x64x!tt.ptr<f16>, #blocked>
!results = tensor<256x64x!tt.ptr<f32>, #blocked>
!one_tile = !ttg.memdesc<256x64xf16, #shared, #ttg.shared_memory, mutable>
!two_tiles = !ttg.memdesc<512x64xf16, #shared, #ttg.shared_memory, mutable>

// The target has room for three tiles. The threads read these, so n slots serve n + 1 stages.
module attributes {"ttg.num-warps" = 8 : i32, ttg.target = "cuda:86"} {

// CHECK-LABEL: @alone
// CHECK: !ttg.memdesc<3x256x64xf16
tt.func @alone(%p: !pointers {tt.divisibility = dense<16> : tensor<2xi32>, tt.contiguity = dense<[1, 64]> : tensor<2xi32>}, %q: !results, %n: i32) {
  // expected-warning @below {{5 stages of this loop need 131072 bytes of shared memory, but sm_86 has 101376; using 4}}
  scf.for %i = %n to %n step %n : i32 {
    %x = tt.load %p : !pointers
    %wide = arith.extf %x : tensor<256x64xf16, #blocked> to tensor<256x64xf32, #blocked>
    tt.store %q, %wide : !results
  } {tt.num_stages = 5 : i32}
  tt.return
}

// CHECK-LABEL: @beside_a_buffer
// CHECK: !ttg.memdesc<2x256x64xf16
tt.func @beside_a_buffer(%p: !pointers {tt.divisibility = dense<16> : tensor<2xi32>, tt.contiguity = dense<[1, 64]> : tensor<2xi32>}, %q: !results, %n: i32) {
  %buffer = ttg.local_alloc : () -> !one_tile
  scf.for %i = %n to %n step %n : i32 {
    %x = tt.load %p : !pointers
    %wide = arith.extf %x : tensor<256x64xf16, #blocked> to tensor<256x64xf32, #blocked>
    tt.store %q, %wide : !results
  } {tt.num_stages = 3 : i32}
  ttg.local_dealloc %buffer : !one_tile
  tt.return
}

// CHECK-LABEL: @no_room
// CHECK-NOT: async
// CHECK: tt.load
// CHECK: scf.for
tt.func @no_room(%p: !pointers {tt.divisibility = dense<16> : tensor<2xi32>, tt.contiguity = dense<[1, 64]> : tensor<2xi32>}, %q: !results, %n: i32) {
  %buffer = ttg.local_alloc : () -> !two_tiles
  %third = ttg.local_alloc : () -> !one_tile
  // expected-warning @below {{but sm_86 has 101376; 1 of its 1 tiles will not be copied ahead}}
  scf.for %i = %n to %n step %n : i32 {
    %x = tt.load %p : !pointers
    %wide = arith.extf %x : tensor<256x64xf16, #blocked> to tensor<256x64xf32, #blocked>
    tt.store %q, %wide : !results
  } {tt.num_stages = 2 : i32}
  ttg.local_dealloc %third : !one_tile
  ttg.local_dealloc %buffer : !two_tiles
  tt.return
}

}
