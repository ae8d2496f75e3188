// RUN: tt-opt %s --rewrite-tensor-descriptor --canonicalize | FileCheck %s --implicit-check-not=tensordesc

// The parameters are those that Triton 3.6's launcher passes.
// CHECK-LABEL: @from_the_host(
// CHECK-SAME: %arg0: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %arg1: i64, %arg2: i64,
// CHECK-SAME: %arg3: i64 {tt.divisibility = 8 : i32}, %arg4: i64, %arg5: i1, %arg6: i32 {tt.divisibility = 4 : i32})
// CHECK-NOT: %arg4
// CHECK: %[[PAD:.*]] = arith.select %arg5
// CHECK: %[[OTHER:.*]] = tt.splat %[[PAD]]
// CHECK: tt.load %{{.*}}, %{{.*}}, %[[OTHER]] evictionPolicy = evict_first
tt.func public @from_the_host(%desc: !tt.tensordesc<tensor<8x32xf16>>, %i: i32 {tt.divisibility = 4 : i32}) -> tensor<8x32xf16> {
  %x = tt.descriptor_load %desc[%i, %i] evictionPolicy = evict_first : !tt.tensordesc<tensor<8x32xf16>> -> tensor<8x32xf16>
  tt.return %x : tensor<8x32xf16>
}

// CHECK-LABEL: @signs(%arg0: !tt.ptr<i32>, %arg1: i64
// CHECK: tt.atomic_rmw min, relaxed, gpu
// CHECK: tt.atomic_rmw umin, relaxed, gpu
tt.func private @signs(%signed: !tt.tensordesc<tensor<8xsi32>>, %unsigned: !tt.tensordesc<tensor<8xui32>>, %i: i32, %x: tensor<8xi32>) {
  tt.descriptor_reduce min, %signed[%i], %x : !tt.tensordesc<tensor<8xsi32>>, tensor<8xi32>
  tt.descriptor_reduce min, %unsigned[%i], %x : !tt.tensordesc<tensor<8xui32>>, tensor<8xi32>
  tt.return
}
