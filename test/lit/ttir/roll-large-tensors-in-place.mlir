// RUN: tt-opt %s --roll-large-tensors=num-warps=1 | FileCheck %s

// A later tile would load what an earlier one has stored.
// CHECK-LABEL: @shift_in_place
// CHECK-NOT: scf.for
tt.func public @shift_in_place(%x: !tt.ptr<i32>) {
  %one = arith.constant dense<1> : tensor<16384xi32>
  %at = tt.make_range {start = 0 : i32, end = 16384 : i32} : tensor<16384xi32>
  %xs = tt.splat %x : !tt.ptr<i32> -> tensor<16384x!tt.ptr<i32>>
  %from = tt.addptr %xs, %at : tensor<16384x!tt.ptr<i32>>, tensor<16384xi32>
  %to = tt.addptr %from, %one : tensor<16384x!tt.ptr<i32>>, tensor<16384xi32>
  %values = tt.load %from : tensor<16384x!tt.ptr<i32>>
  tt.store %to, %values : tensor<16384x!tt.ptr<i32>>
  tt.return
}
