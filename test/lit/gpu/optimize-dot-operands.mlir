// RUN: tt-opt --optimize-dot-operands --allocate-shared-memory %s | FileCheck %s

#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#columns = #ttg.blocked<{sizePerThread = [8, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#mma = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 8]}>
#a = #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>
#b = #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>
!tile = tensor<64x64xf16, #rows>
!bytes = tensor<64x64xi8, #rows>
!a = tensor<64x64xf16, #a>
!b = tensor<64x64xf16, #b>
!c = tensor<64x64xf32, #mma>

// The target has 64 KB.
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:75"} {

// CHECK-LABEL: @writes_before_reads
// CHECK-NEXT: %[[A:.*]] = ttg.local_alloc %arg0
// CHECK-NEXT: %[[B:.*]] = ttg.local_alloc %arg1
// CHECK-NEXT: ttg.local_load %[[A]] {{.*}}opIdx = 0
// CHECK-NEXT: ttg.local_load %[[B]] {{.*}}opIdx = 1
// CHECK-NEXT: tt.dot
tt.func @writes_before_reads(%x: !tile, %y: !tile, %c: !c) -> !c {
  %a = ttg.convert_layout %x : !tile -> !a
  %b = ttg.convert_layout %y : !tile -> !b
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}

// CHECK-LABEL: @narrow_and_transposed
// CHECK-NEXT: %[[BUFFER:.*]] = ttg.local_alloc %arg1 {{.*}} -> !ttg.memdesc<64x64xi8
// CHECK-NEXT: %[[VIEW:.*]] = ttg.memdesc_trans %[[BUFFER]]
// CHECK-NEXT: ttg.local_load %[[VIEW]] {{.*}} -> tensor<64x64xi8, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>>
// CHECK-NEXT: arith.sitofp
// CHECK-NEXT: tt.splat %arg2
// CHECK-NEXT: arith.mulf
// CHECK-NEXT: tt.dot
tt.func @narrow_and_transposed(%a: !a, %y: !bytes, %scale: f16, %c: !c) -> !c {
  %wide = arith.sitofp %y : !bytes to !tile
  %scales = tt.splat %scale : f16 -> !tile
  %scaled = arith.mulf %wide, %scales : !tile
  %turned = tt.trans %scaled {order = array<i32: 1, 0>} : !tile -> tensor<64x64xf16, #columns>
  %b = ttg.convert_layout %turned : tensor<64x64xf16, #columns> -> !b
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}

// CHECK-LABEL: @narrowing_stays
// CHECK-NEXT: arith.truncf
// CHECK-NEXT: ttg.local_alloc {{.*}} -> !ttg.memdesc<64x64xf16
tt.func @narrowing_stays(%x: tensor<64x64xf32, #rows>, %b: !b, %c: !c) -> !c {
  %narrow = arith.truncf %x : tensor<64x64xf32, #rows> to !tile
  %a = ttg.convert_layout %narrow : !tile -> !a
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}

// CHECK-LABEL: @already_in_the_right_threads
// CHECK-NEXT: ttg.convert_layout
// CHECK-NEXT: tt.dot
tt.func @already_in_the_right_threads(%p: tensor<64x64xf16, #mma>, %b: !b, %c: !c) -> !c {
  %a = ttg.convert_layout %p : tensor<64x64xf16, #mma> -> !a
  %d = tt.dot %a, %b, %c : !a * !b -> !c
  tt.return %d : !c
}

// A takes 16 registers and stays in them. B would take 64.
// CHECK-LABEL: @loop_invariant
// CHECK-NEXT: %[[A:.*]] = ttg.local_alloc %arg0
// CHECK-NEXT: ttg.local_load %[[A]]
// CHECK-NEXT: %[[B:.*]] = ttg.local_alloc %arg1
// CHECK-NEXT: scf.for
// CHECK-NEXT: ttg.local_load %[[B]]
// CHECK-NEXT: tt.dot
tt.func @loop_invariant(%x: !tile, %y: !tile, %c: !c, %n: i32) -> !c {
  %loop = scf.for %i = %n to %n step %n iter_args(%sum = %c) -> !c : i32 {
    %a = ttg.convert_layout %x : !tile -> !a
    %b = ttg.convert_layout %y : !tile -> !b
    %d = tt.dot %a, %b, %sum : !a * !b -> !c
    scf.yield %d : !c
  }
  tt.return %loop : !c
}

// CHECK-LABEL: @scale_varies
// CHECK-NEXT: scf.for
tt.func @scale_varies(%x: !bytes, %b: !b, %c: !c, %n: i8) -> !c {
  %loop = scf.for %i = %n to %n step %n iter_args(%sum = %c) -> !c : i8 {
    %shift = tt.splat %i : i8 -> !bytes
    %shifted = arith.shrsi %x, %shift : !bytes
    %wide = arith.sitofp %shifted : !bytes to !tile
    %a = ttg.convert_layout %wide : !tile -> !a
    %d = tt.dot %a, %b, %sum : !a * !b -> !c
    scf.yield %d : !c
  }
  tt.return %loop : !c
}

// Even as bytes the operand has 128 KB, so it crosses in rounds.
// CHECK-LABEL: @does_not_fit
// CHECK-NEXT: tt.trans
// CHECK-NEXT: ttg.convert_layout {{.*}} -> tensor<256x512xi8, #ttg.dot_op
// CHECK-NEXT: arith.sitofp
tt.func @does_not_fit(%x: tensor<512x256xi8, #rows>) -> tensor<256x512xf16, #a> {
  %wide = arith.sitofp %x : tensor<512x256xi8, #rows> to tensor<512x256xf16, #rows>
  %turned = tt.trans %wide {order = array<i32: 1, 0>} : tensor<512x256xf16, #rows> -> tensor<256x512xf16, #columns>
  %a = ttg.convert_layout %turned : tensor<256x512xf16, #columns> -> tensor<256x512xf16, #a>
  tt.return %a : tensor<256x512xf16, #a>
}

}
