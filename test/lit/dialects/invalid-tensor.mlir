// RUN: tt-opt %s --check-support --split-input-file --verify-diagnostics
// Shape ops, reductions and dots that are refused.

tt.func @f() {
  // expected-error @+1 {{must count in i32}}
  %x = tt.make_range {start = 0 : i32, end = 4 : i32} : tensor<4xi64>
  tt.return
}

// -----

tt.func @f() {
  // expected-error @+1 {{must start before its end}}
  %x = tt.make_range {start = 2147483647 : i32, end = -2147483645 : i32} : tensor<4xi32>
  tt.return
}

// -----

tt.func @f() {
  // expected-error @+1 {{should give the shape [8]}}
  %x = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<4xi32>
  tt.return
}

// -----

tt.func @f(%x: f16) {
  // expected-error @+1 {{must keep the element type}}
  %y = tt.splat %x : f16 -> tensor<4xf32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{needs a tensor of one element}}
  %y = tt.unsplat %x : tensor<4x8xf32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{must add one dimension}}
  %y = tt.expand_dims %x {axis = 0 : i32} : tensor<4x8xf32> -> tensor<4x8xf32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{has axis -1, which is not from 0 to 2}}
  %y = tt.expand_dims %x {axis = -1 : i32} : tensor<4x8xf32> -> tensor<4x8x1xf32>
  tt.return
}

// -----

#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#tile = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
tt.func @f(%x: tensor<8xf32, #row>) {
  // expected-error @+1 {{needs the layout of lower rank to be the other's #ttg.slice at dim = 0}}
  %y = tt.expand_dims %x {axis = 0 : i32} : tensor<8xf32, #row> -> tensor<1x8xf32, #tile>
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{must keep the rank and the layout}}
  %y = tt.broadcast %x : tensor<4x8xf32> -> tensor<2x4x8xf32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{cannot stretch dimension 0, whose extent is not 1}}
  %y = tt.broadcast %x : tensor<4x8xf32> -> tensor<8x8xf32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{must keep the number of elements}}
  %y = tt.reshape %x : tensor<4x8xf32> -> tensor<64xf32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{needs an order that lists each of its 2 dimensions once}}
  %y = tt.trans %x {order = array<i32: 1, 1>} : tensor<4x8xf32> -> tensor<8x8xf32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{should give the shape [8, 4]}}
  %y = tt.trans %x {order = array<i32: 1, 0>} : tensor<4x8xf32> -> tensor<4x8xf32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{needs tensors of one dimension}}
  %y = tt.cat %x, %x : tensor<4x8xf32> -> tensor<8x8xf32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{needs the pairs to have the shape of each half and a last extent of 2}}
  %y, %z = tt.split %x : tensor<4x8xf32> -> tensor<4xf32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>, %i: tensor<2x2xi32>) {
  // expected-error @+1 {{needs indices in the shape of its source, but for the axis}}
  %y = tt.gather %x[%i] {axis = 0 : i32} : (tensor<4x8xf32>, tensor<2x2xi32>) -> tensor<2x2xf32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xi32>) {
  // expected-error @+1 {{must turn a list of integers into a list of counts}}
  %y = tt.histogram %x : tensor<4x8xi32> -> tensor<8xi32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{needs operands, and a result for each}}
  "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    tt.reduce.return %a : f32
  }) : (tensor<4x8xf32>) -> ()
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>, %y: tensor<8x8xf32>) {
  // expected-error @+1 {{needs one shape and layout for its operands}}
  %r:2 = "tt.reduce"(%x, %y) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    tt.reduce.return %a : f32
  }) : (tensor<4x8xf32>, tensor<8x8xf32>) -> (tensor<8xf32>, tensor<8xf32>)
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{needs result 0 to have its operand's elements and the first's shape}}
  %r = "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    tt.reduce.return %a : f32
  }) : (tensor<4x8xf32>) -> tensor<8xi32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{has axis 2, which is not from 0 to 1}}
  %r = "tt.reduce"(%x) <{axis = 2 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    tt.reduce.return %a : f32
  }) : (tensor<4x8xf32>) -> tensor<8xf32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{should give the shape [8]}}
  %r = "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    tt.reduce.return %a : f32
  }) : (tensor<4x8xf32>) -> f32
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>) {
  // expected-error @+1 {{needs a region that takes (f32, f32)}}
  %r = "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: f32):
    tt.reduce.return %a : f32
  }) : (tensor<4x8xf32>) -> tensor<8xf32>
  tt.return
}

// -----

tt.func @f(%x: tensor<4x8xf32>) {
  %r = "tt.scan"(%x) <{axis = 0 : i32, reverse = false}> ({
  ^bb0(%a: f32, %b: f32):
    // expected-error @+1 {{'tt.scan' must end with a 'tt.scan.return' of (f32)}}
    tt.scan.return %a, %b : f32, f32
  }) : (tensor<4x8xf32>) -> tensor<4x8xf32>
  tt.return
}

