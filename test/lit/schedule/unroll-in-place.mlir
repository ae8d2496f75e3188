// A long, thin loop may store too, if no later load reads that. Its stores then come last.
// RUN: tt-compile %s --target=sm_90a --emit ttgir | FileCheck %s
// RUN: tt-bisect %s --target=sm_90a --grid 1 | grep "no bad pass"
// CHECK-COUNT-16: tt.load
// CHECK-COUNT-16: tt.store

// Here each iteration stores what the next one loads.
// DEFINE: %{chained} = sed 's/tt.store %%at/tt.store %%next/' %s
// RUN: %{chained} | tt-compile - --target=sm_90a --emit ttgir | FileCheck %s --check-prefix=LEFT
// RUN: %{chained} | tt-bisect - --target=sm_90a --grid 1 | grep "no bad pass"
// A short loop would only hold more registers.
// RUN: sed 's/constant 100/constant 20/' %s | tt-compile - --target=sm_90a --emit ttgir \
// RUN:   | FileCheck %s --check-prefix=LEFT
// LEFT: tt.load
// LEFT-NOT: tt.load

tt.func public @running_totals(%counts: !tt.ptr<i32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %length = arith.constant 100 : i32
  %total = scf.for %i = %zero to %length step %one iter_args(%so_far = %zero) -> i32 : i32 {
    %at = tt.addptr %counts, %i : !tt.ptr<i32>, i32
    %next = tt.addptr %at, %one : !tt.ptr<i32>, i32
    %count = tt.load %at : !tt.ptr<i32>
    %sum = arith.addi %so_far, %count : i32
    tt.store %at, %sum : !tt.ptr<i32>
    scf.yield %sum : i32
  }
  tt.return
}
