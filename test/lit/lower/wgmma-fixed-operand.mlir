// The first dot's left operand stays in registers. Without a use after the loop, ptxas gives them
// to the second dot's, so that every iteration but the first multiplies the wrong numbers.
// RUN: tt-compile %s --target sm_90a | FileCheck %s
// RUN: tt-bisect %s --target sm_90a --grid 1 --arg n=3 | grep "no bad pass"
// CHECK:     wgmma.mma_async{{.*}}}, {[[A:%r[0-9]+]], [[B:%r[0-9]+]], [[C:%r[0-9]+]], [[D:%r[0-9]+]]}
// CHECK:     mbarrier.try_wait
// CHECK:     wgmma.mma_async
// CHECK:     bra
// CHECK-DAG: @never st.shared.b32 [blocks], [[A]];
// CHECK-DAG: @never st.shared.b32 [blocks], [[B]];
// CHECK-DAG: @never st.shared.b32 [blocks], [[C]];
// CHECK-DAG: @never st.shared.b32 [blocks], [[D]];

!bytes = tensor<64x16x!tt.ptr<i8>>
!halves = tensor<16x16x!tt.ptr<f16>>
!sums = tensor<64x16xf32>

tt.func public @two_dots(%q: !tt.ptr<i8> {tt.divisibility = 16 : i32} loc("q"),
                         %k: !tt.ptr<f16> {tt.divisibility = 16 : i32} loc("k"),
                         %v: !tt.ptr<f16> {tt.divisibility = 16 : i32} loc("v"),
                         %out: !tt.ptr<f32> {tt.divisibility = 16 : i32} loc("out"),
                         %n: i32 loc("n")) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %zero = arith.constant dense<0.0> : !sums
  %step = arith.constant dense<256> : tensor<16x16xi32>
  %all = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %rows = tt.reshape %all : tensor<1024xi32> -> tensor<64x16xi32>
  %some = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %tile = tt.reshape %some : tensor<256xi32> -> tensor<16x16xi32>
  %qs = tt.splat %q : !tt.ptr<i8> -> !bytes
  %q_at = tt.addptr %qs, %rows : !bytes, tensor<64x16xi32>
  %narrow = tt.load %q_at : !bytes
  %fixed = arith.sitofp %narrow : tensor<64x16xi8> to tensor<64x16xf16>
  %ks = tt.splat %k : !tt.ptr<f16> -> !halves
  %vs = tt.splat %v : !tt.ptr<f16> -> !halves
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %zero, %at = %tile)
      -> (!sums, tensor<16x16xi32>) : i32 {
    %k_at = tt.addptr %ks, %at : !halves, tensor<16x16xi32>
    %keys = tt.load %k_at : !halves
    %scores = tt.dot %fixed, %keys, %zero : tensor<64x16xf16> * tensor<16x16xf16> -> !sums
    %weights = arith.truncf %scores : !sums to tensor<64x16xf16>
    %v_at = tt.addptr %vs, %at : !halves, tensor<16x16xi32>
    %values = tt.load %v_at : !halves
    %more = tt.dot %weights, %values, %sum : tensor<64x16xf16> * tensor<16x16xf16> -> !sums
    %next = arith.addi %at, %step : tensor<16x16xi32>
    scf.yield %more, %next : !sums, tensor<16x16xi32>
  } {tt.warp_specialize}
  %outs = tt.splat %out : !tt.ptr<f32> -> tensor<64x16x!tt.ptr<f32>>
  %out_at = tt.addptr %outs, %rows : tensor<64x16x!tt.ptr<f32>>, tensor<64x16xi32>
  tt.store %out_at, %r#0 : tensor<64x16x!tt.ptr<f32>>
  tt.return
}
