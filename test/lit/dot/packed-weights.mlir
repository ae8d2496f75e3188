// Two weights share a byte, and each row has a scale. The bytes cross shared memory, and are
// unpacked and scaled by the threads that multiply them.
// RUN: tt-compile %s --target=sm_90a --emit ttgir | FileCheck %s
// RUN: tt-compile %s --target=sm_80 --emit ttgir | FileCheck %s
// RUN: tt-bisect %s --target=sm_90a --grid 1 --arg tiles=3 | FileCheck %s --check-prefix=RIGHT
// RUN: tt-bisect %s --target=sm_75 --grid 1 --arg tiles=3 | FileCheck %s --check-prefix=RIGHT

// CHECK: scf.for
// CHECK-NOT: ttg.local_alloc
// CHECK: ttg.local_load {{.*}} -> tensor<128x32xi8
// CHECK-NOT: ttg.local_alloc
// CHECK: arith.mulf {{.*}} tensor<128x64xf16, #ttg.dot_op<{opIdx = 0
// CHECK-NOT: ttg.local_alloc
// CHECK: scf.yield
// RIGHT: no bad pass

!packed = tensor<128x32xi8>
!weights = tensor<128x64xf16>
!inputs = tensor<64x32xf16>
!sum = tensor<128x32xf32>

tt.func public @linear(%w: !tt.ptr<i8> {tt.divisibility = 16 : i32}, %s: !tt.ptr<f16> {tt.divisibility = 16 : i32},
                       %x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !tt.ptr<f32> {tt.divisibility = 16 : i32},
                       %tiles: i32 loc("tiles")) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %zeros = arith.constant dense<0.0> : !sum
  %four = arith.constant dense<4> : !packed
  %fifteen = arith.constant dense<15> : !packed
  %w_step = arith.constant dense<4096> : tensor<128x32xi32>
  %x_step = arith.constant dense<2048> : tensor<64x32xi32>
  %w_range = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32>
  %w_first = tt.reshape %w_range : tensor<4096xi32> -> tensor<128x32xi32>
  %x_range = tt.make_range {start = 0 : i32, end = 2048 : i32} : tensor<2048xi32>
  %x_first = tt.reshape %x_range : tensor<2048xi32> -> tensor<64x32xi32>
  %rows = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32>
  %ws = tt.splat %w : !tt.ptr<i8> -> tensor<128x32x!tt.ptr<i8>>
  %xs = tt.splat %x : !tt.ptr<f16> -> tensor<64x32x!tt.ptr<f16>>
  %ss = tt.splat %s : !tt.ptr<f16> -> tensor<128x!tt.ptr<f16>>
  %sp = tt.addptr %ss, %rows : tensor<128x!tt.ptr<f16>>, tensor<128xi32>
  %scale = tt.load %sp : tensor<128x!tt.ptr<f16>>
  %column = tt.expand_dims %scale {axis = 1 : i32} : tensor<128xf16> -> tensor<128x1xf16>
  %scales = tt.broadcast %column : tensor<128x1xf16> -> !weights
  %total:3 = scf.for %i = %zero to %tiles step %one iter_args(%sum = %zeros, %w_at = %w_first, %x_at = %x_first)
      -> (!sum, tensor<128x32xi32>, tensor<64x32xi32>) : i32 {
    %wp = tt.addptr %ws, %w_at : tensor<128x32x!tt.ptr<i8>>, tensor<128x32xi32>
    %xp = tt.addptr %xs, %x_at : tensor<64x32x!tt.ptr<f16>>, tensor<64x32xi32>
    %bytes = tt.load %wp : tensor<128x32x!tt.ptr<i8>>
    %b = tt.load %xp : tensor<64x32x!tt.ptr<f16>>
    %low = arith.andi %bytes, %fifteen : !packed
    %high = arith.shrui %bytes, %four : !packed
    %pairs = tt.join %low, %high : !packed -> tensor<128x32x2xi8>
    %flat = tt.reshape %pairs : tensor<128x32x2xi8> -> tensor<128x64xi8>
    %wide = arith.uitofp %flat : tensor<128x64xi8> to !weights
    %a = arith.mulf %wide, %scales : !weights
    %more = tt.dot %a, %b, %sum : !weights * !inputs -> !sum
    %w_next = arith.addi %w_at, %w_step : tensor<128x32xi32>
    %x_next = arith.addi %x_at, %x_step : tensor<64x32xi32>
    scf.yield %more, %w_next, %x_next : !sum, tensor<128x32xi32>, tensor<64x32xi32>
  }
  %outs = tt.splat %out : !tt.ptr<f32> -> tensor<128x32x!tt.ptr<f32>>
  %op = tt.addptr %outs, %w_first : tensor<128x32x!tt.ptr<f32>>, tensor<128x32xi32>
  tt.store %op, %total#0 : tensor<128x32x!tt.ptr<f32>>
  tt.return
}
