// RUN: tt-opt %s --unroll-short-loops -o %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: %{same-answers} %s %t.mlir --grid 1 --arg 1=37

// 8, 4, 2 and 1: the test runs four times and the body three.
// CHECK-LABEL: @halves
// CHECK-NOT: scf.while
// CHECK-COUNT-7: tt.store
// CHECK-NOT: tt.store
// CHECK: tt.return
tt.func private @halves(%out: !tt.ptr<i32>, %x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %eight = arith.constant 8 : i32
  %result:2 = scf.while (%n = %eight, %sum = %x) : (i32, i32) -> (i32, i32) {
    %more = arith.cmpi sgt, %n, %one : i32
    %at = tt.addptr %out, %n : !tt.ptr<i32>, i32
    tt.store %at, %sum : !tt.ptr<i32>
    scf.condition(%more) %sum, %n : i32, i32
  } do {
  ^bb0(%sum: i32, %n: i32):
    %raised = arith.addi %n, %one : i32
    %half = arith.divsi %raised, %two : i32
    %next = arith.muli %sum, %raised : i32
    %at = tt.addptr %out, %raised : !tt.ptr<i32>, i32
    tt.store %at, %next : !tt.ptr<i32>
    scf.yield %half, %next : i32, i32
  }
  tt.return %result#0 : i32
}

// Its count is a constant only in the first iteration.
// CHECK-LABEL: @decided_by_data
// CHECK: scf.while
tt.func private @decided_by_data(%x: i32) -> i32 {
  %one = arith.constant 1 : i32
  %limit = arith.constant 100 : i32
  %result = scf.while (%n = %one) : (i32) -> i32 {
    %more = arith.cmpi slt, %n, %limit : i32
    scf.condition(%more) %n : i32
  } do {
  ^bb0(%n: i32):
    %next = arith.addi %n, %x : i32
    scf.yield %next : i32
  }
  tt.return %result : i32
}

// CHECK-LABEL: @too_long
// CHECK: scf.while
tt.func private @too_long() -> i32 {
  %one = arith.constant 1 : i32
  %limit = arith.constant 1000 : i32
  %result = scf.while (%n = %one) : (i32) -> i32 {
    %more = arith.cmpi slt, %n, %limit : i32
    scf.condition(%more) %n : i32
  } do {
  ^bb0(%n: i32):
    %square = arith.muli %n, %n : i32
    %odd = arith.andi %square, %one : i32
    %step = arith.addi %odd, %one : i32
    %next = arith.addi %n, %step : i32
    scf.yield %next : i32
  }
  tt.return %result : i32
}

// A row that is left out may lie anywhere, so its load is masked.
// CHECK-LABEL: @kept_rows
// CHECK-NOT: scf.
// CHECK-COUNT-3: tt.load %{{[^,]*}}, %
// CHECK-NOT: scf.
// CHECK: tt.return
tt.func private @kept_rows(%rows: !tt.ptr<i32>) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  %eight = arith.constant 8 : i32
  %nowhere = arith.constant -2000000000 : i32
  %result = scf.for %k = %zero to %three step %one iter_args(%sum = %zero) -> i32 : i32 {
    %at = tt.addptr %rows, %k : !tt.ptr<i32>, i32
    %row = tt.load %at : !tt.ptr<i32>
    %is_kept = arith.cmpi sge, %row, %eight : i32
    %next = scf.if %is_kept -> i32 {
      %offset = arith.select %is_kept, %row, %nowhere : i32
      %from = tt.addptr %rows, %offset : !tt.ptr<i32>, i32
      %x = tt.load %from : !tt.ptr<i32>
      %more = arith.addi %sum, %x : i32
      scf.yield %more : i32
    } else {
      %less = arith.subi %sum, %row : i32
      scf.yield %less : i32
    }
    scf.yield %next : i32
  }
  tt.return %result : i32
}

// No load could pass the store before it.
// CHECK-LABEL: @stores
// CHECK: scf.for
tt.func private @stores(%out: !tt.ptr<i32>) {
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  scf.for %k = %one to %three step %one : i32 {
    %at = tt.addptr %out, %k : !tt.ptr<i32>, i32
    %x = tt.load %at : !tt.ptr<i32>
    %y = arith.addi %x, %k : i32
    tt.store %at, %y : !tt.ptr<i32>
  }
  tt.return
}

// CHECK-LABEL: @follows_links
// CHECK: scf.for
tt.func private @follows_links(%links: !tt.ptr<i32>) -> i32 {
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  %last = scf.for %k = %one to %three step %one iter_args(%node = %one) -> i32 : i32 {
    %index = arith.andi %node, %three : i32
    %at = tt.addptr %links, %index : !tt.ptr<i32>, i32
    %next = tt.load %at : !tt.ptr<i32>
    scf.yield %next : i32
  }
  tt.return %last : i32
}

tt.func public @kernel(%out: !tt.ptr<i32>, %x: i32) {
  %a = tt.call @halves(%out, %x) : (!tt.ptr<i32>, i32) -> i32
  %b = tt.call @decided_by_data(%x) : (i32) -> i32
  %c = tt.call @too_long() : () -> i32
  %d = tt.call @kept_rows(%out) : (!tt.ptr<i32>) -> i32
  tt.call @stores(%out) : (!tt.ptr<i32>) -> ()
  %ad = arith.xori %a, %d : i32
  %ab = arith.xori %ad, %b : i32
  %abc = arith.xori %ab, %c : i32
  tt.store %out, %abc : !tt.ptr<i32>
  tt.return
}
