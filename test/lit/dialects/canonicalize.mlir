// RUN: tt-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: @constants
// CHECK-DAG: %[[FILLED:.*]] = arith.constant dense<1.500000e+00> : tensor<8x4xbf16>
// CHECK-DAG: %[[ZERO:.*]] = arith.constant dense<-0.000000e+00> : tensor<4xf8E5M2>
// CHECK-DAG: %[[FIVE:.*]] = arith.constant 5 : i32
// CHECK: tt.return %[[FILLED]], %[[ZERO]], %[[FIVE]]
tt.func @constants() -> (tensor<8x4xbf16>, tensor<4xf8E5M2>, i32) {
  %x = arith.constant 1.5 : bf16
  %0 = tt.splat %x : bf16 -> tensor<4xbf16>
  %1 = tt.expand_dims %0 {axis = 1 : i32} : tensor<4xbf16> -> tensor<4x1xbf16>
  %2 = tt.broadcast %1 : tensor<4x1xbf16> -> tensor<4x8xbf16>
  %3 = tt.trans %2 {order = array<i32: 1, 0>} : tensor<4x8xbf16> -> tensor<8x4xbf16>
  %zero = arith.constant dense<-0.0> : tensor<4xf32>
  %4 = tt.fp_to_fp %zero, rounding = rtne : tensor<4xf32> -> tensor<4xf8E5M2>
  %5 = tt.make_range {start = 5 : i32, end = 6 : i32} : tensor<1xi32>
  %6 = tt.unsplat %5 : tensor<1xi32>
  tt.return %3, %4, %6 : tensor<8x4xbf16>, tensor<4xf8E5M2>, i32
}

// CHECK-LABEL: @repeats
// CHECK-NEXT: tt.splat %arg0 : f32 -> tensor<2x4x1xf32>
// CHECK-NEXT: %[[NARROW:.*]] = tt.expand_dims %arg1
// CHECK-NEXT: tt.broadcast %[[NARROW]] : tensor<1x1xf32> -> tensor<4x8xf32>
tt.func @repeats(%x: f32, %one: tensor<1xf32>) -> (tensor<2x4x1xf32>, tensor<4x8xf32>) {
  %0 = tt.splat %x : f32 -> tensor<8xf32>
  %1 = tt.reshape %0 : tensor<8xf32> -> tensor<2x4xf32>
  %2 = tt.expand_dims %1 {axis = 2 : i32} : tensor<2x4xf32> -> tensor<2x4x1xf32>
  %3 = tt.broadcast %one : tensor<1xf32> -> tensor<8xf32>
  %4 = tt.expand_dims %3 {axis = 0 : i32} : tensor<8xf32> -> tensor<1x8xf32>
  %5 = tt.broadcast %4 : tensor<1x8xf32> -> tensor<4x8xf32>
  tt.return %2, %5 : tensor<2x4x1xf32>, tensor<4x8xf32>
}

// CHECK-LABEL: @chains
// CHECK-NEXT: tt.trans %arg0 {order = array<i32: 2, 1, 0>}
// CHECK-NEXT: tt.reshape %arg0 : tensor<2x4x8xf32> -> tensor<8x8xf32>
// CHECK-NEXT: %[[MIXED:.*]] = tt.reshape %arg0 allow_reorder
// CHECK-NEXT: tt.reshape %[[MIXED]] :
tt.func @chains(%x: tensor<2x4x8xf32>) -> (tensor<8x4x2xf32>, tensor<8x8xf32>, tensor<8x8xf32>) {
  %0 = tt.trans %x {order = array<i32: 1, 2, 0>} : tensor<2x4x8xf32> -> tensor<4x8x2xf32>
  %1 = tt.trans %0 {order = array<i32: 1, 0, 2>} : tensor<4x8x2xf32> -> tensor<8x4x2xf32>
  %2 = tt.reshape %x : tensor<2x4x8xf32> -> tensor<64xf32>
  %3 = tt.reshape %2 : tensor<64xf32> -> tensor<8x8xf32>
  %4 = tt.reshape %x allow_reorder : tensor<2x4x8xf32> -> tensor<64xf32>
  %5 = tt.reshape %4 : tensor<64xf32> -> tensor<8x8xf32>
  tt.return %1, %3, %5 : tensor<8x4x2xf32>, tensor<8x8xf32>, tensor<8x8xf32>
}

