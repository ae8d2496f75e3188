// RUN: tt-opt %s --decompose-scaled-dot | FileCheck %s --implicit-check-not=tt.dot_scaled

!sum = tensor<16x16xf32>

// CHECK-LABEL: @microscaled
// CHECK: ttg.fp4_to_fp
// CHECK: tt.dot {{.*}} : tensor<16x64xbf16> * tensor<64x16xbf16> -> tensor<16x16xf32>
tt.func @microscaled(%a: tensor<16x32xi8>, %s: tensor<16x2xi8>, %b: tensor<64x16xf8E5M2>, %c: !sum) -> !sum {
  %d = tt.dot_scaled %a scale %s, %b, %c lhs = e2m1 rhs = e5m2 {fastMath = false} : tensor<16x32xi8>, tensor<16x2xi8> * tensor<64x16xf8E5M2> -> !sum
  tt.return %d : !sum
}

// f16 does not hold every scale.
// CHECK-LABEL: @scaled_against_f16
// CHECK: tt.dot {{.*}} inputPrecision = tf32 : tensor<16x64xf32> * tensor<64x16xf32>
tt.func @scaled_against_f16(%a: tensor<16x32xi8>, %s: tensor<16x2xi8>, %b: tensor<64x16xf16>, %c: !sum) -> !sum {
  %d = tt.dot_scaled %a scale %s, %b, %c lhs = e2m1 rhs = fp16 {fastMath = true} : tensor<16x32xi8>, tensor<16x2xi8> * tensor<64x16xf16> -> !sum
  tt.return %d : !sum
}

// Neither 16-bit type holds the other.
// CHECK-LABEL: @f16_against_bf16
// CHECK: tt.dot {{.*}} inputPrecision = tf32 : tensor<16x64xf32> * tensor<64x16xf32>
tt.func @f16_against_bf16(%a: tensor<16x64xbf16>, %b: tensor<64x16xf16>, %c: !sum) -> !sum {
  %d = tt.dot_scaled %a, %b, %c lhs = bf16 rhs = fp16 {fastMath = true} : tensor<16x64xbf16> * tensor<64x16xf16> -> !sum
  tt.return %d : !sum
}

// CHECK-LABEL: @scaled_by_ones
// CHECK: tt.dot %arg0, {{.*}} : tensor<16x64xf16> * tensor<64x16xf16>
tt.func @scaled_by_ones(%a: tensor<16x64xf16>, %b: tensor<32x16xi8>, %s: tensor<16x4xf8E4M3FN>, %c: !sum) -> !sum {
  %ones = arith.constant dense<1.0> : tensor<16x4xf8E4M3FN>
  %d = tt.dot_scaled %a scale %ones, %b scale %s, %c lhs = fp16 rhs = e2m1 {fastMath = true} : tensor<16x64xf16>, tensor<16x4xf8E4M3FN> * tensor<32x16xi8>, tensor<16x4xf8E4M3FN> -> !sum
  tt.return %d : !sum
}

// CHECK-LABEL: @unscaled
// CHECK-NEXT: tt.dot %arg0, %arg1, %arg3 : tensor<16x64xf8E4M3FN> * tensor<64x16xf8E5M2>
// CHECK: tt.dot {{.*}} : tensor<16x64xf16> * tensor<64x16xf16>
tt.func @unscaled(%a: tensor<16x64xf8E4M3FN>, %b: tensor<64x16xf8E5M2>, %h: tensor<64x16xf16>, %c: !sum) -> !sum {
  %d = tt.dot_scaled %a, %b, %c lhs = e4m3 rhs = e5m2 {fastMath = false} : tensor<16x64xf8E4M3FN> * tensor<64x16xf8E5M2> -> !sum
  %e = tt.dot_scaled %a, %h, %d lhs = e4m3 rhs = fp16 {fastMath = false} : tensor<16x64xf8E4M3FN> * tensor<64x16xf16> -> !sum
  tt.return %e : !sum
}
