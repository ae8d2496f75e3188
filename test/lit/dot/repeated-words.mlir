// Eight weights share a word, which the kernel loads once for each of them. The copy takes it once,
// and a weight becomes an f16 without a cvt.
// RUN: tt-compile %s --target=sm_90a --emit ttgir | FileCheck %s
// RUN: tt-compile %s --target=sm_80 | FileCheck %s --check-prefix=PTX --implicit-check-not=cvt.rn.f16
// RUN: tt-bisect %s --target=sm_90a --grid 1 --arg tiles=3 | FileCheck %s --check-prefix=RIGHT
// RUN: tt-bisect %s --target=sm_75 --grid 1 --arg tiles=3 | FileCheck %s --check-prefix=RIGHT

// CHECK: scf.for
// CHECK: ttg.async_copy_global_to_local {{.*}} tensor<8x64x!tt.ptr<i32>
// PTX: {{add|sub}}{{.*}}f16x2
// RIGHT: no bad pass

!i = tensor<64x64xi32>
!words = tensor<64x64x!tt.ptr<i32>>
!inputs = tensor<16x64x!tt.ptr<f16>>
!sum = tensor<16x64xf32>

tt.func public @linear(%w: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %x: !tt.ptr<f16> {tt.divisibility = 16 : i32},
                       %out: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %tiles: i32 loc("tiles")) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %zeros = arith.constant dense<0.0> : !sum
  %c4 = arith.constant dense<4> : !i
  %c8 = arith.constant dense<8> : !i
  %c15 = arith.constant dense<15> : !i
  %c64 = arith.constant dense<64> : !i
  %w_step = arith.constant dense<512> : !i
  %x_step = arith.constant dense<1024> : tensor<16x64xi32>
  %range = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %down = tt.expand_dims %range {axis = 1 : i32} : tensor<64xi32> -> tensor<64x1xi32>
  %across = tt.expand_dims %range {axis = 0 : i32} : tensor<64xi32> -> tensor<1x64xi32>
  %k = tt.broadcast %down : tensor<64x1xi32> -> !i
  %n = tt.broadcast %across : tensor<1x64xi32> -> !i
  %row = arith.divsi %k, %c8 : !i
  %field = arith.remsi %k, %c8 : !i
  %shift = arith.muli %field, %c4 : !i
  %start = arith.muli %row, %c64 : !i
  %w_at = arith.addi %start, %n : !i
  %ws = tt.splat %w : !tt.ptr<i32> -> !words
  %w_first = tt.addptr %ws, %w_at : !words, !i
  %flat = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %x_at = tt.reshape %flat : tensor<1024xi32> -> tensor<16x64xi32>
  %xs = tt.splat %x : !tt.ptr<f16> -> !inputs
  %x_first = tt.addptr %xs, %x_at : !inputs, tensor<16x64xi32>
  %total:3 = scf.for %t = %zero to %tiles step %one iter_args(%sum = %zeros, %wp = %w_first, %xp = %x_first)
      -> (!sum, !words, !inputs) : i32 {
    %packed = tt.load %wp : !words
    %a = tt.load %xp : !inputs
    %low = arith.shrsi %packed, %shift : !i
    %weights = arith.andi %low, %c15 : !i
    %b = arith.sitofp %weights : !i to tensor<64x64xf16>
    %more = tt.dot %a, %b, %sum : tensor<16x64xf16> * tensor<64x64xf16> -> !sum
    %w_next = tt.addptr %wp, %w_step : !words, !i
    %x_next = tt.addptr %xp, %x_step : !inputs, tensor<16x64xi32>
    scf.yield %more, %w_next, %x_next : !sum, !words, !inputs
  }
  %outs = tt.splat %out : !tt.ptr<f32> -> tensor<16x64x!tt.ptr<f32>>
  %at = tt.addptr %outs, %x_at : tensor<16x64x!tt.ptr<f32>>, tensor<16x64xi32>
  tt.store %at, %total#0 : tensor<16x64x!tt.ptr<f32>>
  tt.return
}
