// RUN: tt-compile %s --target sm_120a | FileCheck %s --check-prefix=NATIVE --implicit-check-not=shfl
// RUN: tt-compile %s --target sm_80 | FileCheck %s --check-prefix=DECODED --implicit-check-not=shfl
// Without --accelerate-matmul the dot never gets its layouts, and is decomposed at the end.
// RUN: tt-compile %s --target sm_120a --disable-pass accelerate-matmul | FileCheck %s --check-prefix=PLAIN
// RUN: tt-bisect %s --target sm_120a --grid 1 | grep "no bad pass"

// NATIVE: ldmatrix
// NATIVE-COUNT-4: mma.sync.aligned.m16n8k64.row.col.kind::mxf4nvf4.block_scale.scale_vec::2X
// DECODED: ldmatrix
// DECODED-COUNT-16: mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
// PLAIN-NOT: mma.sync
// PLAIN: fma.rn.f32

!bytes = tensor<32x64x!tt.ptr<i8>>
!sums = tensor<32x32x!tt.ptr<f32>>

tt.func public @mxfp4(%p: !tt.ptr<i8> {tt.divisibility = 16 : i32}, %out: !tt.ptr<f32> {tt.divisibility = 16 : i32}) {
  %i = tt.make_range {start = 0 : i32, end = 2048 : i32} : tensor<2048xi32>
  %at = tt.reshape %i : tensor<2048xi32> -> tensor<32x64xi32>
  %base = tt.splat %p : !tt.ptr<i8> -> !bytes
  %from = tt.addptr %base, %at : !bytes, tensor<32x64xi32>
  %a = tt.load %from : !bytes
  %b = tt.trans %a {order = array<i32: 1, 0>} : tensor<32x64xi8> -> tensor<64x32xi8>
  %j = tt.make_range {start = 64 : i32, end = 192 : i32} : tensor<128xi32>
  %exponents = arith.trunci %j : tensor<128xi32> to tensor<128xi8>
  %near_one = arith.constant dense<124> : tensor<128xi8>
  %ored = arith.ori %exponents, %near_one : tensor<128xi8>
  %below = arith.constant dense<127> : tensor<128xi8>
  %anded = arith.andi %ored, %below : tensor<128xi8>
  %s = tt.reshape %anded : tensor<128xi8> -> tensor<32x4xi8>
  %zero = arith.constant dense<0.0> : tensor<32x32xf32>
  %d = tt.dot_scaled %a scale %s, %b scale %s, %zero lhs = e2m1 rhs = e2m1 {fastMath = false}
      : tensor<32x64xi8>, tensor<32x4xi8> * tensor<64x32xi8>, tensor<32x4xi8> -> tensor<32x32xf32>
  %k = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %places = tt.reshape %k : tensor<1024xi32> -> tensor<32x32xi32>
  %results = tt.splat %out : !tt.ptr<f32> -> !sums
  %to = tt.addptr %results, %places : !sums, tensor<32x32xi32>
  tt.store %to, %d : !sums
  tt.return
}
