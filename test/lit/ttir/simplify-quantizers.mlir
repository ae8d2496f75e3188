// RUN: tt-opt %s --target=sm_90a --simplify-quantizers | FileCheck %s
// RUN: tt-opt %s --target=sm_75 --simplify-quantizers | FileCheck %s --check-prefix=TURING

// CHECK-LABEL: @largest_magnitude
// CHECK: math.absf {{.*}} tensor<256xbf16>
// CHECK: arith.maxnumf {{.*}} : bf16
// CHECK: arith.extf {{.*}} : bf16 to f32
// TURING: arith.maxnumf {{.*}} : f32
tt.func @largest_magnitude(%x: tensor<256xbf16>) -> f32 {
  %wide = arith.extf %x : tensor<256xbf16> to tensor<256xf32>
  %sizes = math.absf %wide : tensor<256xf32>
  %top = "tt.reduce"(%sizes) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %larger = arith.maxnumf %a, %b : f32
    tt.reduce.return %larger : f32
  }) : (tensor<256xf32>) -> f32
  tt.return %top : f32
}

// CHECK-LABEL: @of_arguments
// CHECK: arith.maxnumf {{.*}} : f32
// CHECK: tt.fp_to_fp %arg0
tt.func @of_arguments(%x: tensor<256xf32>, %y: tensor<256xf32>) -> (f32, tensor<256xf8E5M2>) {
  %top = "tt.reduce"(%y) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %larger = arith.maxnumf %a, %b : f32
    tt.reduce.return %larger : f32
  }) : (tensor<256xf32>) -> f32
  %codes = tt.fp_to_fp %x, rounding = rtne : tensor<256xf32> -> tensor<256xf8E5M2>
  tt.return %top, %codes : f32, tensor<256xf8E5M2>
}

// The lower bound is what a NaN becomes. e5m2 goes further than 448.
// CHECK-LABEL: @clamps
// CHECK: %[[BOUNDED:.*]] = arith.maxnumf %arg0
// CHECK: tt.fp_to_fp %[[BOUNDED]]
// CHECK-NEXT: tt.fp_to_fp %arg0
// CHECK-NEXT: tt.clampf
tt.func @clamps(%x: f32) -> (f8E4M3FN, f8E4M3FN, f8E5M2) {
  %low = arith.constant -448.0 : f32
  %high = arith.constant 448.0 : f32
  %0 = tt.clampf %x, %low, %high, propagateNan = none : f32
  %a = tt.fp_to_fp %0, rounding = rtne : f32 -> f8E4M3FN
  %1 = tt.clampf %x, %low, %high, propagateNan = all : f32
  %b = tt.fp_to_fp %1, rounding = rtne : f32 -> f8E4M3FN
  %2 = tt.clampf %x, %low, %high, propagateNan = all : f32
  %c = tt.fp_to_fp %2, rounding = rtne : f32 -> f8E5M2
  tt.return %a, %b, %c : f8E4M3FN, f8E4M3FN, f8E5M2
}
