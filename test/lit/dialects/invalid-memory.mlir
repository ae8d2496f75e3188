// RUN: tt-opt %s --check-support --split-input-file --verify-diagnostics
// Memory ops that are refused.

tt.func @f(%x: i32) {
  // expected-error @+1 {{'ptr' must be pointer, tensor of pointers or block pointer}}
  %y = tt.load %x : i32
  tt.return
}

// -----

tt.func @f(%b: !tt.ptr<tensor<8x8xi32>>) {
  // expected-error @+1 {{can pad only floats with NaN}}
  %x = tt.load %b {padding = 2 : i32} : !tt.ptr<tensor<8x8xi32>>
  tt.return
}

// -----

tt.func @f(%p: !tt.ptr<f32>) {
  // expected-error @+1 {{has boundaryCheck without a block pointer}}
  %x = tt.load %p {boundaryCheck = array<i32: 0>} : !tt.ptr<f32>
  tt.return
}

// -----

tt.func @f(%b: !tt.ptr<tensor<8x8xi32>>, %m: tensor<8x8xi1>) {
  // expected-error @+1 {{takes no mask with a block pointer; use boundaryCheck}}
  %x = tt.load %b, %m : !tt.ptr<tensor<8x8xi32>>
  tt.return
}

// -----

tt.func @f(%b: !tt.ptr<tensor<8x8xi32>>, %x: tensor<8x8xi32>) {
  // expected-error @+1 {{checks the boundary of dimension 2, which the block lacks}}
  tt.store %b, %x {boundaryCheck = array<i32: 2>} : !tt.ptr<tensor<8x8xi32>>
  tt.return
}

// -----

tt.func @f(%p: !tt.ptr<f32>, %x: f32) {
  // expected-error @+1 {{has other but no mask}}
  %y = "tt.load"(%p, %x) <{operandSegmentSizes = array<i32: 1, 0, 1>}> : (!tt.ptr<f32>, f32) -> f32
  tt.return
}

// -----

tt.func @f(%p: !tt.ptr<i32>, %x: i32) {
  // expected-error @+1 {{needs floats for fadd}}
  %y = tt.atomic_rmw fadd, relaxed, gpu, %p, %x : (!tt.ptr<i32>, i32) -> i32
  tt.return
}

// -----

tt.func @f(%p: !tt.ptr<f32>, %x: f32) {
  // expected-error @+1 {{needs integers for this operation}}
  %y = tt.atomic_rmw max, relaxed, gpu, %p, %x : (!tt.ptr<f32>, f32) -> f32
  tt.return
}

// -----

tt.func @f(%p: !tt.ptr<f32>, %x: i32) {
  // expected-error @+1 {{cmp has the type that ptr points to}}
  %y = tt.atomic_cas relaxed, gpu, %p, %x, %x : (!tt.ptr<f32>, i32, i32) -> i32
  tt.return
}

// -----

tt.func @f(%b: !tt.ptr<tensor<8x8xi32>>, %i: i32) {
  // expected-error @+1 {{needs 2 entries in each list, one for each dimension}}
  %c = tt.advance %b, [%i] : <tensor<8x8xi32>>
  tt.return
}

// -----

tt.func @f(%p: !tt.ptr<f32>, %n: i64, %i: i32) {
  // expected-error @+1 {{needs an order that lists each of its 1 dimensions once}}
  %b = tt.make_tensor_ptr %p, [%n], [%n], [%i] {order = array<i32: 1>} : <tensor<8xf32>>
  tt.return
}

// -----

tt.func @f(%p: !tt.ptr<f16>, %n: i64, %i: i32) {
  // expected-error @+1 {{needs the element type of its descriptor}}
  %d = tt.make_tensor_descriptor %p, [%i], [%n] : <f16>, <tensor<8xf32>>
  tt.return
}

// -----

tt.func @f(%d: !tt.tensordesc<tensor<8x8xf32>>, %i: i32) {
  // expected-error @+1 {{needs a tensor in the shape of its descriptor's block}}
  %x = tt.descriptor_load %d[%i, %i] : !tt.tensordesc<tensor<8x8xf32>> -> tensor<4x16xf32>
  tt.return
}

// -----

tt.func @f(%d: !tt.tensordesc<tensor<8x8xf32>>, %i: i32, %x: tensor<8x8xf32>) {
  // expected-error @+1 {{needs integers for this reduction}}
  tt.descriptor_reduce xor, %d[%i, %i], %x : !tt.tensordesc<tensor<8x8xf32>>, tensor<8x8xf32>
  tt.return
}

// -----

tt.func @f(%d: !tt.tensordesc<tensor<8x8xf32>>, %i: i32, %r: tensor<8xi32>) {
  // expected-error @+1 {{needs a descriptor whose block is one row}}
  %x = tt.descriptor_gather %d[%r, %i] : (!tt.tensordesc<tensor<8x8xf32>>, tensor<8xi32>, i32) -> tensor<8x8xf32>
  tt.return
}

// -----

tt.func @f(%d: !tt.tensordesc<tensor<1x8xf32>>, %i: i32, %r: tensor<4xi32>, %x: tensor<8x8xf32>) {
  // expected-error @+1 {{needs a list of row numbers, and a matrix with one block for each}}
  tt.descriptor_scatter %d[%r, %i], %x : !tt.tensordesc<tensor<1x8xf32>>, tensor<4xi32>, i32, tensor<8x8xf32>
  tt.return
}
