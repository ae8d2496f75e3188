// RUN: tt-opt %s --rewrite-tensor-descriptor -o %t.mlir
// RUN: not grep tensordesc %t.mlir
// RUN: %{same-answers} %s %t.mlir --grid 1 --arg 4=0 --arg 5=0
// RUN: %{same-answers} %s %t.mlir --grid 1 --arg 4=-3 --arg 5=-8
// RUN: %{same-answers} %s %t.mlir --grid 1 --arg 4=2 --arg 5=16
// RUN: %{same-answers} %s %t.mlir --grid 1 --arg 4=2147483647 --arg 5=2147483640

!cube = !tt.tensordesc<tensor<1x8x16xf16>>
!tile = !tt.tensordesc<tensor<8x16xf16>>
!row = !tt.tensordesc<tensor<1x16xf16>>

tt.func public @kernel(%in: !tt.ptr<f16>, %copy: !tt.ptr<f16>, %extremes: !tt.ptr<f16>, %shuffled: !tt.ptr<f16>, %i: i32, %j: i32) {
  %c0 = arith.constant 0 : i32
  %c3 = arith.constant 3 : i32
  %c8 = arith.constant 8 : i32
  %rows = arith.constant 19 : i32
  %columns = arith.constant 21 : i32
  %one = arith.constant 1 : i64
  %stride = arith.constant 24 : i64
  %plane = arith.constant 456 : i64

  // The tensor leaves out the block's first dimension.
  %cube = tt.make_tensor_descriptor %in, [%c3, %rows, %columns], [%plane, %stride, %one] {padding = 2 : i32} : <f16>, !cube
  %x = tt.descriptor_load %cube[%i, %i, %j] : !cube -> tensor<8x16xf16>
  %target = tt.make_tensor_descriptor %copy, [%rows, %columns], [%stride, %one] : <f16>, !tile
  tt.descriptor_store %target[%c0, %c8], %x : !tile, tensor<8x16xf16>

  %range = tt.make_range {start = -2 : i32, end = 6 : i32} : tensor<8xi32>
  %four = arith.constant dense<4> : tensor<8xi32>
  %picked = arith.muli %range, %four : tensor<8xi32>
  %source = tt.make_tensor_descriptor %in, [%rows, %columns], [%stride, %one] : <f16>, !row
  %y = tt.descriptor_gather %source[%picked, %j] : (!row, tensor<8xi32>, i32) -> tensor<8x16xf16>
  %sink = tt.make_tensor_descriptor %shuffled, [%c3, %columns], [%stride, %one] : <f16>, !row
  tt.descriptor_scatter %sink[%range, %c8], %y : !row, tensor<8xi32>, i32, tensor<8x16xf16>

  %kept = tt.make_tensor_descriptor %extremes, [%rows, %columns], [%stride, %one] : <f16>, !tile
  tt.descriptor_reduce max, %kept[%i, %c0], %y : !tile, tensor<8x16xf16>
  tt.descriptor_reduce min, %kept[%c8, %c8], %y : !tile, tensor<8x16xf16>
  tt.descriptor_reduce add, %kept[%c3, %j], %y : !tile, tensor<8x16xf16>
  tt.return
}
