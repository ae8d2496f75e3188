// `out` is `x`. Working in place is no race, though four warps load each element. A reversal is one.
// REQUIRES: numpy
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %{python} -c "import numpy; numpy.save('x', numpy.arange(128, dtype='i4'))"
// DEFINE: %{run} = tt-run %s --device sim --grid 1 --arg 0=x.npy --arg 1=x.npy
// RUN: %{run} --num-warps 16 --arg 2=0 --out got
// RUN: %{python} -c "import numpy; assert all(numpy.load('got/x.npy') == 2 * numpy.arange(128))"
// RUN: not %{run} --arg 2=127 2>&1 | FileCheck %s

tt.func public @double(%x: !tt.ptr<i32>, %out: !tt.ptr<i32>, %flip: i32) {
  %range = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32>
  %flips = tt.splat %flip : i32 -> tensor<128xi32>
  %flipped = arith.xori %range, %flips : tensor<128xi32>
  %xs = tt.splat %x : !tt.ptr<i32> -> tensor<128x!tt.ptr<i32>>
  %outs = tt.splat %out : !tt.ptr<i32> -> tensor<128x!tt.ptr<i32>>
  %from = tt.addptr %xs, %range : tensor<128x!tt.ptr<i32>>, tensor<128xi32>
  %to = tt.addptr %outs, %flipped : tensor<128x!tt.ptr<i32>>, tensor<128xi32>
  // CHECK: error: global-memory race at byte {{[0-9]+}} of 'x.npy'
  %old = tt.load %from : tensor<128x!tt.ptr<i32>>
  %new = arith.addi %old, %old : tensor<128xi32>
  tt.store %to, %new : tensor<128x!tt.ptr<i32>>
  tt.return
}
