// RUN: tt-opt %s --insert-barriers | FileCheck %s
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:80"} {
  // CHECK-LABEL: @unused_acquire
  // CHECK: tt.atomic_rmw
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: tt.load
  tt.func public @unused_acquire(%flag: !tt.ptr<i32>, %data: !tt.ptr<i32>, %n: i32) {
    %old = tt.atomic_rmw add, acquire, gpu, %flag, %n : (!tt.ptr<i32>, i32) -> i32
    %x = tt.load %data : !tt.ptr<i32>
    tt.return
  }

  // CHECK-LABEL: @base_through_an_integer
  // CHECK-NOT: gpu.barrier
  // CHECK: tt.load %arg1
  // CHECK: gpu.barrier
  // CHECK: tt.load %arg0
  tt.func public @base_through_an_integer(%p: !tt.ptr<i32>, %q: !tt.ptr<i32>, %n: i64, %v: i32) {
    %address = tt.ptr_to_int %p : !tt.ptr<i32> -> i64
    %moved = arith.addi %address, %n : i64
    %back = tt.int_to_ptr %moved : i64 -> !tt.ptr<i32>
    tt.store %back, %v : !tt.ptr<i32>
    %other = tt.load %q : !tt.ptr<i32>
    %same = tt.load %p : !tt.ptr<i32>
    tt.return
  }
}
