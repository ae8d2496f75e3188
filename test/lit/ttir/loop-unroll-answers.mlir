// RUN: tt-opt %s --loop-unroll -o %t.mlir
// RUN: %{same-answers} %s %t.mlir --grid 1 --arg 1=0 --arg 2=12 --arg 3=1
// RUN: %{same-answers} %s %t.mlir --grid 1 --arg 1=-20 --arg 2=-2 --arg 3=3
// RUN: %{same-answers} %s %t.mlir --grid 1 --arg 1=3 --arg 2=5 --arg 3=7
// RUN: %{same-answers} %s %t.mlir --grid 1 --arg 1=9 --arg 2=2 --arg 3=1
// The span, and the step times the factor, are both past the largest i32.
// RUN: %{same-answers} %s %t.mlir --grid 1 --arg 1=-2147483648 --arg 2=1500000000 --arg 3=600000000

tt.func public @kernel(%out: !tt.ptr<i32>, %lower: i32, %upper: i32, %step: i32) {
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  %prime = arith.constant 31 : i32
  %hash = scf.for %i = %lower to %upper step %step iter_args(%outer = %one) -> i32 : i32 {
    %count = arith.andi %i, %three : i32
    %mixed = scf.for %j = %one to %count step %one iter_args(%inner = %outer) -> i32 : i32 {
      %sum = arith.addi %inner, %j : i32
      scf.yield %sum : i32
    } {tt.loop_unroll_factor = 2 : i32}
    %scaled = arith.muli %mixed, %prime : i32
    %next = arith.xori %scaled, %i : i32
    scf.yield %next : i32
  } {tt.loop_unroll_factor = 4 : i32}
  tt.store %out, %hash : !tt.ptr<i32>
  tt.return
}
