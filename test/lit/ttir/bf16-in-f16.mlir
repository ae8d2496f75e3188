// REQUIRES: numpy
// RUN: tt-opt %s --bf16-in-f16=target=sm_75 | FileCheck %s
// RUN: tt-opt %s --bf16-in-f16=target=sm_80 | FileCheck %s --check-prefix=KEPT
// RUN: tt-opt %s --bf16-in-f16=target=sm_75_gtx | FileCheck %s --check-prefix=KEPT
// RUN: tt-compile %s --target=sm_75 | grep mma.sync
// RUN: %{python} %S/Inputs/every_bf16_range.py %s %t

// CHECK: scf.if
// CHECK: tt.dot {{.*}} : tensor<64x64xf16> * tensor<64x64xf16>
// CHECK: } else {
// CHECK-NEXT: tt.dot {{.*}} : tensor<64x64xbf16> * tensor<64x64xbf16>
// KEPT-NOT: scf.if
!tile = tensor<64x64xbf16>
!sums = tensor<64x64xf32>
!offsets = tensor<64x64xi32>
!from = tensor<64x64x!tt.ptr<bf16>>
!to = tensor<64x64x!tt.ptr<f32>>
tt.func public @kernel(%a: !tt.ptr<bf16>, %b: !tt.ptr<bf16>, %c: !tt.ptr<f32>) {
  %size = arith.constant 4096 : i32
  %pid = tt.get_program_id x : i32
  %first = arith.muli %pid, %size : i32
  %firsts = tt.splat %first : i32 -> !offsets
  %range = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32>
  %within = tt.reshape %range : tensor<4096xi32> -> !offsets
  %at = arith.addi %firsts, %within : !offsets
  %as = tt.splat %a : !tt.ptr<bf16> -> !from
  %bs = tt.splat %b : !tt.ptr<bf16> -> !from
  %cs = tt.splat %c : !tt.ptr<f32> -> !to
  %pa = tt.addptr %as, %at : !from, !offsets
  %pb = tt.addptr %bs, %at : !from, !offsets
  %pc = tt.addptr %cs, %at : !to, !offsets
  %x = tt.load %pa : !from
  %y = tt.load %pb : !from
  %z = tt.load %pc : !to
  %sum = tt.dot %x, %y, %z : !tile * !tile -> !sums
  tt.store %pc, %sum : !to
  tt.return
}
