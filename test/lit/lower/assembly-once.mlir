// Assembly that adds to memory runs once for each element, whatever other assembly reads %tid. Under
// a branch on the thread's number it runs in the thread that takes the branch.
// RUN: tt-run %s --device sim --grid 1 | FileCheck %s
// CHECK: sum 48
// CHECK: count 100

tt.func public @kernel(%cells: !tt.ptr<i32>, %count: !tt.ptr<i32>) {
  %zero = arith.constant 0 : i32
  %zeros = arith.constant dense<0> : tensor<16xi32>
  %range = tt.make_range {start = 0 : i32, end = 16 : i32} : tensor<16xi32>
  %bases = tt.splat %cells : !tt.ptr<i32> -> tensor<16x!tt.ptr<i32>>
  %pointers = tt.addptr %bases, %range : tensor<16x!tt.ptr<i32>>, tensor<16xi32>
  tt.store %pointers, %zeros : tensor<16x!tt.ptr<i32>>
  tt.store %count, %zero : !tt.ptr<i32>
  gpu.barrier
  %thread = tt.elementwise_inline_asm "mov.u32 $0, %tid.x;" {constraints = "=r", packed_element = 1 : i32, pure = true} -> i32
  %chosen = arith.constant 37 : i32
  %is_chosen = arith.cmpi eq, %thread, %chosen : i32
  scf.if %is_chosen {
    %old = tt.elementwise_inline_asm "atom.global.add.u32 $0, [$1], 100;" {constraints = "=r,l", packed_element = 1 : i32, pure = false} %count : !tt.ptr<i32> -> i32
  }
  %olds = tt.elementwise_inline_asm "atom.global.add.u32 $0, [$1], 3;" {constraints = "=r,l", packed_element = 1 : i32, pure = false} %pointers : tensor<16x!tt.ptr<i32>> -> tensor<16xi32>
  gpu.barrier
  %values = tt.load %pointers : tensor<16x!tt.ptr<i32>>
  %sum = "tt.reduce"(%values) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    %both = arith.addi %a, %b : i32
    tt.reduce.return %both : i32
  }) : (tensor<16xi32>) -> i32
  %counted = tt.load %count : !tt.ptr<i32>
  tt.print "sum " {hex = false, isSigned = array<i32: 1>} : %sum : i32
  tt.print "count " {hex = false, isSigned = array<i32: 1>} : %counted : i32
  tt.return
}
