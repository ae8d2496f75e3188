// --convert-to-gpu needs none of the TTIR passes, and what it makes is read 16 bytes at a time.
// RUN: tt-opt %s --convert-to-gpu --coalesce | FileCheck %s

// CHECK: #[[WIDE:.*]] = #ttg.blocked<{sizePerThread = [1, 8],
// CHECK: tt.load {{.*}} : tensor<32x64x!tt.ptr<f16>, #[[WIDE]]>
// CHECK: tt.store {{.*}} : tensor<32x64x!tt.ptr<f16>, #[[WIDE]]>
tt.func public @copy(%in: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !tt.ptr<f16> {tt.divisibility = 16 : i32},
                     %rows: i32, %columns: i32 {tt.divisibility = 16 : i32}) {
  %one = arith.constant 1 : i64
  %width = arith.constant 64 : i32
  %i = tt.get_program_id x : i32
  %id = tt.get_program_id y : i32
  %j = arith.muli %id, %width : i32
  %height = arith.extsi %rows : i32 to i64
  %stride = arith.extsi %columns : i32 to i64
  %block = tt.make_tensor_ptr %in, [%height, %stride], [%stride, %one], [%i, %j] {order = array<i32: 1, 0>} : <tensor<32x64xf16>>
  %x = tt.load %block {boundaryCheck = array<i32: 0, 1>} : !tt.ptr<tensor<32x64xf16>>
  %desc = tt.make_tensor_descriptor %out, [%rows, %columns], [%stride, %one] : <f16>, <tensor<32x64xf16>>
  tt.descriptor_store %desc[%i, %j], %x : !tt.tensordesc<tensor<32x64xf16>>, tensor<32x64xf16>
  tt.return
}
