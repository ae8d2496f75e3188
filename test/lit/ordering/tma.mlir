// RUN: tt-compile %s --target sm_90a | FileCheck %s

// TMA loads what threads have just stored, and threads load what TMA has just stored.
// CHECK: st.global
// CHECK: fence.proxy.async;
// CHECK: bar.sync
// CHECK: cp.async.bulk.tensor.2d.shared
// CHECK: cp.async.bulk.tensor.2d.global
// CHECK: cp.async.bulk.wait_group 0
// CHECK: bar.sync
// CHECK: ld.global
tt.func public @through_both(%p: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %out: !tt.ptr<f32>, %x: f32) {
  %zero = arith.constant 0 : i32
  %half = arith.constant 32 : i32
  %size = arith.constant 64 : i32
  %stride = arith.constant 64 : i64
  %one = arith.constant 1 : i64
  %desc = tt.make_tensor_descriptor %p, [%size, %size], [%stride, %one] : <f32>, <tensor<32x32xf32>>
  tt.store %p, %x : !tt.ptr<f32>
  %tile = tt.descriptor_load %desc[%zero, %zero] : !tt.tensordesc<tensor<32x32xf32>> -> tensor<32x32xf32>
  tt.descriptor_store %desc[%zero, %half], %tile : !tt.tensordesc<tensor<32x32xf32>>, tensor<32x32xf32>
  %moved = tt.addptr %p, %half : !tt.ptr<f32>, i32
  %y = tt.load %moved : !tt.ptr<f32>
  tt.store %out, %y : !tt.ptr<f32>
  tt.return
}
