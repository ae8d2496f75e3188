// RUN: tt-opt --reorder-instructions %s | FileCheck %s

#line = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#wide = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2], instrShape = [16, 8]}>
!left = tensor<32x32xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
!right = tensor<32x32xf16, #ttg.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>>
!sum = tensor<32x32xf32, #mma>
!ints = tensor<512xi32, #line>
!wide = tensor<512xi32, #wide>
!pointers = tensor<512x!tt.ptr<i32>, #line>
!buffer = !ttg.memdesc<512xi32, #shared, #ttg.shared_memory, mutable>

module attributes {"ttg.num-warps" = 4 : i32} {

// What the loop uses stays before it; the rest follows it, in order, into the branch.
// CHECK-LABEL: @addresses
// CHECK-NEXT: tt.make_range
// CHECK-NEXT: scf.for
// CHECK: scf.if
// CHECK-NEXT: tt.splat
// CHECK-NEXT: tt.addptr
// CHECK-NEXT: tt.store
tt.func @addresses(%base: !tt.ptr<i32>, %x: !ints, %n: i32, %flag: i1) {
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : !ints
  %bases = tt.splat %base : !tt.ptr<i32> -> !pointers
  %pointers = tt.addptr %bases, %range : !pointers, !ints
  %last = scf.for %i = %n to %n step %n iter_args(%sum = %x) -> !ints : i32 {
    %next = arith.addi %sum, %range : !ints
    scf.yield %next : !ints
  }
  scf.if %flag {
    tt.store %pointers, %last : !pointers
  }
  tt.return
}

// CHECK-LABEL: @only_what_grows
// CHECK-NEXT: arith.trunci
// CHECK-NEXT: arith.muli
// CHECK-NEXT: tt.store
// CHECK-NEXT: arith.extsi
// CHECK-NEXT: ttg.convert_layout
// CHECK-NEXT: tt.call
tt.func private @use(%a: tensor<512xi64, #line>, %b: !wide, %c: tensor<512xi8, #line>, %d: !ints)
tt.func @only_what_grows(%x: !ints, %y: !ints, %pointers: !pointers) {
  %0 = arith.extsi %x : !ints to tensor<512xi64, #line>
  %1 = ttg.convert_layout %x : !ints -> !wide
  %2 = arith.trunci %x : !ints to tensor<512xi8, #line>
  %3 = arith.muli %x, %y : !ints
  tt.store %pointers, %y : !pointers
  tt.call @use(%0, %1, %2, %3) : (tensor<512xi64, #line>, !wide, tensor<512xi8, #line>, !ints) -> ()
  tt.return
}

// CHECK-LABEL: @stops_at_a_write
// CHECK-NEXT: tt.load
// CHECK-NEXT: ttg.local_load
// CHECK-NEXT: ttg.local_store
tt.func @stops_at_a_write(%buffer: !buffer, %pointers: !pointers) {
  %old = ttg.local_load %buffer : !buffer -> !ints
  %new = tt.load %pointers : !pointers
  ttg.local_store %new, %buffer : !ints -> !buffer
  tt.store %pointers, %old : !pointers
  tt.return
}

// CHECK-LABEL: @stops_inside_a_branch
// CHECK: } else {
// CHECK-NEXT: ttg.local_load
// CHECK-NEXT: ttg.local_dealloc
tt.func @stops_inside_a_branch(%pointers: !pointers, %x: !ints, %flag: i1) {
  %buffer = ttg.local_alloc %x : (!ints) -> !buffer
  %old = ttg.local_load %buffer : !buffer -> !ints
  scf.if %flag {
  } else {
    ttg.local_dealloc %buffer : !buffer
    tt.store %pointers, %old : !pointers
  }
  tt.return
}

// CHECK-LABEL: @prefetch_stays
// CHECK-NEXT: scf.for
// CHECK-NEXT: ttg.local_load
// CHECK-NEXT: tt.store
tt.func @prefetch_stays(%buffer: !buffer, %pointers: !pointers, %x: !ints, %n: i32) {
  %last = scf.for %i = %n to %n step %n iter_args(%now = %x) -> !ints : i32 {
    %next = ttg.local_load %buffer : !buffer -> !ints
    tt.store %pointers, %now : !pointers
    scf.yield %next : !ints
  }
  tt.return
}

// CHECK-LABEL: @bias_is_loaded_before_the_loop
// CHECK-NEXT: %[[AT:.*]] = tt.addptr
// CHECK-NEXT: tt.load %[[AT]]
// CHECK-NEXT: scf.for
// CHECK: tt.store
// CHECK-NEXT: tt.load
tt.func @bias_is_loaded_before_the_loop(%a: !left, %b: !right, %c: !sum, %p: !pointers, %x: !ints, %n: i32) -> (!sum, !ints) {
  %total = scf.for %i = %n to %n step %n iter_args(%sum = %c) -> !sum : i32 {
    %next = tt.dot %a, %b, %sum : !left * !right -> !sum
    scf.yield %next : !sum
  }
  %at = tt.addptr %p, %x : !pointers, !ints
  %bias = tt.load %at : !pointers
  tt.store %p, %bias : !pointers
  %after_the_store = tt.load %at : !pointers
  tt.return %total, %after_the_store : !sum, !ints
}

// CHECK-LABEL: @no_load_passes_a_loop_that_stores
// CHECK-NEXT: scf.for
tt.func @no_load_passes_a_loop_that_stores(%a: !left, %b: !right, %c: !sum, %p: !pointers, %x: !ints, %n: i32) -> (!sum, !ints) {
  %total = scf.for %i = %n to %n step %n iter_args(%sum = %c) -> !sum : i32 {
    tt.store %p, %x : !pointers
    %next = tt.dot %a, %b, %sum : !left * !right -> !sum
    scf.yield %next : !sum
  }
  %bias = tt.load %p : !pointers
  tt.return %total, %bias : !sum, !ints
}
}
