// RUN: tt-opt %s --split-input-file --verify-diagnostics

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!three = !ttg.memdesc<3x32xf32, #shared, #ttg.shared_memory, mutable>
!two = !ttg.memdesc<2x32xf32, #shared, #ttg.shared_memory, mutable>
tt.func @f(%a: !three, %b: !two) {
  // expected-error @+1 {{needs buffers whose first dimension counts the same number of slots}}
  ttg.ring_commit %a, %b : !three, !two
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!three = !ttg.memdesc<3x32xf32, #shared, #ttg.shared_memory, mutable>
tt.func @f(%a: !three) {
  // expected-error @+1 {{needs result 0 to have the type of one slot of its buffer}}
  %slot = ttg.ring_acquire %a : !three -> !three
  tt.return
}

// -----

#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!three = !ttg.memdesc<3x32xf32, #shared, #ttg.shared_memory, mutable>
!slot = !ttg.memdesc<32xf32, #shared, #ttg.shared_memory, mutable>
tt.func @f(%a: !three) {
  // expected-error @+1 {{needs one result for each buffer}}
  %slots:2 = ttg.ring_wait %a : !three -> !slot, !slot
  tt.return
}

// -----

tt.func @f() {
  // expected-error @+1 {{needs a buffer}}
  "ttg.ring_release"() : () -> ()
  tt.return
}
