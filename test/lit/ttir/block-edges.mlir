// A block's edges are found in 32 bits, and keep the alignment of the array's size.
// RUN: tt-opt %s --rewrite-tensor-pointer | FileCheck %s
// RUN: tt-compile %s | FileCheck %s --check-prefix=WIDE
// DEFINE: %{right} = tt-bisect %s --grid 1
// RUN: %{right} --arg size=592 --arg start=-16 | grep "no bad pass"
// RUN: %{right} --arg size=2147483632 --arg start=-2147483648 | grep "no bad pass"
// RUN: %{right} --arg size=-2147483648 --arg start=2147483632 | grep "no bad pass"
// CHECK-COUNT-2: arith.minui {{.*}} : i32
// WIDE: ld.global.v4
// WIDE: st.global.v4
tt.func public @twice(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %size: i32 {tt.divisibility = 16 : i32} loc("size"),
                      %start: i32 {tt.divisibility = 16 : i32} loc("start")) {
  %c1 = arith.constant 1 : i64
  %wide = arith.extsi %size : i32 to i64
  %block = tt.make_tensor_ptr %x, [%wide], [%c1], [%start] {order = array<i32: 0>} : <tensor<1024xf32>>
  %v = tt.load %block {boundaryCheck = array<i32: 0>} : !tt.ptr<tensor<1024xf32>>
  %sum = arith.addf %v, %v : tensor<1024xf32>
  tt.store %block, %sum {boundaryCheck = array<i32: 0>} : !tt.ptr<tensor<1024xf32>>
  tt.return
}