// CHECK-LABEL: @inverses
// CHECK-NEXT: tt.return %arg0, %arg1, %arg2
tt.func @inverses(%p: !tt.ptr<f32>, %x: tensor<4x2xf32>, %y: tensor<4xf32>) -> (!tt.ptr<f32>, tensor<4x2xf32>, tensor<4xf32>) {
  %zero = arith.constant 0 : i32
  %0 = tt.ptr_to_int %p : !tt.ptr<f32> -> i64
  %1 = tt.int_to_ptr %0 : i64 -> !tt.ptr<f32>
  %2 = tt.bitcast %1 : !tt.ptr<f32> -> !tt.ptr<i8>
  %3 = tt.addptr %2, %zero : !tt.ptr<i8>, i32
  %4 = tt.bitcast %3 : !tt.ptr<i8> -> !tt.ptr<f32>
  %left, %right = tt.split %x : tensor<4x2xf32> -> tensor<4xf32>
  %5 = tt.join %left, %right : tensor<4xf32> -> tensor<4x2xf32>
  %6 = tt.join %left, %y : tensor<4xf32> -> tensor<4x2xf32>
  %7:2 = tt.split %6 : tensor<4x2xf32> -> tensor<4xf32>
  tt.return %4, %5, %7#1 : !tt.ptr<f32>, tensor<4x2xf32>, tensor<4xf32>
}

// CHECK-LABEL: @kept
// CHECK: tt.addptr {{.*}}tt.divisibility
// CHECK: tt.split
// CHECK: tt.join
tt.func @kept(%p: !tt.ptr<f32>, %x: tensor<4x2xf32>) -> (!tt.ptr<f32>, tensor<4x2xf32>) {
  %zero = arith.constant 0 : i32
  %hinted = tt.addptr %p, %zero {tt.divisibility = dense<16> : tensor<1xi32>} : !tt.ptr<f32>, i32
  %left, %right = tt.split %x : tensor<4x2xf32> -> tensor<4xf32>
  %swapped = tt.join %right, %left : tensor<4xf32> -> tensor<4x2xf32>
  tt.return %hinted, %swapped : !tt.ptr<f32>, tensor<4x2xf32>
}

// CHECK-LABEL: @constant_masks
// CHECK-NEXT: %[[ZERO:.*]] = arith.constant 0.0
// CHECK-NEXT: %[[X:.*]] = tt.load %arg0 cacheModifier = cg :
// CHECK-NEXT: tt.store %arg0, %[[X]] cacheModifier = cs :
// CHECK-NEXT: tt.return %arg1, %[[ZERO]]
tt.func @constant_masks(%p: !tt.ptr<f32>, %other: f32) -> (f32, f32) {
  %true = arith.constant true
  %false = arith.constant false
  %0 = tt.load %p, %true, %other cacheModifier = cg : !tt.ptr<f32>
  %1 = tt.load %p, %false, %other : !tt.ptr<f32>
  %2 = tt.load %p, %false : !tt.ptr<f32>
  tt.store %p, %0, %true cacheModifier = cs : !tt.ptr<f32>
  tt.store %p, %0, %false : !tt.ptr<f32>
  tt.assert %true, "holds" : i1
  tt.return %1, %2 : f32, f32
}

#narrow = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#wide = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!narrow = tensor<512xi32, #narrow>
!wide = tensor<512xi32, #wide>
!buffer = !ttg.memdesc<512xi32, #shared, #ttg.shared_memory, mutable>

// CHECK-LABEL: @free_conversions
// CHECK-NOT: ttg.convert_layout
// CHECK: tt.return %arg0
tt.func @free_conversions(%x: !narrow, %n: i32) -> (!narrow, !wide, !wide, !wide) {
  %there = ttg.convert_layout %x : !narrow -> !wide
  %back = ttg.convert_layout %there : !wide -> !narrow
  %constant = arith.constant dense<3> : !narrow
  %splat = tt.splat %n : i32 -> !narrow
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : !narrow
  %0 = ttg.convert_layout %constant : !narrow -> !wide
  %1 = ttg.convert_layout %splat : !narrow -> !wide
  %2 = ttg.convert_layout %range : !narrow -> !wide
  tt.return %back, %0, %1, %2 : !narrow, !wide, !wide, !wide
}

// The load must stay before the store.
// CHECK-LABEL: @through_shared_memory
// CHECK-NEXT: ttg.local_alloc %arg0
// CHECK-NEXT: %[[X:.*]] = ttg.local_load
// CHECK-NEXT: ttg.local_store %arg0
// CHECK-NEXT: tt.return %[[X]]
tt.func @through_shared_memory(%x: !narrow) -> !wide {
  %wide = ttg.convert_layout %x : !narrow -> !wide
  %buffer = ttg.local_alloc %wide : (!wide) -> !buffer
  %loaded = ttg.local_load %buffer : !buffer -> !narrow
  ttg.local_store %wide, %buffer : !wide -> !buffer
  %result = ttg.convert_layout %loaded : !narrow -> !wide
  tt.return %result : !wide
}
