// RUN: tt-opt %s --target=sm_90a --convert-to-gpu --accelerate-matmul | FileCheck %s
// RUN: tt-opt %s --target=sm_90a --convert-to-gpu --accelerate-matmul=remarks=true 2>&1 >%t | FileCheck %s --check-prefix=REMARK

!bytes = tensor<64x64xf8E5M2>
!tile = tensor<64x64xf32>

// CHECK-LABEL: @one_buffer_for_two_dots
// CHECK: ttg.local_alloc
// CHECK-NOT: ttg.local_alloc
// CHECK: tt.return
tt.func @one_buffer_for_two_dots(%a: !tile, %b: !tile, %c: !tile) -> (!tile, !tile) {
  %first = tt.dot %a, %b, %c, inputPrecision = tf32 : !tile * !tile -> !tile
  %second = tt.dot %c, %b, %a, inputPrecision = tf32 : !tile * !tile -> !tile
  tt.return %first, %second : !tile, !tile
}

// B's two parts each get a buffer. A is split in the registers that the dots read.
// CHECK-LABEL: @tf32x3
// CHECK: arith.subf {{.*}} #ttg.dot_op<{opIdx = 0
// CHECK-COUNT-2: ttg.local_alloc
// CHECK-NOT: ttg.local_alloc
// CHECK: tt.return
tt.func @tf32x3(%a: !tile, %b: !tile, %c: !tile) -> !tile {
  %d = tt.dot %a, %b, %c, inputPrecision = tf32x3 : !tile * !tile -> !tile
  tt.return %d : !tile
}

// CHECK-LABEL: @precise_fp8_sums
// CHECK: tt.dot {{.*}} : tensor<64x64xf16,
// CHECK: tt.dot {{.*}} : tensor<64x64xf8E5M2,
// REMARK: remark: {{.*}}f16.f16: the fp8 instruction sums 32 products with fewer bits than f32
tt.func @precise_fp8_sums(%a: !bytes, %b: !bytes, %c: !tile) -> (!tile, !tile) {
  %precise = tt.dot %a, %b, %c : !bytes * !bytes -> !tile
  %fast = tt.dot %a, %b, %c {maxNumImpreciseAcc = 32 : i32} : !bytes * !bytes -> !tile
  tt.return %precise, %fast : !tile, !tile
}
