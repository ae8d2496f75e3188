// RUN: tt-opt --split-input-file --convert-to-gpu --coalesce --mlir-print-local-scope %s | FileCheck %s
// Where no dimension is proved contiguous, lanes go along the one whose addresses lie closest.

!i = tensor<64x32xi32>
!p = tensor<64x32x!tt.ptr<f16>>

// Pixels, split into rows of an unknown width, by channels.
// CHECK-LABEL: @pixels
// CHECK: tt.load {{.*}}threadsPerWarp = [32, 1]{{.*}}order = [0, 1]
tt.func @pixels(%base: !tt.ptr<f16>, %start: i32, %width: i32, %row_stride: i32, %channel_stride: i32) {
  %r = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %r1 = tt.expand_dims %r {axis = 1 : i32} : tensor<64xi32> -> tensor<64x1xi32>
  %rows = tt.broadcast %r1 : tensor<64x1xi32> -> !i
  %c = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32>
  %c1 = tt.expand_dims %c {axis = 0 : i32} : tensor<32xi32> -> tensor<1x32xi32>
  %channels = tt.broadcast %c1 : tensor<1x32xi32> -> !i
  %starts = tt.splat %start : i32 -> !i
  %widths = tt.splat %width : i32 -> !i
  %row_strides = tt.splat %row_stride : i32 -> !i
  %channel_strides = tt.splat %channel_stride : i32 -> !i
  %pixels = arith.addi %starts, %rows : !i
  %x = arith.remsi %pixels, %widths : !i
  %y = arith.divsi %pixels, %widths : !i
  %down = arith.muli %y, %row_strides : !i
  %across = arith.muli %channels, %channel_strides : !i
  %place = arith.addi %x, %down : !i
  %offsets = arith.addi %place, %across : !i
  %bases = tt.splat %base : !tt.ptr<f16> -> !p
  %pointers = tt.addptr %bases, %offsets : !p, !i
  %v = tt.load %pointers : !p
  tt.return
}

// -----

!i = tensor<64x32xi32>
!p = tensor<64x32x!tt.ptr<f16>>

// A stride that is a round number is likely the larger, also after a loop has carried it.
// CHECK-LABEL: @two_strides
// CHECK: tt.load {{.*}}threadsPerWarp = [32, 1]{{.*}}order = [0, 1]
tt.func @two_strides(%base: !tt.ptr<f16>, %odd: i32, %round: i32 {tt.divisibility = 16 : i32}) {
  %r = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %r1 = tt.expand_dims %r {axis = 1 : i32} : tensor<64xi32> -> tensor<64x1xi32>
  %rows = tt.broadcast %r1 : tensor<64x1xi32> -> !i
  %c = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32>
  %c1 = tt.expand_dims %c {axis = 0 : i32} : tensor<32xi32> -> tensor<1x32xi32>
  %columns = tt.broadcast %c1 : tensor<1x32xi32> -> !i
  %odds = tt.splat %odd : i32 -> !i
  %rounds = tt.splat %round : i32 -> !i
  %down = arith.muli %rows, %odds : !i
  %across = arith.muli %columns, %rounds : !i
  %offsets = arith.addi %down, %across : !i
  %bases = tt.splat %base : !tt.ptr<f16> -> !p
  %first = tt.addptr %bases, %offsets : !p, !i
  %zero = arith.constant 0 : i32
  %last = scf.for %i = %zero to %round step %odd iter_args(%pointers = %first) -> !p : i32 {
    %v = tt.load %pointers : !p
    %next = tt.addptr %pointers, %rounds : !p, !i
    scf.yield %next : !p
  }
  tt.return
}
