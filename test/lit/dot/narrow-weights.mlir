// The widened operand goes through registers, so the product is computed transposed. The loop
// carries it that way.
// RUN: tt-compile %s --target=sm_90a --emit ttgir | FileCheck %s --check-prefixes=CHECK,WGMMA
// RUN: tt-compile %s --target=sm_80 --emit ttgir | FileCheck %s --check-prefixes=CHECK,SYNC
// RUN: tt-bisect %s --target=sm_90a --grid 1 --arg tiles=5 | FileCheck %s --check-prefix=RIGHT
// RUN: tt-bisect %s --target=sm_80 --grid 1 --arg tiles=5 | FileCheck %s --check-prefix=RIGHT

// CHECK: scf.for
// WGMMA-NOT: tt.trans
// WGMMA: arith.sitofp {{.*}} tensor<64x64xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
// WGMMA-NOT: tt.trans
// On mma.sync both operands keep the order in which ldmatrix gives bytes.
// SYNC: arith.sitofp {{.*}} tensor<64x64xi8, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 4}>>
// CHECK: scf.yield
// RIGHT: no bad pass

!offsets = tensor<64x64xi32>
!halves = tensor<64x64xbf16>
!sum = tensor<64x64xf32>
!inputs = tensor<64x64x!tt.ptr<bf16>>
!weights = tensor<64x64x!tt.ptr<i8>>
!outputs = tensor<64x64x!tt.ptr<f32>>

tt.func public @linear(%x: !tt.ptr<bf16> {tt.divisibility = 16 : i32}, %w: !tt.ptr<i8> {tt.divisibility = 16 : i32},
                       %out: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %tiles: i32 loc("tiles")) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %zeros = arith.constant dense<0.0> : !sum
  %step = arith.constant dense<4096> : !offsets
  %range = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32>
  %within = tt.reshape %range : tensor<4096xi32> -> !offsets
  %xs = tt.splat %x : !tt.ptr<bf16> -> !inputs
  %ws = tt.splat %w : !tt.ptr<i8> -> !weights
  %total:2 = scf.for %i = %zero to %tiles step %one iter_args(%sum = %zeros, %at = %within) -> (!sum, !offsets) : i32 {
    %xp = tt.addptr %xs, %at : !inputs, !offsets
    %wp = tt.addptr %ws, %at : !weights, !offsets
    %a = tt.load %xp : !inputs
    %bytes = tt.load %wp : !weights
    %wide = arith.sitofp %bytes : tensor<64x64xi8> to !halves
    %b = tt.trans %wide {order = array<i32: 1, 0>} : !halves -> !halves
    %more = tt.dot %a, %b, %sum : !halves * !halves -> !sum
    %next = arith.addi %at, %step : !offsets
    scf.yield %more, %next : !sum, !offsets
  }
  %outs = tt.splat %out : !tt.ptr<f32> -> !outputs
  %op = tt.addptr %outs, %within : !outputs, !offsets
  tt.store %op, %total#0 : !outputs
  tt.return
}
