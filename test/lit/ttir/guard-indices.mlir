// RUN: tt-opt %s --guard-indices -o %t.mlir
// RUN: FileCheck %s < %t.mlir
// RUN: tt-opt %t.mlir --convert-to-gpu --coalesce --mlir-print-local-scope | FileCheck %s --check-prefix WIDTH

!i = tensor<1024xi32>
!p = tensor<1024x!tt.ptr<f16>>

// Only the load gains, so the store is not repeated.
// CHECK-LABEL: @wrapping_product
// CHECK: %[[LIMIT:.*]] = arith.constant 2097151 : i32
// CHECK: %[[FITS:.*]] = arith.cmpi ule, %{{.*}}, %[[LIMIT]]
// CHECK: %[[X:.*]] = scf.if %[[FITS]]
// CHECK-NOT: tt.store
// CHECK: } else {
// CHECK: tt.store %{{.*}}, %[[X]]
// WIDTH-LABEL: @wrapping_product
// WIDTH: tt.load {{.*}}sizePerThread = [8]
// WIDTH: tt.load {{.*}}sizePerThread = [1]
tt.func public @wrapping_product(%in: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !tt.ptr<f16>) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : !i
  %tile = tt.get_program_id x : i32
  %block = arith.constant 1024 : i32
  %start = arith.muli %tile, %block : i32
  %starts = tt.splat %start : i32 -> !i
  %all = arith.addi %starts, %range : !i
  %c = arith.constant dense<96> : !i
  %index = arith.remsi %all, %c : !i
  %ins = tt.splat %in : !tt.ptr<f16> -> !p
  %from = tt.addptr %ins, %index : !p, !i
  %x = tt.load %from : !p
  %outs = tt.splat %out : !tt.ptr<f16> -> !p
  %to = tt.addptr %outs, %all : !p, !i
  tt.store %to, %x : !p
  tt.return
}

// The quotient's sign is unknown. It does not change in the loop, so it is tested once.
// CHECK-LABEL: @quotient_in_a_loop
// CHECK: %[[TILE:.*]] = arith.divsi
// CHECK: arith.cmpi ule, %[[TILE]]
// CHECK-NEXT: scf.if
// CHECK: scf.for
// CHECK: } else {
// CHECK: scf.for
// CHECK: tt.num_stages = 1
// WIDTH-LABEL: @quotient_in_a_loop
// WIDTH: tt.store {{.*}}sizePerThread = [8]
// WIDTH: tt.store {{.*}}sizePerThread = [1]
tt.func public @quotient_in_a_loop(%out: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %count: i32) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : !i
  %id = tt.get_program_id x : i32
  %tile = arith.divsi %id, %count : i32
  %block = arith.constant 1024 : i32
  %start = arith.muli %tile, %block : i32
  %starts = tt.splat %start : i32 -> !i
  %all = arith.addi %starts, %range : !i
  %c = arith.constant dense<2048> : !i
  %index = arith.remsi %all, %c : !i
  %outs = tt.splat %out : !tt.ptr<f16> -> !p
  %first = tt.addptr %outs, %index : !p, !i
  %one = arith.constant 1 : i32
  %x = arith.constant dense<1.0> : tensor<1024xf16>
  %last = scf.for %i = %one to %count step %one iter_args(%to = %first) -> !p : i32 {
    tt.store %to, %x : !p
    %next = tt.addptr %to, %c : !p, !i
    scf.yield %next : !p
  }
  tt.return
}

// A counter is a multiple of its step and below its bound, so its block cannot wrap.
// CHECK-LABEL: @proved
// CHECK-NOT: scf.if
// WIDTH-LABEL: @proved
// WIDTH: tt.store {{.*}}sizePerThread = [8]
tt.func public @proved(%out: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %end: i32) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : !i
  %zero = arith.constant 0 : i32
  %block = arith.constant 1024 : i32
  %c = arith.constant dense<2048> : !i
  %x = arith.constant dense<1.0> : tensor<1024xf16>
  %outs = tt.splat %out : !tt.ptr<f16> -> !p
  scf.for %start = %zero to %end step %block : i32 {
    %starts = tt.splat %start : i32 -> !i
    %all = arith.addi %starts, %range : !i
    %index = arith.remsi %all, %c : !i
    %to = tt.addptr %outs, %index : !p, !i
    tt.store %to, %x : !p
  }
  tt.return
}

// A choice that hangs on a quotient joins the load's fast path, where that is one number a thread.
// CHECK-LABEL: @choice_by_quotient
// CHECK: scf.if
// CHECK: tt.load
// CHECK: arith.select
// CHECK: } else {
tt.func public @choice_by_quotient(%in: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !tt.ptr<f16>) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : !i
  %tile = tt.get_program_id x : i32
  %block = arith.constant 1024 : i32
  %start = arith.muli %tile, %block : i32
  %starts = tt.splat %start : i32 -> !i
  %all = arith.addi %starts, %range : !i
  %c = arith.constant dense<96> : !i
  %index = arith.remsi %all, %c : !i
  %ins = tt.splat %in : !tt.ptr<f16> -> !p
  %from = tt.addptr %ins, %index : !p, !i
  %x = tt.load %from : !p
  %row = arith.divsi %all, %c : !i
  %is_kept = arith.cmpi ne, %row, %c : !i
  %zero = arith.constant dense<0.0> : tensor<1024xf16>
  %y = arith.select %is_kept, %x, %zero : tensor<1024xi1>, tensor<1024xf16>
  %outs = tt.splat %out : !tt.ptr<f16> -> !p
  %to = tt.addptr %outs, %all : !p, !i
  tt.store %to, %y : !p
  tt.return
}
