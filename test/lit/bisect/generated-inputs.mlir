// The first generated inputs give both scalars one value, and so cannot tell them apart.

// RUN: not tt-bisect %s %{faults} --cse --fault-swap-operands --convert-to-gpu > %t
// RUN: FileCheck %s < %t
// CHECK:      error: arg0[0] is 1, but should be -1
// CHECK:      note: {{.*}} with --seed 1 --grid 1,1,1 --arg 1=3 --arg 2=4
// CHECK-NEXT: first bad pass: fault-swap-operands
// RUN: grep '^  tt-opt' %t | not sh 2>&1 | FileCheck %s
// RUN: tt-reduce %s %{faults} --cse --fault-swap-operands | grep arith.subf

// RUN: tt-opt %s > %t.good
// RUN: tt-opt %s %{faults} --fault-swap-operands > %t.bad
// RUN: sh %S/Inputs/log.sh %t cse good fault-swap-operands good cse bad > %t.log
// RUN: not tt-bisect --dump-log %t.log | FileCheck %s

tt.func public @difference(%out: !tt.ptr<f32>, %m: i32, %n: i32) {
  %x = arith.sitofp %m : i32 to f32
  %y = arith.sitofp %n : i32 to f32
  %d = arith.subf %x, %y : f32
  tt.store %out, %d : !tt.ptr<f32>
  tt.return
}
