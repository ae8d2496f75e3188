// With TMA each slot has its own mbarrier, so two stages are enough to stagger a loop.
// DEFINE: %{options} = %s --target=sm_90a --num-warps=8 --num-stages=2
// RUN: tt-compile %{options} --emit ttgir | tt-opt --insert-barriers | FileCheck %s
// RUN: tt-bisect %{options} --grid 1 --arg length=160 | FileCheck %s --check-prefix=RIGHT

// CHECK: scf.for
// CHECK: ttng.barrier_expect
// CHECK: ttng.wait_barrier
// CHECK: ttng.warp_group_dot
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: ttng.async_tma_copy_global_to_local
// CHECK: gpu.barrier
// CHECK-NOT: ttng.async_tma_copy_global_to_local
// CHECK: ttng.warp_group_dot
// CHECK-NEXT: ttng.async_tma_copy_global_to_local
// CHECK: } {ttg.staggered}
// RIGHT: no bad pass

!base = !tt.ptr<f16>
!rows = tensor<128x32xf16>
!square = tensor<32x32xf16>
!sum = tensor<128x32xf32>

tt.func public @attend(%q: !base {tt.divisibility = 16 : i32}, %k: !base {tt.divisibility = 16 : i32},
                       %v: !base {tt.divisibility = 16 : i32}, %out: !base {tt.divisibility = 16 : i32},
                       %length: i32 loc("length")) {
  %zero = arith.constant 0 : i32
  %width = arith.constant 32 : i32
  %stride = arith.constant 32 : i64
  %one = arith.constant 1 : i64
  %zeros = arith.constant dense<0.0> : !sum
  %qs = tt.make_tensor_descriptor %q, [%length, %width], [%stride, %one] : <f16>, <!rows>
  %ks = tt.make_tensor_descriptor %k, [%length, %width], [%stride, %one] : <f16>, <!square>
  %vs = tt.make_tensor_descriptor %v, [%length, %width], [%stride, %one] : <f16>, <!square>
  %outs = tt.make_tensor_descriptor %out, [%length, %width], [%stride, %one] : <f16>, <!rows>
  %queries = tt.descriptor_load %qs[%zero, %zero] : !tt.tensordesc<!rows> -> !rows
  %total = scf.for %row = %zero to %length step %width iter_args(%sum = %zeros) -> !sum : i32 {
    %keys = tt.descriptor_load %ks[%row, %zero] : !tt.tensordesc<!square> -> !square
    %scores = tt.dot %queries, %keys, %zeros : !rows * !square -> !sum
    %weights = arith.truncf %scores : !sum to !rows
    %values = tt.descriptor_load %vs[%row, %zero] : !tt.tensordesc<!square> -> !square
    %more = tt.dot %weights, %values, %sum : !rows * !square -> !sum
    scf.yield %more : !sum
  }
  %result = arith.truncf %total : !sum to !rows
  tt.descriptor_store %outs[%zero, %zero], %result : !tt.tensordesc<!rows>, !rows
  tt.return
}
