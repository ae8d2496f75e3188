// Each kernel of a module is judged, unless --kernel chooses one.

// RUN: not tt-bisect %s %{faults} --cse --fault-swap-operands > %t
// RUN: FileCheck %s < %t
// CHECK:      note: this is kernel 2 of 2, difference; none before it is bad
// CHECK-NEXT: first bad pass: fault-swap-operands
// RUN: grep '^  tt-opt' %t | not sh 2>&1 | FileCheck %s
// RUN: tt-reduce %s %{faults} --cse --fault-swap-operands | grep arith.subf
// RUN: tt-bisect %s %{faults} --fault-swap-operands --kernel one | grep 'good in ref'

// The PTX that is run is that kernel's too.
// RUN: tt-bisect %s | grep 'to-llvm *good in sim'
// RUN: not tt-bisect %s %{faults} --after-llvm fault-subtract-in-llvm | grep 'kernel 2 of 2'

// Arguments are those of one kernel.
// RUN: not tt-bisect %s --cse --arg 1=2 2>&1 | grep 'several kernels (one, difference); say with --kernel'
// RUN: not tt-bisect %s %{faults} --fault-swap-operands --arg 1=2 --kernel difference > %t
// RUN: grep '^  tt-opt' %t | not sh 2>&1 | grep 'first bad pass: fault-swap-operands'
// RUN: not tt-bisect %s --cse --kernel half 2>&1 | grep "no kernel 'half', only one, difference"
// RUN: not tt-reduce %s --test true --kernel one 2>&1 | grep 'kernel would have no effect'

// A public function that is called is no kernel.
tt.func public @half(%x: f32) -> f32 {
  %c = arith.constant 0.5 : f32
  %y = arith.mulf %x, %c : f32
  tt.return %y : f32
}

tt.func public @one(%out: !tt.ptr<f32>) {
  %c = arith.constant 1.0 : f32
  tt.store %out, %c : !tt.ptr<f32>
  tt.return
}

tt.func public @difference(%out: !tt.ptr<f32>, %x: f32) {
  %half = tt.call @half(%x) : (f32) -> f32
  %d = arith.subf %x, %half : f32
  %sum = arith.addf %d, %x : f32
  tt.store %out, %sum : !tt.ptr<f32>
  tt.return
}
