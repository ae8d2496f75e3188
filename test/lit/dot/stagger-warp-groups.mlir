// DEFINE: %{compile} = tt-compile %s --target=sm_90a --num-warps=8 --emit ttgir
// RUN: %{compile} -o %t.ttgir
// RUN: FileCheck %s < %t.ttgir
// RUN: tt-opt %t.ttgir --insert-barriers | FileCheck %s --check-prefix=KEPT
// RUN: %{compile} --num-stages=4 | FileCheck %s --check-prefix=DEEPER

// Not with two stages, with one warp group, or without wgmma.
// RUN: %{compile} --num-stages=2 | not grep staggered
// RUN: %{compile} --num-warps=4 | not grep staggered
// RUN: %{compile} --target=sm_80 | not grep staggered
// Nor where the softmax is the longer phase: here, with half the dots' depth.
// RUN: sed 's/x64x/x32x/g; s/<64x/<32x/g; s/4096/1024/g; s/8192/4096/g' %s > %t.shallow.mlir
// RUN: tt-compile %t.shallow.mlir --target=sm_90a --num-warps=8 --emit ttgir -o %t.shallow.ttgir
// RUN: not grep staggered %t.shallow.ttgir

// DEFINE: %{answers} = tt-bisect %s --target=sm_90a --num-warps=8 --grid 1
// RUN: %{answers} --arg tiles=0 | FileCheck %s --check-prefix=RIGHT
// RUN: %{answers} --arg tiles=1 | FileCheck %s --check-prefix=RIGHT
// RUN: %{answers} --arg tiles=7 | FileCheck %s --check-prefix=RIGHT
// RUN: %{answers} --arg tiles=9 --num-stages=5 | FileCheck %s --check-prefix=RIGHT

// A third tile is read under the first dot.
// RUN: sed '/two tiles$/d; s|// third ||' %s > %t.third.mlir
// RUN: tt-compile %t.third.mlir --target=sm_90a --num-warps=8 --emit ttgir | tt-opt --insert-barriers | FileCheck %s --check-prefix=THIRD
// RUN: tt-bisect %t.third.mlir --target=sm_90a --num-warps=8 --grid 1 --arg tiles=5 | FileCheck %s --check-prefix=RIGHT

// A loop whose barriers do not bear it is not staggered, whatever it says.
// RUN: awk '!(/gpu.barrier/ && ++seen == 2)' %t.ttgir > %t.unsafe.ttgir
// RUN: tt-opt %t.unsafe.ttgir --insert-barriers | not grep staggered

// CHECK-COUNT-4: ttg.async_commit_group
// CHECK: ttg.async_wait {num = 3 : i32}
// CHECK-NEXT: scf.for
// CHECK-NOT: ttg.async
// CHECK: ttng.warp_group_dot
// CHECK-NEXT: ttg.async_wait {num = 1 : i32}
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: ttg.async_copy_global_to_local
// CHECK-NEXT: ttg.async_commit_group
// CHECK-NEXT: ttng.warp_group_dot_wait
// CHECK: math.exp2
// CHECK: gpu.barrier
// CHECK-NEXT: ttg.async_copy_global_to_local
// CHECK-NEXT: ttg.async_commit_group
// CHECK: ttng.warp_group_dot
// CHECK: } {ttg.staggered}

// KEPT: scf.for
// KEPT-COUNT-2: gpu.barrier
// KEPT-NOT: gpu.barrier
// KEPT: } {ttg.staggered}

// THIRD: ttng.warp_group_dot
// THIRD-NEXT: ttg.async_copy_global_to_local
// THIRD: ttg.local_load
// THIRD-NEXT: ttg.async_wait
// THIRD: } {ttg.staggered}

// DEEPER-COUNT-6: ttg.async_commit_group
// DEEPER: ttg.async_wait {num = 5 : i32}
// DEEPER: ttg.async_wait {num = 3 : i32}

// RIGHT: no bad pass

!offsets = tensor<128x64xi32>
!rows = tensor<128x64x!tt.ptr<f16>>
!square = tensor<64x64x!tt.ptr<f16>>
!sum = tensor<128x64xf32>

tt.func public @attend(%q: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %k: !tt.ptr<f16> {tt.divisibility = 16 : i32},
                       %out: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %tiles: i32 loc("tiles")) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %zeros = arith.constant dense<0.0> : !sum
  %scale = arith.constant dense<0.125> : !sum
  %tile_size = arith.constant dense<8192> : !offsets
  %step = arith.constant dense<4096> : tensor<64x64xi32>
  %long = tt.make_range {start = 0 : i32, end = 8192 : i32} : tensor<8192xi32>
  %mine = tt.reshape %long : tensor<8192xi32> -> !offsets
  %short = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32>
  %within = tt.reshape %short : tensor<4096xi32> -> tensor<64x64xi32>
  %qs = tt.splat %q : !tt.ptr<f16> -> !rows
  %qp = tt.addptr %qs, %mine : !rows, !offsets
  %queries = tt.load %qp : !rows
  %ks = tt.splat %k : !tt.ptr<f16> -> !square
  %first = tt.addptr %ks, %within : !square, tensor<64x64xi32>
  %total:2 = scf.for %i = %zero to %tiles step %one iter_args(%sum = %zeros, %kp = %first) -> (!sum, !square) : i32 {
    %keys = tt.load %kp : !square
    %next = tt.addptr %kp, %step : !square, tensor<64x64xi32>
    %values = tt.load %next : !square
    %raw = tt.dot %queries, %keys, %zeros : tensor<128x64xf16> * tensor<64x64xf16> -> !sum
    // third %moved = tt.splat %i : i32 -> !offsets
    // third %far = arith.muli %moved, %tile_size : !offsets
    // third %factors_at = tt.addptr %qp, %far : !rows, !offsets
    // third %narrow = tt.load %factors_at : !rows
    // third %factors = arith.extf %narrow : tensor<128x64xf16> to !sum
    // third %scores = arith.mulf %raw, %factors : !sum
    %scores = arith.mulf %raw, %scale : !sum // two tiles
    %top = "tt.reduce"(%scores) <{axis = 1 : i32}> ({
    ^bb0(%x: f32, %y: f32):
      %larger = arith.maxnumf %x, %y : f32
      tt.reduce.return %larger : f32
    }) : (!sum) -> tensor<128xf32>
    %column = tt.expand_dims %top {axis = 1 : i32} : tensor<128xf32> -> tensor<128x1xf32>
    %tops = tt.broadcast %column : tensor<128x1xf32> -> !sum
    %below = arith.subf %scores, %tops : !sum
    %weights = math.exp2 %below : !sum
    %halves = arith.truncf %weights : !sum to tensor<128x64xf16>
    %more = tt.dot %halves, %values, %sum : tensor<128x64xf16> * tensor<64x64xf16> -> !sum
    scf.yield %more, %next : !sum, !square
  }
  %outs = tt.splat %out : !tt.ptr<f32> -> tensor<128x64x!tt.ptr<f32>>
  %op = tt.addptr %outs, %mine : tensor<128x64x!tt.ptr<f32>>, !offsets
  tt.store %op, %total#0 : tensor<128x64x!tt.ptr<f32>>
  tt.return
}
