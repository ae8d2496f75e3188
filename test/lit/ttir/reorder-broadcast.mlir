// RUN: tt-opt %s --reorder-broadcast | FileCheck %s

!wide = tensor<16x32xi32>

// CHECK-LABEL: @splats
// CHECK-NEXT: %[[TWO:.*]] = arith.constant 2 : i32
// CHECK-NEXT: %[[X:.*]] = arith.muli %arg1, %[[TWO]] : i32
// CHECK-NEXT: %[[P:.*]] = tt.addptr %arg0, %[[X]] : !tt.ptr<f32>, i32
// CHECK-NEXT: tt.splat %[[P]]
tt.func @splats(%p: !tt.ptr<f32>, %i: i32) -> tensor<16x32x!tt.ptr<f32>> {
  %two = arith.constant dense<2> : !wide
  %0 = tt.splat %i : i32 -> !wide
  %1 = arith.muli %0, %two : !wide
  %2 = tt.splat %p : !tt.ptr<f32> -> tensor<16x32x!tt.ptr<f32>>
  %3 = tt.addptr %2, %1 : tensor<16x32x!tt.ptr<f32>>, !wide
  tt.return %3 : tensor<16x32x!tt.ptr<f32>>
}

// CHECK-LABEL: @broadcasts
// CHECK-NEXT: %[[N:.*]] = tt.splat %arg1 : i32 -> tensor<16x1xi32>
// CHECK-NEXT: %[[X:.*]] = arith.select %arg2, %[[N]], %arg0 : tensor<16x1xi32>
// CHECK-NEXT: %[[Y:.*]] = arith.sitofp %[[X]] : tensor<16x1xi32> to tensor<16x1xf32>
// CHECK-NEXT: tt.broadcast %[[Y]]
tt.func @broadcasts(%column: tensor<16x1xi32>, %n: i32, %flag: i1) -> tensor<16x32xf32> {
  %0 = tt.broadcast %column : tensor<16x1xi32> -> !wide
  %1 = tt.splat %n : i32 -> !wide
  %2 = arith.select %flag, %1, %0 : !wide
  %3 = arith.sitofp %2 : !wide to tensor<16x32xf32>
  tt.return %3 : tensor<16x32xf32>
}

// CHECK-LABEL: @kept_wide
// CHECK: arith.addi {{.*}} : tensor<16x32xi32>
// CHECK: arith.muli {{.*}} : tensor<16x32xi32>
// CHECK: tt.extern_elementwise {{.*}} -> tensor<16x32xi32>
// CHECK: tt.elementwise_inline_asm {{.*}} -> tensor<16x32xi32>
tt.func @kept_wide(%column: tensor<16x1xi32>, %row: tensor<1x32xi32>) -> (!wide, !wide, !wide, !wide) {
  %0 = tt.broadcast %column : tensor<16x1xi32> -> !wide
  %1 = tt.broadcast %row : tensor<1x32xi32> -> !wide
  %unlike = arith.addi %0, %1 : !wide
  %hinted = arith.muli %0, %0 {tt.constancy = dense<[1, 32]> : tensor<2xi32>} : !wide
  %impure = tt.extern_elementwise %0 {libname = "", libpath = "", pure = false, symbol = "next"} : (!wide) -> !wide
  %lane = tt.elementwise_inline_asm "add.u32 $0, $1, %laneid;" {constraints = "=r,r", packed_element = 1 : i32, pure = true} %0 : !wide -> !wide
  tt.return %unlike, %hinted, %impure, %lane : !wide, !wide, !wide, !wide
}
