// Loops that MLIR's own patterns get wrong.
// RUN: tt-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @bounds_half_their_type_apart
// CHECK: scf.for unsigned %[[STEPS:.*]] = %c0_i8 to %c-56_i8 step %c10_i8
// CHECK-NEXT: %[[COUNTER:.*]] = arith.addi %[[STEPS]], %c-100_i8
// CHECK-NEXT: tt.store %arg0, %[[COUNTER]]
tt.func @bounds_half_their_type_apart(%out: !tt.ptr<i8>) {
  %first = arith.constant -100 : i8
  %end = arith.constant 100 : i8
  %step = arith.constant 10 : i8
  scf.for %i = %first to %end step %step : i8 {
    tt.store %out, %i : !tt.ptr<i8>
  }
  tt.return
}

// CHECK-LABEL: @result_of_a_branch_passed_twice
// CHECK: } do {
// CHECK: %[[NEXT:.*]] = arith.addi %{{.*}}, %c1_i32
// CHECK-NEXT: arith.addi %[[NEXT]], %[[NEXT]]
tt.func @result_of_a_branch_passed_twice(%start: i32, %end: i32) -> i32 {
  %one = arith.constant 1 : i32
  %last:2 = scf.while (%x = %start) : (i32) -> (i32, i32) {
    %goes_on = arith.cmpi slt, %x, %end : i32
    %next = scf.if %goes_on -> i32 {
      %more = arith.addi %x, %one : i32
      scf.yield %more : i32
    } else {
      scf.yield %x : i32
    }
    scf.condition(%goes_on) %next, %next : i32, i32
  } do {
  ^bb0(%a: i32, %b: i32):
    %sum = arith.addi %a, %b : i32
    scf.yield %sum : i32
  }
  tt.return %last#1 : i32
}
