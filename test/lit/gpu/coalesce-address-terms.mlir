// A thread that takes single elements has a term of the address for each of its rows and columns.
// DEFINE: %{coalesce} = tt-opt --convert-to-gpu --coalesce --mlir-print-local-scope
// RUN: %{coalesce} %s | FileCheck %s -DWARPS="4, 1"
// RUN: tt-bisect %s --grid 1 --arg 2=300 --arg 3=77 | grep "no bad pass"

// Where a column costs a division, a thread keeps to fewer of them.
// RUN: sed 's/expand_dims %%across/expand_dims %%wrapped/' %s | %{coalesce} | FileCheck %s -DWARPS="1, 4"

// CHECK: tt.load {{.*}}threadsPerWarp = [1, 32], warpsPerCTA = {{\[}}[[WARPS]]]
!offsets = tensor<64x128xi32>
!pointers = tensor<64x128x!tt.ptr<f16>>
tt.func public @unaligned(%in: !tt.ptr<f16>, %out: !tt.ptr<f16>, %stride: i32, %width: i32) {
  %down = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>
  %across = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32>
  %strides = tt.splat %stride : i32 -> tensor<64xi32>
  %widths = tt.splat %width : i32 -> tensor<128xi32>
  %starts = arith.muli %down, %strides : tensor<64xi32>
  %wrapped = arith.remsi %across, %widths : tensor<128xi32>
  %column = tt.expand_dims %starts {axis = 1 : i32} : tensor<64xi32> -> tensor<64x1xi32>
  %row = tt.expand_dims %across {axis = 0 : i32} : tensor<128xi32> -> tensor<1x128xi32>
  %of_rows = tt.broadcast %column : tensor<64x1xi32> -> !offsets
  %of_columns = tt.broadcast %row : tensor<1x128xi32> -> !offsets
  %offsets = arith.addi %of_rows, %of_columns : !offsets
  %ins = tt.splat %in : !tt.ptr<f16> -> !pointers
  %outs = tt.splat %out : !tt.ptr<f16> -> !pointers
  %from = tt.addptr %ins, %offsets : !pointers, !offsets
  %to = tt.addptr %outs, %offsets : !pointers, !offsets
  %x = tt.load %from : !pointers
  tt.store %to, %x : !pointers
  tt.return
}
