// DEFINE: %{loads} = tt-compile - --target=sm_90a --emit ttgir | grep -c tt.load | FileCheck %s --match-full-lines

// Groups of eight, and a loop for the rest.
// RUN: cat %s | %{loads} --check-prefix=UNKNOWN
// UNKNOWN: 9

// RUN: sed 's/to %%rows/to %%many/' %s | %{loads} --check-prefix=KNOWN
// KNOWN: 16

// A pair of 16 bits counts as one.
// RUN: sed 's/128/512/g; s/f32/f16/g' %s | %{loads} --check-prefix=UNKNOWN

// A thread that loads 16 elements has enough on their way.
// RUN: sed 's/128/2048/g' %s | %{loads} --check-prefix=LEFT
// LEFT: 1

// Single columns share their lines with other programs, so these go in groups of four.
// RUN: sed 's/dense<1>/dense<1000>/' %s | %{loads} --check-prefix=SHARING
// SHARING: 5

// RUN: tt-bisect %s --target=sm_90a --arg 2=0 | FileCheck %s --check-prefix=RIGHT
// RUN: tt-bisect %s --target=sm_90a --arg 2=7 | FileCheck %s --check-prefix=RIGHT
// RUN: tt-bisect %s --target=sm_90a --arg 2=19 | FileCheck %s --check-prefix=RIGHT
// RIGHT: no bad pass

!row = tensor<128xf32>
!pointers = tensor<128x!tt.ptr<f32>>

tt.func public @column_sums(%in: !tt.ptr<f32>, %out: !tt.ptr<f32>, %rows: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %many = arith.constant 4096 : i32
  %zeros = arith.constant dense<0.0> : !row
  %stride = arith.constant dense<1> : tensor<128xi32>
  %range = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32>
  %columns = arith.muli %range, %stride : tensor<128xi32>
  %total = scf.for %i = %zero to %rows step %one iter_args(%sum = %zeros) -> !row : i32 {
    %first = arith.muli %i, %many : i32
    %start = tt.addptr %in, %first : !tt.ptr<f32>, i32
    %starts = tt.splat %start : !tt.ptr<f32> -> !pointers
    %sources = tt.addptr %starts, %columns : !pointers, tensor<128xi32>
    %x = tt.load %sources : !pointers
    %more = arith.addf %sum, %x : !row
    scf.yield %more : !row
  }
  %outs = tt.splat %out : !tt.ptr<f32> -> !pointers
  %targets = tt.addptr %outs, %range : !pointers, tensor<128xi32>
  tt.store %targets, %total : !pointers
  tt.return
}
