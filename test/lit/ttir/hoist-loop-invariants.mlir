// RUN: tt-opt %s --hoist-loop-invariants | FileCheck %s

!p = tensor<8x!tt.ptr<f32>>
!x = tensor<8xf32>

// The load is masked by both loops, since either may be empty.
// CHECK-LABEL: @out_of_two_loops
// CHECK: %[[INNER:.*]] = arith.cmpi slt, %arg3, %arg5
// CHECK: %[[INNERS:.*]] = tt.splat %[[INNER]]
// CHECK: %[[ONCE:.*]] = arith.andi %arg1, %[[INNERS]]
// CHECK: %[[OUTER:.*]] = arith.cmpi slt, %arg3, %arg4
// CHECK: %[[OUTERS:.*]] = tt.splat %[[OUTER]]
// CHECK: %[[TWICE:.*]] = arith.andi %[[ONCE]], %[[OUTERS]]
// CHECK: %[[X:.*]] = tt.load %arg0, %[[TWICE]], %arg2 evictionPolicy = evict_last
// CHECK: math.exp %[[X]]
// CHECK: scf.for
// CHECK-NEXT: scf.for
// CHECK-NEXT: arith.addf
tt.func @out_of_two_loops(%p: !p, %mask: tensor<8xi1>, %start: !x, %one: i32, %m: i32, %n: i32) -> !x {
  %0 = scf.for %i = %one to %m step %one iter_args(%outer = %start) -> !x : i32 {
    %1 = scf.for %j = %one to %n step %one iter_args(%inner = %outer) -> !x : i32 {
      %x = tt.load %p, %mask, %start evictionPolicy = evict_last : !p
      %y = math.exp %x : !x
      %sum = arith.addf %inner, %y : !x
      scf.yield %sum : !x
    }
    scf.yield %1 : !x
  }
  tt.return %0 : !x
}

// CHECK-LABEL: @surely_entered
// CHECK: tt.load %arg0 :
// CHECK-NEXT: "tt.reduce"
// CHECK: scf.for
tt.func @surely_entered(%p: !p, %start: f32) -> f32 {
  %one = arith.constant 1 : i32
  %nine = arith.constant 9 : i32
  %0 = scf.for %i = %one to %nine step %one iter_args(%total = %start) -> f32 : i32 {
    %x = tt.load %p : !p
    %y = "tt.reduce"(%x) <{axis = 0 : i32}> ({
    ^bb0(%a: f32, %b: f32):
      %c = arith.addf %a, %b : f32
      tt.reduce.return %c : f32
    }) : (!x) -> f32
    %sum = arith.addf %total, %y : f32
    scf.yield %sum : f32
  }
  tt.return %0 : f32
}

// CHECK-LABEL: @nothing_moves
// CHECK-NEXT: scf.for
// CHECK-NEXT: tt.load
// CHECK-NEXT: arith.divsi
// CHECK: scf.for
// CHECK-NEXT: tt.load
// CHECK: scf.for
// CHECK-NEXT: tt.load
// CHECK: scf.for
// CHECK-NEXT: scf.if
// CHECK-NEXT: tt.load
// CHECK: scf.while
// CHECK-NEXT: tt.load
// CHECK: scf.for
// CHECK-NEXT: arith.muli
tt.func @nothing_moves(%p: !tt.ptr<i32>, %q: !tt.ptr<i32>, %m: i32, %n: i32, %flag: i1) {
  scf.for %i = %m to %n step %m : i32 {
    %may_alias = tt.load %p : !tt.ptr<i32>
    %may_trap = arith.divsi %m, %n : i32
    tt.store %q, %may_trap : !tt.ptr<i32>
  }
  scf.for %i = %m to %n step %m : i32 {
    %volatile = tt.load %p {isVolatile = true} : !tt.ptr<i32>
  }
  scf.for %i = %m to %n step %m : i32 {
    %synchronized = tt.load %p : !tt.ptr<i32>
    gpu.barrier
  }
  scf.for %i = %m to %n step %m : i32 {
    scf.if %flag {
      %guarded = tt.load %p : !tt.ptr<i32>
    }
  }
  scf.while : () -> () {
    %polled = tt.load %p : !tt.ptr<i32>
    %busy = arith.cmpi ne, %polled, %n : i32
    scf.condition(%busy)
  } do {
    scf.yield
  }
  scf.for %i = %m to %n step %m : i32 {
    %opted_out = arith.muli %m, %n : i32
  } {llvm.loop_annotation = #llvm.loop_annotation<licm = <disable = true, versioningDisable = true>>}
  tt.return
}
