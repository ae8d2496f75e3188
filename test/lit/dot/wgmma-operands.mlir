// RUN: tt-opt %s --target=sm_90a --convert-to-gpu --accelerate-matmul | FileCheck %s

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
