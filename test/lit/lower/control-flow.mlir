// Loops near the end of their type stop, and cf lowers as scf does.
// RUN: tt-run %s --device sim --grid 1 --arg 0=zeros --arg 1=2147483647 | FileCheck %s
// RUN: tt-opt %s --convert-to-gpu | tt-run - --device sim -O0 --grid 1 --arg 0=zeros --arg 1=2147483647 | FileCheck %s
// CHECK: 3 2 20 7

tt.func public @trips(%out: !tt.ptr<i32>, %top: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  %c10 = arith.constant 10 : i32
  %start = arith.subi %top, %c10 : i32
  %signed = scf.for %i = %start to %top step %c4 iter_args(%n = %c0) -> i32 : i32 {
    %more = arith.addi %n, %c1 : i32
    scf.yield %more : i32
  }
  tt.store %out, %signed : !tt.ptr<i32>

  %past = arith.addi %top, %c4 : i32
  %end = arith.addi %past, %c1 : i32
  %unsigned = scf.for unsigned %i = %top to %end step %c4 iter_args(%n = %c0) -> i32 : i32 {
    %more = arith.addi %n, %c1 : i32
    scf.yield %more : i32
  }
  %second = tt.addptr %out, %c1 : !tt.ptr<i32>, i32
  tt.store %second, %unsigned : !tt.ptr<i32>

  %c20 = arith.constant 20 : i32
  cf.switch %signed : i32, [default: ^done(%c0 : i32), 2: ^done(%c10 : i32), 3: ^done(%c20 : i32)]
^done(%chosen: i32):
  %third = tt.addptr %second, %c1 : !tt.ptr<i32>, i32
  tt.store %third, %chosen : !tt.ptr<i32>

  %table = arith.constant dense<[1, 2, 0, 4]> : tensor<4xi32>
  %sum = "tt.reduce"(%table) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    %both = arith.addi %a, %b : i32
    tt.reduce.return %both : i32
  }) : (tensor<4xi32>) -> i32
  %fourth = tt.addptr %third, %c1 : !tt.ptr<i32>, i32
  tt.store %fourth, %sum : !tt.ptr<i32>
  tt.return
}
