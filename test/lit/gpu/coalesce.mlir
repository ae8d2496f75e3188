// RUN: tt-opt --split-input-file --convert-to-gpu --coalesce --mlir-print-local-scope %s | FileCheck %s
// These also test the alignment analysis: sizePerThread shows how wide an access it proved.

// Sixteen bytes at a time.
// CHECK-LABEL: @aligned
// CHECK: tt.load {{.*}}sizePerThread = [8]
tt.func @aligned(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %pointers = tt.addptr %bases, %range : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %x = tt.load %pointers : tensor<1024x!tt.ptr<f16>>
  tt.return
}

// -----

// Nothing is known of the base.
// CHECK-LABEL: @unaligned
// CHECK: tt.load {{.*}}sizePerThread = [1]
tt.func @unaligned(%base: !tt.ptr<f16>) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %pointers = tt.addptr %bases, %range : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %x = tt.load %pointers : tensor<1024x!tt.ptr<f16>>
  tt.return
}

// -----

// A mask can change only at a multiple of its bound.
// CHECK-LABEL: @masked
// CHECK: tt.load {{.*}}sizePerThread = [4]
tt.func @masked(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %n: i32 {tt.divisibility = 4 : i32}) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %ns = tt.splat %n : i32 -> tensor<1024xi32>
  %mask = arith.cmpi slt, %range, %ns : tensor<1024xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %pointers = tt.addptr %bases, %range : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %x = tt.load %pointers, %mask : tensor<1024x!tt.ptr<f16>>
  tt.return
}

// -----

// With <= it changes just after one.
// CHECK-LABEL: @masked_inclusive
// CHECK: tt.load {{.*}}sizePerThread = [1]
tt.func @masked_inclusive(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %n: i32 {tt.divisibility = 16 : i32}) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %ns = tt.splat %n : i32 -> tensor<1024xi32>
  %mask = arith.cmpi sle, %range, %ns : tensor<1024xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %pointers = tt.addptr %bases, %range : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %x = tt.load %pointers, %mask : tensor<1024x!tt.ptr<f16>>
  tt.return
}

// -----

// The grid is too short along y for this index to wrap below zero.
// CHECK-LABEL: @remainder
// CHECK: tt.load {{.*}}sizePerThread = [8]
tt.func @remainder(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %tile = tt.get_program_id y : i32
  %block = arith.constant 1024 : i32
  %start = arith.muli %tile, %block : i32
  %starts = tt.splat %start : i32 -> tensor<1024xi32>
  %all = arith.addi %starts, %range : tensor<1024xi32>
  %c = arith.constant dense<96> : tensor<1024xi32>
  %index = arith.remsi %all, %c : tensor<1024xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %pointers = tt.addptr %bases, %index : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %x = tt.load %pointers : tensor<1024x!tt.ptr<f16>>
  tt.return
}

// -----

// Below zero, remainders run 0, -95, -94.
// CHECK-LABEL: @remainder_of_any_sign
// CHECK: tt.load {{.*}}sizePerThread = [1]
tt.func @remainder_of_any_sign(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %start: i32 {tt.divisibility = 16 : i32}) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %starts = tt.splat %start : i32 -> tensor<1024xi32>
  %all = arith.addi %starts, %range : tensor<1024xi32>
  %c = arith.constant dense<96> : tensor<1024xi32>
  %index = arith.remsi %all, %c : tensor<1024xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %pointers = tt.addptr %bases, %index : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %x = tt.load %pointers : tensor<1024x!tt.ptr<f16>>
  tt.return
}

// -----

// Unless the program rules that out, and the block cannot wrap.
// CHECK-LABEL: @remainder_after_assume
// CHECK: tt.load {{.*}}sizePerThread = [8]
tt.func @remainder_after_assume(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %start: i32 {tt.divisibility = 1024 : i32}) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %zero = arith.constant 0 : i32
  %natural = arith.cmpi sge, %start, %zero : i32
  llvm.intr.assume %natural : i1
  %starts = tt.splat %start : i32 -> tensor<1024xi32>
  %all = arith.addi %starts, %range : tensor<1024xi32>
  %c = arith.constant dense<96> : tensor<1024xi32>
  %index = arith.remsi %all, %c : tensor<1024xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %pointers = tt.addptr %bases, %index : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %x = tt.load %pointers : tensor<1024x!tt.ptr<f16>>
  tt.return
}

