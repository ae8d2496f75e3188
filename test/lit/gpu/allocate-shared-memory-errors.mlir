// RUN: tt-opt --allocate-shared-memory --split-input-file --verify-diagnostics %s

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!small = !ttg.memdesc<64x64xf16, #shared, #ttg.shared_memory, mutable>
!large = !ttg.memdesc<3x128x64xf16, #shared, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:61"} {
  tt.func @too_much() {
    %a = ttg.local_alloc : () -> !small
    // expected-error @below {{needs 57344 bytes of shared memory, but sm_61 has 49152; use smaller block sizes or fewer stages}}
    %b = ttg.local_alloc : () -> !large
    ttg.local_dealloc %a : !small
    tt.return
  }
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!buffer = !ttg.memdesc<64x64xf16, #shared, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @two_iterations_at_once(%n: i32) {
    %first = ttg.local_alloc : () -> !buffer
    %last = scf.for %i = %n to %n step %n iter_args(%old = %first) -> !buffer : i32 {
      // expected-error @below {{runs again while the buffer that it made before is still in use}}
      %new = ttg.local_alloc : () -> !buffer
      ttg.local_dealloc %old : !buffer
      scf.yield %new : !buffer
    }
    tt.return
  }
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!buffer = !ttg.memdesc<64x64xf16, #shared, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @live_across_recursion(%again: i1) {
    // expected-error @below {{runs again while the buffer that it made before is still in use}}
    %buffer = ttg.local_alloc : () -> !buffer
    scf.if %again {
      tt.call @live_across_recursion(%again) : (i1) -> ()
    }
    ttg.local_dealloc %buffer : !buffer
    tt.return
  }
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!buffer = !ttg.memdesc<64x64xf16, #shared, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func private @make() -> !buffer {
    // expected-error @below {{runs again while the buffer that it made before is still in use}}
    %buffer = ttg.local_alloc : () -> !buffer
    tt.return %buffer : !buffer
  }
  tt.func @two_from_one_function() {
    %a = tt.call @make() : () -> !buffer
    %b = tt.call @make() : () -> !buffer
    ttg.local_dealloc %a : !buffer
    tt.return
  }
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!buffer = !ttg.memdesc<64x64xf16, #shared, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 4 : i32} {
  tt.func @in_a_parallel_region() {
    scf.forall (%i) in (4) {
      // expected-error @below {{cannot use shared memory inside scf.forall}}
      %buffer = ttg.local_alloc : () -> !buffer
    }
    tt.return
  }
}
