// RUN: tt-opt %s --convert-to-gpu --accelerate-matmul --target=sm_75 --remarks --verify-diagnostics -o %t
// RUN: tt-opt %s --convert-to-gpu --accelerate-matmul --target=sm_75 -o %t 2>&1 | FileCheck %s --allow-empty --implicit-check-not="remark: this"

tt.func @remarks(%h: tensor<32x32xf16>, %b: tensor<32x32xbf16>, %e: tensor<32x32xf8E5M2>, %f: tensor<32x32xf32>,
                 %row: tensor<1x4xf16>, %columns: tensor<4x2xf16>, %small: tensor<1x2xf32>) {
  // expected-remark-re @below {{this dot runs on mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32{{$}}}}
  %0 = tt.dot %h, %h, %f : tensor<32x32xf16> * tensor<32x32xf16> -> tensor<32x32xf32>
  // expected-remark @below {{fma.rn.f32: sm_75 has no bf16 tensor cores, as sm_80 has; operands are widened to f32}}
  %1 = tt.dot %b, %b, %f : tensor<32x32xbf16> * tensor<32x32xbf16> -> tensor<32x32xf32>
  // expected-remark @below {{sm_75 has no e5m2 tensor cores, as sm_89 has; operands are widened to f16}}
  %2 = tt.dot %e, %e, %f : tensor<32x32xf8E5M2> * tensor<32x32xf8E5M2> -> tensor<32x32xf32>
  // expected-remark @below {{fma.rn.f32: tensor cores would round its f32 operands}}
  %3 = tt.dot %f, %f, %f : tensor<32x32xf32> * tensor<32x32xf32> -> tensor<32x32xf32>
  // expected-remark @below {{fma.rn.f32: sm_75 has no tf32 tensor cores, as sm_80 has}}
  %4 = tt.dot %f, %f, %f, inputPrecision = tf32x3 : tensor<32x32xf32> * tensor<32x32xf32> -> tensor<32x32xf32>
  // expected-remark @below {{M is padded from 1 to 16; N is padded from 2 to 8; K is padded from 4 to 8}}
  %5 = tt.dot %row, %columns, %small : tensor<1x4xf16> * tensor<4x2xf16> -> tensor<1x2xf32>
  tt.return
}
