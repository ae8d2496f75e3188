// An error quotes the user's own line, with the caret under the user's own column.
// RUN: not tt-opt %s 2>&1 | FileCheck %s --strict-whitespace
// RUN: not tt-compile %s 2>&1 | FileCheck %s --strict-whitespace

tt.func @f(%p: !tt.ptr<f32, 1>) {
  %ps = tt.splat %p : (!tt.ptr<f32, 1>) -> tensor<4x!tt.ptr<f32, 1>>
  %x = tt.load %ps {cache = 1 : i32} : tensor<4xf32> %y = arith.maxf %x, %z : tensor<4xf32>
  tt.return
}
// CHECK: places.mlir:7:74: error: use of undeclared SSA value name
// CHECK-NEXT: {{^}}  %x = tt.load %ps {cache = 1 : i32} : tensor<4xf32> %y = arith.maxf %x, %z : tensor<4xf32>
// CHECK-NEXT: {{^ {73}\^$}}