// -----

// The count may be negative. That is for --guard-indices to test.
// CHECK-LABEL: @grouped_tiles
// CHECK: tt.load {{.*}}sizePerThread = [1]
tt.func @grouped_tiles(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %count: i32) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %id = tt.get_program_id x : i32
  %tile = arith.divsi %id, %count : i32
  %block = arith.constant 1024 : i32
  %start = arith.muli %tile, %block : i32
  %starts = tt.splat %start : i32 -> tensor<1024xi32>
  %all = arith.addi %starts, %range : tensor<1024xi32>
  %c = arith.constant dense<96> : tensor<1024xi32>
  %index = arith.remsi %all, %c : tensor<1024xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %pointers = tt.addptr %bases, %index : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %x = tt.load %pointers : tensor<1024x!tt.ptr<f16>>
  tt.return
}

// -----

// The product may wrap.
// CHECK-LABEL: @hashed_id
// CHECK: tt.load {{.*}}sizePerThread = [1]
tt.func @hashed_id(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %tile = tt.get_program_id x : i32
  %block = arith.constant 1073741824 : i32
  %start = arith.muli %tile, %block : i32
  %starts = tt.splat %start : i32 -> tensor<1024xi32>
  %all = arith.addi %starts, %range : tensor<1024xi32>
  %c = arith.constant dense<96> : tensor<1024xi32>
  %index = arith.remsi %all, %c : tensor<1024xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %pointers = tt.addptr %bases, %index : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %x = tt.load %pointers : tensor<1024x!tt.ptr<f16>>
  tt.return
}

// -----

// Hints are trusted.
// CHECK-LABEL: @hinted
// CHECK: tt.load {{.*}}sizePerThread = [4]
tt.func @hinted(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %given: tensor<1024xi32>) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %index = arith.addi %given, %range {tt.contiguity = dense<4> : tensor<1xi32>, tt.divisibility = dense<4> : tensor<1xi32>} : tensor<1024xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %pointers = tt.addptr %bases, %index : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %x = tt.load %pointers : tensor<1024x!tt.ptr<f16>>
  tt.return
}

// -----

// An i8 passes from 127 to -128 inside a vector.
// CHECK-LABEL: @wrapped_narrow
// CHECK: tt.load {{.*}}sizePerThread = [2]
tt.func @wrapped_narrow(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %c = arith.constant dense<2> : tensor<1024xi32>
  %all = arith.addi %range, %c : tensor<1024xi32>
  %narrow = arith.trunci %all : tensor<1024xi32> to tensor<1024xi8>
  %index = arith.extsi %narrow : tensor<1024xi8> to tensor<1024xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %pointers = tt.addptr %bases, %index : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %x = tt.load %pointers : tensor<1024x!tt.ptr<f16>>
  tt.return
}

// -----

// A loop keeps what every iteration has.
// CHECK-LABEL: @carried
// CHECK: tt.load {{.*}}sizePerThread = [4]
tt.func @carried(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %n: i32) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %c = arith.constant dense<12> : tensor<1024xi32>
  %index = scf.for %i = %n to %n step %n iter_args(%at = %range) -> tensor<1024xi32> : i32 {
    %next = arith.addi %at, %c : tensor<1024xi32>
    scf.yield %next : tensor<1024xi32>
  }
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %pointers = tt.addptr %bases, %index : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %x = tt.load %pointers : tensor<1024x!tt.ptr<f16>>
  tt.return
}

// -----

// So do branches.
// CHECK-LABEL: @branches
// CHECK: tt.load {{.*}}sizePerThread = [2]
tt.func @branches(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %flag: i1) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %c = arith.constant dense<2> : tensor<1024xi32>
  %moved = arith.addi %range, %c : tensor<1024xi32>
  cf.cond_br %flag, ^join(%range : tensor<1024xi32>), ^join(%moved : tensor<1024xi32>)
