// RUN: tt-opt %s --loop-unroll --verify-diagnostics | FileCheck %s --implicit-check-not=loop_unroll_factor

// CHECK-LABEL: @unknown_count
// CHECK: scf.for
// CHECK-COUNT-3: tt.store
// CHECK-NEXT: } {tt.num_stages = 4 : i32}
// CHECK: scf.for
// CHECK: tt.store
// CHECK-NEXT: } {tt.num_stages = 1 : i32}
tt.func @unknown_count(%p: !tt.ptr<i32>, %lower: i32, %upper: i32, %step: i32) {
  scf.for %i = %lower to %upper step %step : i32 {
    tt.store %p, %i : !tt.ptr<i32>
  } {tt.loop_unroll_factor = 3 : i32, tt.num_stages = 4 : i32}
  tt.return
}

// CHECK-LABEL: @known_counts
// CHECK-NOT: scf.for
// CHECK-COUNT-4: tt.store
// CHECK: scf.for
// CHECK-COUNT-2: tt.store
// CHECK-NEXT: }
// CHECK-NEXT: tt.return
tt.func @known_counts(%p: !tt.ptr<i32>) {
  %zero = arith.constant 0 : i32
  %two = arith.constant 2 : i32
  %seven = arith.constant 7 : i32
  scf.for %i = %zero to %seven step %two : i32 {
    tt.store %p, %i : !tt.ptr<i32>
  } {tt.loop_unroll_factor = 1000000000 : i32}
  scf.for %i = %zero to %seven step %two : i32 {
    tt.store %p, %i : !tt.ptr<i32>
  } {tt.loop_unroll_factor = 2 : i32}
  tt.return
}

// CHECK-LABEL: @left_alone
// CHECK-NEXT: scf.for
// CHECK-NEXT: tt.store
// CHECK-NEXT: }
// CHECK-NEXT: scf.for
// CHECK-NEXT: tt.store
// CHECK-NEXT: }
tt.func @left_alone(%p: !tt.ptr<i32>, %lower: i32, %upper: i32, %step: i32) {
  scf.for %i = %lower to %upper step %step : i32 {
    tt.store %p, %i : !tt.ptr<i32>
  }
  // expected-warning @+1 {{the loop is not unrolled: a factor of 1000000000 is too large for it}}
  scf.for %i = %lower to %upper step %step : i32 {
    tt.store %p, %i : !tt.ptr<i32>
  } {tt.loop_unroll_factor = 1000000000 : i32}
  tt.return
}
