// RUN: tt-opt %s --split-input-file --convert-to-gpu --accelerate-matmul --canonicalize --target=sm_80 | FileCheck %s --check-prefixes=CHECK,SM80
// RUN: tt-opt %s --split-input-file --convert-to-gpu --accelerate-matmul --canonicalize --target=sm_89 | FileCheck %s --check-prefixes=CHECK,SM89
// RUN: tt-opt %s --split-input-file --convert-to-gpu --accelerate-matmul --canonicalize --target=sm_70 | FileCheck %s --check-prefixes=CHECK,SM70
// RUN: tt-opt %s --split-input-file --convert-to-gpu --accelerate-matmul --target=sm_61 | FileCheck %s --check-prefix=NO-MMA
// RUN: tt-opt %s --split-input-file --accelerate-matmul | FileCheck %s --check-prefix=NO-MMA
// A second run changes nothing.
// RUN: tt-opt %s --split-input-file --convert-to-gpu --accelerate-matmul > %t.once
// RUN: tt-opt %s --split-input-file --convert-to-gpu --accelerate-matmul --accelerate-matmul | diff - %t.once

// NO-MMA-NOT: nvidia_mma

// SM80: #mma = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2], instrShape = [16, 8]}>
// SM70: #mma = #ttg.nvidia_mma<{versionMajor = 1, versionMinor = 0, warpsPerCTA = [2, 2], instrShape = [16, 16]}>
// CHECK-LABEL: @warps_get_square_tiles
// SM80: tt.dot {{.*}} tensor<64x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>> * tensor<32x64xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>> -> tensor<64x64xf32, #mma>
// SM70: tt.dot {{.*}} kWidth = 4}>> -> tensor<64x64xf32, #mma>
tt.func @warps_get_square_tiles(%a: tensor<64x32xf16>, %b: tensor<32x64xf16>, %c: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %d = tt.dot %a, %b, %c : tensor<64x32xf16> * tensor<32x64xf16> -> tensor<64x64xf32>
  tt.return %d : tensor<64x64xf32>
}

// -----

// CHECK: warpsPerCTA = [4, 1], instrShape
// CHECK-LABEL: @chained_dots_keep_whole_rows
tt.func @chained_dots_keep_whole_rows(%a: tensor<64x64xf16>, %c: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %s = tt.dot %a, %a, %c : tensor<64x64xf16> * tensor<64x64xf16> -> tensor<64x64xf32>
  %p = arith.truncf %s : tensor<64x64xf32> to tensor<64x64xf16>
  %d = tt.dot %p, %a, %c : tensor<64x64xf16> * tensor<64x64xf16> -> tensor<64x64xf32>
  tt.return %d : tensor<64x64xf32>
}

// -----

// SM80: warpsPerCTA = [4, 1, 1], instrShape = [1, 16, 8]
// CHECK-LABEL: @batch_is_split_first
tt.func @batch_is_split_first(%a: tensor<4x32x32xf16>, %c: tensor<4x32x32xf32>) -> tensor<4x32x32xf32> {
  %d = tt.dot %a, %a, %c : tensor<4x32x32xf16> * tensor<4x32x32xf16> -> tensor<4x32x32xf32>
  tt.return %d : tensor<4x32x32xf32>
}

// -----

// CHECK-LABEL: @fp8_is_widened_before_sm_89
// SM80: tt.fp_to_fp {{.*}} -> tensor<32x32xf16
// SM80: tt.dot {{.*}}xf16, {{.*}} kWidth = 2
// SM70: tt.dot {{.*}}xf16, {{.*}} #mma>
// SM89-NOT: tt.fp_to_fp
// SM89: tt.dot {{.*}}xf8E4M3FN, {{.*}} kWidth = 4
tt.func @fp8_is_widened_before_sm_89(%a: tensor<32x32xf8E4M3FN>, %c: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %d = tt.dot %a, %a, %c : tensor<32x32xf8E4M3FN> * tensor<32x32xf8E4M3FN> -> tensor<32x32xf32>
  tt.return %d : tensor<32x32xf32>
}

// -----

// CHECK-LABEL: @bf16_is_never_narrowed
// SM70-NOT: xf16
// SM70: tt.dot {{.*}}xf32, {{.*}} -> tensor<32x32xf32, #blocked{{[0-9]*}}>
tt.func @bf16_is_never_narrowed(%a: tensor<32x32xbf16>, %c: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %d = tt.dot %a, %a, %c : tensor<32x32xbf16> * tensor<32x32xbf16> -> tensor<32x32xf32>
  tt.return %d : tensor<32x32xf32>
}

// -----

// CHECK-LABEL: @ieee_stays_on_multiply_add
// CHECK: tt.dot {{.*}} -> tensor<64x64xf32, #blocked{{[0-9]*}}>
tt.func @ieee_stays_on_multiply_add(%a: tensor<64x64xf32>) -> tensor<64x64xf32> {
  %d = tt.dot %a, %a, %a : tensor<64x64xf32> * tensor<64x64xf32> -> tensor<64x64xf32>
  tt.return %d : tensor<64x64xf32>
}

// -----

// CHECK-LABEL: @tf32x3_is_three_dots
// SM80-COUNT-3: tt.dot {{.*}} inputPrecision = tf32 : {{.*}} #mma>
// SM89-COUNT-3: tt.dot
// SM70: tt.dot {{.*}} inputPrecision = tf32x3
// CHECK-NOT: tt.dot
tt.func @tf32x3_is_three_dots(%a: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %d = tt.dot %a, %a, %a, inputPrecision = tf32x3 : tensor<32x32xf32> * tensor<32x32xf32> -> tensor<32x32xf32>
  tt.return %d : tensor<32x32xf32>
}
