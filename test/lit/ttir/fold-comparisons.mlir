// RUN: tt-opt %s --fold-comparisons -o %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: %{same-answers} %s %t.mlir --grid 1

!i = tensor<8xi32>
!p = tensor<8x!tt.ptr<i32>>

// The last block ends at 31, so only the mask with the lower limit is needed.
// CHECK-LABEL: @masks_in_a_loop
// CHECK: %[[MASK:.*]] = arith.cmpi slt
// CHECK-NOT: arith.cmpi
// CHECK: %[[X:.*]] = tt.load %[[P:[^,]*]] :
// CHECK: tt.store %[[P]], %{{.*}}, %[[MASK]]
tt.func public @masks_in_a_loop(%base: !tt.ptr<i32>) {
  %c0 = arith.constant 0 : i32
  %c8 = arith.constant 8 : i32
  %c32 = arith.constant 32 : i32
  %whole = arith.constant dense<32> : !i
  %short = arith.constant dense<31> : !i
  %range = tt.make_range {start = 0 : i32, end = 8 : i32} : !i
  %bases = tt.splat %base : !tt.ptr<i32> -> !p
  scf.for %start = %c0 to %c32 step %c8 : i32 {
    %starts = tt.splat %start : i32 -> !i
    %i = arith.addi %starts, %range : !i
    %always = arith.cmpi slt, %i, %whole : !i
    %mostly = arith.cmpi slt, %i, %short : !i
    %p = tt.addptr %bases, %i : !p, !i
    %x = tt.load %p, %always, %whole : !p
    %y = arith.addi %x, %i : !i
    tt.store %p, %y, %mostly : !p
  }
  tt.return
}

!m = tensor<8xi1>

// CHECK-LABEL: @predicates
// CHECK-DAG: %[[F:.*]] = arith.constant dense<false>
// CHECK-DAG: %[[T:.*]] = arith.constant dense<true>
// CHECK: tt.return %[[F]], %[[T]], %[[F]], %[[T]], %[[F]], %[[T]], %[[T]], %[[F]]
tt.func private @predicates() -> (!m, !m, !m, !m, !m, !m, !m, !m) {
  %c0 = arith.constant dense<0> : !i
  %c7 = arith.constant dense<7> : !i
  %c8 = arith.constant dense<8> : !i
  %i = tt.make_range {start = 0 : i32, end = 8 : i32} : !i
  %0 = arith.cmpi slt, %i, %c0 : !i
  %1 = arith.cmpi sle, %i, %c7 : !i
  %2 = arith.cmpi sgt, %i, %c7 : !i
  %3 = arith.cmpi sge, %i, %c0 : !i
  %4 = arith.cmpi uge, %i, %c8 : !i
  %5 = arith.cmpi ult, %i, %c8 : !i
  %6 = arith.cmpi ne, %i, %c8 : !i
  %7 = arith.cmpi eq, %i, %c8 : !i
  tt.return %0, %1, %2, %3, %4, %5, %6, %7 : !m, !m, !m, !m, !m, !m, !m, !m
}

// CHECK-LABEL: @comparisons_that_stay
// CHECK-COUNT-4: arith.cmpi
tt.func private @comparisons_that_stay() -> (!m, !m, !m, !m) {
  %c0 = arith.constant dense<0> : !i
  %c7 = arith.constant dense<7> : !i
  %large = arith.constant dense<0x20000000> : !i
  %i = tt.make_range {start = 0 : i32, end = 8 : i32} : !i
  %undecided = arith.cmpi slt, %i, %c7 : !i
  %equal = arith.cmpi eq, %i, %c7 : !i
  %negative = arith.subi %c0, %i : !i
  %negative_is_large = arith.cmpi ult, %negative, %c7 : !i
  %wraps = arith.muli %i, %large : !i
  %has_not_wrapped = arith.cmpi sge, %wraps, %c0 : !i
  tt.return %undecided, %equal, %negative_is_large, %has_not_wrapped : !m, !m, !m, !m
}
