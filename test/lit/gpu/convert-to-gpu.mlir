// RUN: tt-opt --split-input-file --convert-to-gpu --target=sm_75 --num-warps=2 %s | FileCheck %s

// One layout for each shape reaches through loops, branches and calls, with no conversion.
// CHECK: #[[ROWS:.*]] = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [2, 16], warpsPerCTA = [2, 1], order = [1, 0]}>
// CHECK: module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 2 : i32, ttg.target = "cuda:75", "ttg.threads-per-warp" = 32 : i32}
// CHECK-NOT: convert_layout
// CHECK: tt.func private @pass_on(%arg0: tensor<8x16xf32, #[[ROWS]]>) -> tensor<8x16xf32, #[[ROWS]]>
// CHECK: ^bb1(%{{.*}}: tensor<8x16xf32, #[[ROWS]]>)
// CHECK: arith.constant dense<1.0{{.*}}> : tensor<8x16xf32, #[[ROWS]]>
// CHECK: scf.for {{.*}} -> (tensor<8x16xf32, #[[ROWS]]>)
// CHECK-NOT: convert_layout
tt.func private @pass_on(%x: tensor<8x16xf32>) -> tensor<8x16xf32> {
  cf.br ^next(%x : tensor<8x16xf32>)
^next(%y: tensor<8x16xf32>):
  tt.return %y : tensor<8x16xf32>
}
tt.func @control_flow(%n: i32) {
  %one = arith.constant dense<1.0> : tensor<8x16xf32>
  %last = scf.for %i = %n to %n step %n iter_args(%x = %one) -> tensor<8x16xf32> : i32 {
    %y = tt.call @pass_on(%x) : (tensor<8x16xf32>) -> tensor<8x16xf32>
    scf.yield %y : tensor<8x16xf32>
  }
  tt.return
}

// -----

// CHECK-LABEL: @dot
// CHECK: %[[A:.*]] = ttg.convert_layout %arg0 {{.*}} #ttg.dot_op<{opIdx = 0, parent = #[[TILED:blocked[0-9]*]]}>>
// CHECK: %[[B:.*]] = ttg.convert_layout %arg0 {{.*}} #ttg.dot_op<{opIdx = 1, parent = #[[TILED]]}>>
// CHECK: tt.dot %[[A]], %[[B]], {{.*}} -> tensor<32x32xf32, #[[TILED]]>
tt.func @dot(%x: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %y = tt.dot %x, %x, %x : tensor<32x32xf32> * tensor<32x32xf32> -> tensor<32x32xf32>
  tt.return %y : tensor<32x32xf32>
}

// -----

// CHECK-LABEL: @slices
// CHECK: }) : (tensor<8x16xf32, #[[WHOLE:blocked[0-9]*]]>) -> tensor<8xf32, #ttg.slice<{dim = 1, parent = #[[WHOLE]]}>>
// CHECK: tt.expand_dims {{.*}} tensor<8xf32, #ttg.slice<{dim = 0, parent = #[[ROW:blocked[0-9]*]]}>> -> tensor<1x8xf32, #[[ROW]]>
tt.func @slices(%x: tensor<8x16xf32>) -> tensor<1x8xf32> {
  %sums = "tt.reduce"(%x) <{axis = 1 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %c = arith.addf %a, %b : f32
    tt.reduce.return %c : f32
  }) : (tensor<8x16xf32>) -> tensor<8xf32>
  %row = tt.expand_dims %sums {axis = 0 : i32} : tensor<8xf32> -> tensor<1x8xf32>
  tt.return %row : tensor<1x8xf32>
}

// -----

// Layouts that are there stay, even ones that this pass would not choose.
#given = #ttg.blocked<{sizePerThread = [2, 2], threadsPerWarp = [4, 8], warpsPerCTA = [1, 8], order = [0, 1]}>
// CHECK: #[[GIVEN:.*]] = #ttg.blocked<{sizePerThread = [2, 2],
// CHECK: "ttg.num-warps" = 8
// CHECK-LABEL: @has_layouts
// CHECK-NEXT: tt.trans %arg0 {{.*}} #[[GIVEN]]> -> tensor<32x32xf32, #[[GIVEN]]>
// CHECK-NEXT: tt.return
tt.func @has_layouts(%x: tensor<32x32xf32, #given>) {
  %y = tt.trans %x {order = array<i32: 1, 0>} : tensor<32x32xf32, #given> -> tensor<32x32xf32, #given>
  tt.return
}
