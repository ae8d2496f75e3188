// RUN: tt-opt %s --test-strides --convert-to-gpu --coalesce --remove-layout-conversions \
// RUN:   --mlir-print-local-scope | FileCheck %s
// RUN: sed 's/%%s: i32/%%s: i32 {tt.divisibility = 16 : i32}/' %s | tt-opt --test-strides \
// RUN:   | FileCheck %s --check-prefix=HINTED
// RUN: tt-bisect %s --grid 1 --arg 2=1 --arg 3=33 | grep "no bad pass"
// RUN: tt-bisect %s --grid 1 --arg 2=33 --arg 3=1 | grep "no bad pass"
// RUN: tt-bisect %s --grid 1 --arg 2=2 --arg 3=65 | grep "no bad pass"

// CHECK: scf.if
// CHECK: tt.load {{.*}} order = [1, 0]
// CHECK: } else {
// CHECK: scf.if
// CHECK: tt.load {{.*}} order = [0, 1]
// CHECK: } else {
// CHECK: tt.load
// CHECK: scf.if
// CHECK: tt.store {{.*}} order = [1, 0]
// CHECK: scf.if
// CHECK: tt.store {{.*}} order = [0, 1]
// HINTED-NOT: scf.if
!offsets = tensor<32x32xi32>
!pointers = tensor<32x32x!tt.ptr<f32>>
tt.func public @kernel(%x: !tt.ptr<f32>, %y: !tt.ptr<f32>, %s: i32, %t: i32) {
  %range = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32>
  %ss = tt.splat %s : i32 -> tensor<32xi32>
  %starts = arith.muli %range, %ss : tensor<32xi32>
  %column = tt.expand_dims %starts {axis = 1 : i32} : tensor<32xi32> -> tensor<32x1xi32>
  %rows = tt.broadcast %column : tensor<32x1xi32> -> !offsets
  %row = tt.expand_dims %range {axis = 0 : i32} : tensor<32xi32> -> tensor<1x32xi32>
  %ts = tt.splat %t : i32 -> tensor<1x32xi32>
  %steps = arith.muli %ts, %row : tensor<1x32xi32>
  %columns = tt.broadcast %steps : tensor<1x32xi32> -> !offsets
  %at = arith.addi %rows, %columns : !offsets
  %xs = tt.splat %x : !tt.ptr<f32> -> !pointers
  %ys = tt.splat %y : !tt.ptr<f32> -> !pointers
  %from = tt.addptr %xs, %at : !pointers, !offsets
  %to = tt.addptr %ys, %at : !pointers, !offsets
  %tile = tt.load %from : !pointers
  %twice = arith.addf %tile, %tile : tensor<32x32xf32>
  tt.store %to, %twice : !pointers
  tt.return
}
