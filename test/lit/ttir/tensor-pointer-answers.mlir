// A block pointer passes through every kind of control flow, and then reads at all edges of its array.
// RUN: tt-opt %s --rewrite-tensor-pointer -o %t.mlir
// RUN: not grep 'ptr<tensor' %t.mlir
// RUN: %{same-answers} %s %t.mlir --grid 1 --arg 2=0 --arg 3=0 --arg 4=0
// RUN: %{same-answers} %s %t.mlir --grid 1 --arg 2=-7 --arg 3=-9 --arg 4=1
// RUN: %{same-answers} %s %t.mlir --grid 1 --arg 2=5 --arg 3=11 --arg 4=2
// RUN: %{same-answers} %s %t.mlir --grid 1 --arg 2=2147483640 --arg 3=-2147483640 --arg 4=0

!block = !tt.ptr<tensor<8x16xf32>>

tt.func private @down(%block: !block, %rows: i32) -> (i32, !block) attributes {noinline = true} {
  %zero = arith.constant 0 : i32
  %moved = tt.advance %block, [%rows, %zero] : !block
  tt.return %rows, %moved : i32, !block
}

tt.func public @kernel(%in: !tt.ptr<f32>, %out: !tt.ptr<f32>, %i: i32, %j: i32, %way: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %one = arith.constant 1 : i64
  %rows = arith.constant 11 : i64
  %columns = arith.constant 21 : i64
  %start = tt.make_tensor_ptr %in, [%rows, %columns], [%columns, %one], [%i, %j] {order = array<i32: 1, 0>} : !block
  %turned = tt.make_tensor_ptr %in, [%columns, %rows], [%one, %columns], [%j, %i] {order = array<i32: 0, 1>} : !block
  %is_first = arith.cmpi eq, %way, %c0 : i32
  %picked = arith.select %is_first, %start, %turned : !block
  %count, %looped = scf.while (%n = %c0, %p = %picked) : (i32, !block) -> (i32, !block) {
    %more = arith.cmpi slt, %n, %way : i32
    scf.condition(%more) %n, %p : i32, !block
  } do {
  ^bb0(%n: i32, %p: !block):
    %added, %q = tt.call @down(%p, %c1) : (!block, i32) -> (i32, !block)
    %next = arith.addi %n, %added : i32
    scf.yield %next, %q : i32, !block
  }
  %nothing = ub.poison : !block
  %chosen = scf.if %is_first -> !block {
    scf.yield %start : !block
  } else {
    scf.yield %looped : !block
  }
  cf.br ^dispatch(%chosen : !block)
^dispatch(%passed: !block):
  cf.switch %way : i32, [
    default: ^branch(%passed, %nothing : !block, !block),
    0: ^access(%chosen : !block),
    1: ^branch(%looped, %start : !block, !block)
  ]
^branch(%left: !block, %right: !block):
  %is_second = arith.cmpi eq, %way, %c1 : i32
  cf.cond_br %is_second, ^access(%right : !block), ^access(%left : !block)
^access(%source: !block):
  %x = tt.load %source {boundaryCheck = array<i32: 0, 1>, padding = 2 : i32} : !block
  %minus = arith.constant -1 : i32
  %target = tt.make_tensor_ptr %out, [%rows, %rows], [%rows, %one], [%minus, %c2] {order = array<i32: 1, 0>} : !block
  tt.store %target, %x {boundaryCheck = array<i32: 0, 1>} : !block
  tt.return
}