// -----

tt.func @f(%a: tensor<16xf16>, %b: tensor<16xf16>, %c: tensor<16xf32>) {
  // expected-error @+1 {{needs matrices, or batches of matrices, throughout}}
  %d = tt.dot %a, %b, %c : tensor<16xf16> * tensor<16xf16> -> tensor<16xf32>
  tt.return
}

// -----

tt.func @f(%a: tensor<16x16xf16>, %b: tensor<32x16xf16>, %c: tensor<16x16xf32>) {
  // expected-error @+1 {{needs operands that agree in K and in the batch}}
  %d = tt.dot %a, %b, %c : tensor<16x16xf16> * tensor<32x16xf16> -> tensor<16x16xf32>
  tt.return
}

// -----

tt.func @f(%a: tensor<16x16xf16>, %b: tensor<16x16xbf16>, %c: tensor<16x16xf32>) {
  // expected-error @+1 {{needs operands of one element type, or two 8-bit float types}}
  %d = tt.dot %a, %b, %c : tensor<16x16xf16> * tensor<16x16xbf16> -> tensor<16x16xf32>
  tt.return
}

// -----

tt.func @f(%a: tensor<16x16xi8>, %b: tensor<16x16xi8>, %c: tensor<16x16xf32>) {
  // expected-error @+1 {{must sum integers in an integer as wide, or floats in 16 bits or more}}
  %d = tt.dot %a, %b, %c : tensor<16x16xi8> * tensor<16x16xi8> -> tensor<16x16xf32>
  tt.return
}

// -----

#tile = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
tt.func @f(%a: tensor<16x16xf16, #tile>, %b: tensor<16x16xf16, #tile>, %c: tensor<16x16xf32, #tile>) {
  // expected-error @+1 {{needs a #ttg.dot_op layout with opIdx = 0 whose parent is the result's}}
  %d = tt.dot %a, %b, %c : tensor<16x16xf16, #tile> * tensor<16x16xf16, #tile> -> tensor<16x16xf32, #tile>
  tt.return
}

// -----

tt.func @f(%a: tensor<16x16xi8>, %s: tensor<16x1xi8>, %b: tensor<32x16xbf16>, %c: tensor<16x16xi32>) {
  // expected-error @+1 {{must sum in floats of 16 bits or more}}
  %d = tt.dot_scaled %a scale %s, %b, %c lhs = e2m1 rhs = bf16 {fastMath = false}
      : tensor<16x16xi8>, tensor<16x1xi8> * tensor<32x16xbf16> -> tensor<16x16xi32>
  tt.return
}

// -----

tt.func @f(%a: tensor<16x32xf8E5M2>, %s: tensor<16x1xi8>, %b: tensor<32x16xbf16>, %c: tensor<16x16xf32>) {
  // expected-error @+1 {{needs an operand in its format's own type, or in i8}}
  %d = tt.dot_scaled %a scale %s, %b, %c lhs = e4m3 rhs = bf16 {fastMath = false}
      : tensor<16x32xf8E5M2>, tensor<16x1xi8> * tensor<32x16xbf16> -> tensor<16x16xf32>
  tt.return
}

// -----

tt.func @f(%a: tensor<16x16xi8>, %s: tensor<16x1xi32>, %b: tensor<32x16xbf16>, %c: tensor<16x16xf32>) {
  // expected-error @+1 {{needs scales that are i8 exponents or floats}}
  %d = tt.dot_scaled %a scale %s, %b, %c lhs = e2m1 rhs = bf16 {fastMath = false}
      : tensor<16x16xi8>, tensor<16x1xi32> * tensor<32x16xbf16> -> tensor<16x16xf32>
  tt.return
}

// -----

tt.func @f(%a: tensor<16x16xi8>, %s: tensor<1x16xi8>, %b: tensor<32x16xbf16>, %c: tensor<16x16xf32>) {
  // expected-error @+1 {{needs scales with a row for each of M or N, and at most K columns}}
  %d = tt.dot_scaled %a scale %s, %b, %c lhs = e2m1 rhs = bf16 {fastMath = false}
      : tensor<16x16xi8>, tensor<1x16xi8> * tensor<32x16xbf16> -> tensor<16x16xf32>
  tt.return
}

// -----

tt.func @f(%a: tensor<16x16xf16>, %b: tensor<16x16xf32>, %c: tensor<16x16xf32>) {
  // expected-error @+1 {{needs operands whose elements have one width}}
  %d = tt.dot %a, %b, %c : tensor<16x16xf16> * tensor<16x16xf32> -> tensor<16x16xf32>
  tt.return
}
