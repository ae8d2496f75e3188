// RUN: tt-opt %s --inline | FileCheck %s

// CHECK-NOT: @add
tt.func private @add(%x: i32, %y: i32) -> i32 attributes {noinline = false} {
  %sum = arith.addi %x, %y : i32
  tt.return %sum : i32
}

// CHECK: tt.func private @kept
tt.func private @kept(%x: i32) -> i32 attributes {noinline = true} {
  tt.return %x : i32
}

tt.func private @store_if(%p: !tt.ptr<i32>, %x: i32, %flag: i1) {
  llvm.intr.assume %flag : i1
  cf.cond_br %flag, ^store, ^leave
^store:
  tt.store %p, %x : !tt.ptr<i32>
  gpu.barrier
  tt.return
^leave:
  tt.return
}

// A function with several blocks cannot go into the one block of a loop.
// CHECK-LABEL: @kernel
// CHECK: "tt.reduce"
// CHECK: arith.addi
// CHECK: tt.call @kept
// CHECK-NEXT: llvm.intr.assume
// CHECK-NEXT: cf.cond_br
// CHECK: scf.for
// CHECK-NEXT: tt.call @store_if
tt.func public @kernel(%p: !tt.ptr<i32>, %x: tensor<8xi32>, %flag: i1, %n: i32) {
  %sum = "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    %c = tt.call @add(%a, %b) : (i32, i32) -> i32
    tt.reduce.return %c : i32
  }) : (tensor<8xi32>) -> i32
  %same = tt.call @kept(%sum) : (i32) -> i32
  tt.call @store_if(%p, %same, %flag) : (!tt.ptr<i32>, i32, i1) -> ()
  scf.for %i = %same to %n step %n : i32 {
    tt.call @store_if(%p, %i, %flag) : (!tt.ptr<i32>, i32, i1) -> ()
  }
  tt.return
}
