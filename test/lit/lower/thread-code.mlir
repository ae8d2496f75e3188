// RUN: tt-opt --split-input-file --convert-to-gpu --convert-to-llvm=target=sm_80 %s | FileCheck %s
// The order and the form of one thread's code.

!f = tensor<256xf32>
!p = tensor<256x!tt.ptr<f32>>

// All loads start before any is waited for, and each element is finished before the next is begun.
// CHECK-LABEL: @element_by_element
// CHECK-COUNT-4: ld.global
// CHECK-NEXT: pmevent.mask 0
// CHECK: llvm.call @__nv_tanhf
// CHECK: llvm.fmul
// CHECK: st.global
// CHECK: llvm.call @__nv_tanhf
// CHECK: llvm.fmul
// CHECK: st.global
tt.func public @element_by_element(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>, %out: !tt.ptr<f32>) {
  %range = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %xs = tt.splat %x : !tt.ptr<f32> -> !p
  %x_at = tt.addptr %xs, %range : !p, tensor<256xi32>
  %a = tt.load %x_at : !p
  %bent = math.tanh %a : !f
  %ys = tt.splat %y : !tt.ptr<f32> -> !p
  %y_at = tt.addptr %ys, %range : !p, tensor<256xi32>
  %b = tt.load %y_at : !p
  %product = arith.mulf %bent, %b : !f
  %outs = tt.splat %out : !tt.ptr<f32> -> !p
  %out_at = tt.addptr %outs, %range : !p, tensor<256xi32>
  tt.store %out_at, %product : !p
  tt.return
}

// -----

// The second index does not wait for the first row.
// CHECK-LABEL: @indices_first
// CHECK-COUNT-2: ld.global.b32
// CHECK-NEXT: pmevent.mask 0
// CHECK-COUNT-2: ld.global.b16
// CHECK-NEXT: pmevent.mask 0
tt.func public @indices_first(%first: !tt.ptr<i32>, %second: !tt.ptr<i32>, %rows: !tt.ptr<i16>) {
  %i = tt.load %first : !tt.ptr<i32>
  %x_at = tt.addptr %rows, %i : !tt.ptr<i16>, i32
  %x = tt.load %x_at : !tt.ptr<i16>
  %j = tt.load %second : !tt.ptr<i32>
  %y_at = tt.addptr %rows, %j : !tt.ptr<i16>, i32
  %y = tt.load %y_at : !tt.ptr<i16>
  %sum = arith.addi %x, %y : i16
  tt.store %rows, %sum : !tt.ptr<i16>
  tt.return
}

// -----

// CHECK-LABEL: @integer_maximum
// CHECK: redux.sync.max.s32
// CHECK-NOT: shfl
tt.func public @integer_maximum(%out: !tt.ptr<i32>) {
  %range = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32>
  %most = "tt.reduce"(%range) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    %c = arith.maxsi %a, %b : i32
    tt.reduce.return %c : i32
  }) : (tensor<128xi32>) -> i32
  tt.store %out, %most : !tt.ptr<i32>
  tt.return
}

// -----

// The trips are counted down, so that ptxas can unroll the loop.
// CHECK-LABEL: @counted
// CHECK: llvm.udiv
// CHECK: st.global
// CHECK: llvm.icmp "sgt"
tt.func public @counted(%out: !tt.ptr<i32>, %n: i32) {
  %zero = arith.constant 0 : i32
  %step = arith.constant 128 : i32
  scf.for %i = %zero to %n step %step : i32 {
    tt.store %out, %i : !tt.ptr<i32>
  }
  tt.return
}