^join(%index: tensor<1024xi32>):
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %pointers = tt.addptr %bases, %index : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %x = tt.load %pointers : tensor<1024x!tt.ptr<f16>>
  tt.return
}

// -----

// And calls.
// CHECK-LABEL: @called
// CHECK: tt.load {{.*}}sizePerThread = [8]
tt.func @called(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %index = tt.call @identity(%range) : (tensor<1024xi32>) -> tensor<1024xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>>
  %pointers = tt.addptr %bases, %index : tensor<1024x!tt.ptr<f16>>, tensor<1024xi32>
  %x = tt.load %pointers : tensor<1024x!tt.ptr<f16>>
  tt.return
}
tt.func private @identity(%x: tensor<1024xi32>) -> tensor<1024xi32> {
  tt.return %x : tensor<1024xi32>
}

// -----

// Lanes follow the dimension along which addresses are adjacent, aligned or not.
// CHECK-LABEL: @column_major
// CHECK: tt.load {{.*}}sizePerThread = [4, 1], threadsPerWarp = [16, 2], warpsPerCTA = [1, 4], order = [0, 1]
// CHECK: tt.store {{.*}}sizePerThread = [1, 1], threadsPerWarp = [32, 1], warpsPerCTA = [2, 2], order = [0, 1]
tt.func @column_major(%from: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %to: !tt.ptr<f32>) {
  %range = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32>
  %rows = tt.reshape %range : tensor<4096xi32> -> tensor<64x64xi32>
  %index = tt.trans %rows {order = array<i32: 1, 0>} : tensor<64x64xi32> -> tensor<64x64xi32>
  %froms = tt.splat %from : !tt.ptr<f32> -> tensor<64x64x!tt.ptr<f32>>
  %sources = tt.addptr %froms, %index : tensor<64x64x!tt.ptr<f32>>, tensor<64x64xi32>
  %x = tt.load %sources : tensor<64x64x!tt.ptr<f32>>
  %tos = tt.splat %to : !tt.ptr<f32> -> tensor<64x64x!tt.ptr<f32>>
  %targets = tt.addptr %tos, %index : tensor<64x64x!tt.ptr<f32>>, tensor<64x64xi32>
  tt.store %targets, %x : tensor<64x64x!tt.ptr<f32>>
  tt.return
}

// -----

// A small tensor is shared out among the threads rather than copied.
// CHECK-LABEL: @small
// CHECK: tt.load {{.*}}sizePerThread = [2]
tt.func @small(%pointers: tensor<256x!tt.ptr<i8>> {tt.contiguity = 256 : i32, tt.divisibility = 16 : i32}) {
  %x = tt.load %pointers : tensor<256x!tt.ptr<i8>>
  tt.return
}

// -----

// The hint is about where runs start. No run was proved, so it must not be taken for every element,
// which would make the sum look aligned.
// CHECK-LABEL: @multiple_of_unproved_runs
// CHECK: tt.load {{.*}}sizePerThread = [1, 1]
tt.func @multiple_of_unproved_runs(%base: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %n: tensor<16x1xi32>) {
  %rows = tt.make_range {start = 0 : i32, end = 16 : i32} : tensor<16xi32>
  %column = tt.expand_dims %rows {axis = 1 : i32} : tensor<16xi32> -> tensor<16x1xi32>
  %wrapped = arith.remsi %column, %n {tt.divisibility = dense<16> : tensor<2xi32>} : tensor<16x1xi32>
  %starts = tt.broadcast %wrapped : tensor<16x1xi32> -> tensor<16x64xi32>
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %steps = tt.reshape %range : tensor<1024xi32> -> tensor<16x64xi32>
  %index = arith.addi %starts, %steps : tensor<16x64xi32>
  %bases = tt.splat %base : !tt.ptr<f16> -> tensor<16x64x!tt.ptr<f16>>
  %pointers = tt.addptr %bases, %index : tensor<16x64x!tt.ptr<f16>>, tensor<16x64xi32>
  %x = tt.load %pointers : tensor<16x64x!tt.ptr<f16>>
  tt.return
}
