// RUN: tt-opt %s --relax-sums | FileCheck %s

// CHECK-LABEL: @only_accumulates
// CHECK: tt.atomic_rmw fadd, release
// CHECK: tt.atomic_rmw fadd, relaxed
tt.func @only_accumulates(%x: !tt.ptr<f32>, %sum: !tt.ptr<f32>, %out: !tt.ptr<f32>, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    %term = tt.load %x : !tt.ptr<f32>
    %0 = tt.atomic_rmw fadd, acq_rel, gpu, %sum, %term : (!tt.ptr<f32>, f32) -> f32
    %1 = tt.atomic_rmw fadd, acquire, gpu, %sum, %term : (!tt.ptr<f32>, f32) -> f32
  }
  %last = tt.load %x : !tt.ptr<f32>
  tt.store %out, %last : !tt.ptr<f32>
  tt.return
}

// CHECK-LABEL: @stores_in_the_loop
// CHECK: tt.atomic_rmw fadd, acq_rel
tt.func @stores_in_the_loop(%x: !tt.ptr<f32>, %sum: !tt.ptr<f32>, %out: !tt.ptr<f32>, %n: i32) {
  scf.for %i = %n to %n step %n : i32 {
    %term = tt.load %x : !tt.ptr<f32>
    %0 = tt.atomic_rmw fadd, acq_rel, gpu, %sum, %term : (!tt.ptr<f32>, f32) -> f32
    tt.store %out, %term : !tt.ptr<f32>
  }
  tt.return
}

// CHECK-LABEL: @reads_the_sum
// CHECK: tt.atomic_rmw fadd, acq_rel
tt.func @reads_the_sum(%sum: !tt.ptr<f32>) {
  %seen = tt.load %sum : !tt.ptr<f32>
  %0 = tt.atomic_rmw fadd, acq_rel, gpu, %sum, %seen : (!tt.ptr<f32>, f32) -> f32
  tt.return
}

// CHECK-LABEL: @polls
// CHECK: tt.atomic_rmw fadd, acq_rel
tt.func @polls(%flag: !tt.ptr<f32>, %sum: !tt.ptr<f32>) {
  %seen = tt.load %flag {isVolatile = true} : !tt.ptr<f32>
  %0 = tt.atomic_rmw fadd, acq_rel, gpu, %sum, %seen : (!tt.ptr<f32>, f32) -> f32
  tt.return
}

// CHECK-LABEL: @uses_a_result
// CHECK-COUNT-2: tt.atomic_rmw fadd, acq_rel
tt.func @uses_a_result(%count: !tt.ptr<f32>, %sum: !tt.ptr<f32>, %one: f32) {
  %turn = tt.atomic_rmw fadd, acq_rel, gpu, %count, %one : (!tt.ptr<f32>, f32) -> f32
  %0 = tt.atomic_rmw fadd, acq_rel, gpu, %sum, %turn : (!tt.ptr<f32>, f32) -> f32
  tt.return
}

// CHECK-LABEL: @counts
// CHECK: tt.atomic_rmw add, acq_rel
tt.func @counts(%count: !tt.ptr<i32>, %one: i32) {
  %0 = tt.atomic_rmw add, acq_rel, gpu, %count, %one : (!tt.ptr<i32>, i32) -> i32
  tt.return
}
