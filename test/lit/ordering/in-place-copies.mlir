// `out` is `x`. Every warp loads the scalar, and none may see what the first one stores.
// REQUIRES: numpy
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %{python} -c "import numpy; numpy.save('x', numpy.int32([7])); numpy.save('y', numpy.zeros(128, 'i4'))"
// RUN: tt-run %s --device sim --grid 1 --arg 0=x.npy --arg 1=x.npy --arg 2=y.npy --out got
// RUN: %{python} -c "import numpy; assert numpy.load('got/x.npy') == 14 and all(numpy.load('got/y.npy') == 7)"

tt.func public @count(%x: !tt.ptr<i32>, %out: !tt.ptr<i32>, %y: !tt.ptr<i32>) {
  %old = tt.load %x : !tt.ptr<i32>
  %new = arith.addi %old, %old : i32
  tt.store %out, %new : !tt.ptr<i32>
  %range = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32>
  %ys = tt.splat %y : !tt.ptr<i32> -> tensor<128x!tt.ptr<i32>>
  %to = tt.addptr %ys, %range : tensor<128x!tt.ptr<i32>>, tensor<128xi32>
  %olds = tt.splat %old : i32 -> tensor<128xi32>
  tt.store %to, %olds : tensor<128x!tt.ptr<i32>>
  tt.return
}
