// RUN: tt-opt %s --combine | FileCheck %s
// RUN: tt-opt %s --combine=no-fma=true | FileCheck %s --check-prefix=UNFUSED

!a = tensor<16x16xf16>
!c = tensor<16x16xf32>

// CHECK-LABEL: @add_into_dot
// CHECK-NEXT: %[[X:.*]] = math.exp
// CHECK-NEXT: %[[D:.*]] = tt.dot %arg0, %arg0, %[[X]]
// CHECK-NEXT: tt.return %[[D]]
tt.func @add_into_dot(%a: !a, %c: !c) -> !c {
  %zero = arith.constant dense<0.0> : !c
  %d = tt.dot %a, %a, %zero : !a * !a -> !c
  %x = math.exp %c : !c
  %sum = arith.addf %x, %d : !c
  tt.return %sum : !c
}

// CHECK-LABEL: @dots_that_keep_their_add
// CHECK-COUNT-4: arith.addf
tt.func @dots_that_keep_their_add(%a: !a, %c: !c, %n: i32) -> (!c, !c) {
  %zero = arith.constant dense<0.0> : !c
  %started = tt.dot %a, %a, %c : !a * !a -> !c
  %0 = arith.addf %started, %c : !c
  %shared = tt.dot %a, %a, %zero : !a * !a -> !c
  %1 = arith.addf %shared, %0 : !c
  %imprecise = tt.dot %a, %a, %zero {maxNumImpreciseAcc = 32 : i32} : !a * !a -> !c
  %2 = arith.addf %imprecise, %1 : !c
  %outside = tt.dot %a, %a, %zero : !a * !a -> !c
  %3 = scf.for %i = %n to %n step %n iter_args(%total = %2) -> !c : i32 {
    %next = arith.addf %outside, %total : !c
    scf.yield %next : !c
  }
  tt.return %3, %shared : !c, !c
}

!p = tensor<8x!tt.ptr<f32>>
!x = tensor<8xf32>

// CHECK-LABEL: @select_into_load
// CHECK-NEXT: %[[X:.*]] = tt.load %arg0, %arg1, %arg2 cacheModifier = cg
// CHECK-NEXT: tt.return %[[X]]
tt.func @select_into_load(%p: !p, %mask: tensor<8xi1>, %other: !x) -> !x {
  %x = tt.load %p, %mask cacheModifier = cg : !p
  %y = arith.select %mask, %x, %other : tensor<8xi1>, !x
  tt.return %y : !x
}

// CHECK-LABEL: @loads_that_keep_their_select
// CHECK-COUNT-3: arith.select
tt.func @loads_that_keep_their_select(%p: !p, %mask: tensor<8xi1>, %wider: tensor<8xi1>, %other: !x) -> (!x, !x, !x) {
  %unlike = tt.load %p, %wider : !p
  %0 = arith.select %mask, %unlike, %other : tensor<8xi1>, !x
  %shared = tt.load %p, %mask : !p
  %1 = arith.select %mask, %shared, %0 : tensor<8xi1>, !x
  %early = tt.load %p, %mask : !p
  %late = math.exp %other : !x
  %2 = arith.select %mask, %early, %late : tensor<8xi1>, !x
  tt.return %1, %2, %shared : !x, !x, !x
}

// CHECK-LABEL: @offsets
// CHECK: %[[SUM:.*]] = arith.constant -4 : i32
// CHECK: tt.addptr %arg0, %[[SUM]]
// CHECK: %[[FAR:.*]] = tt.addptr %arg0, %c2147483647_i32
// CHECK: tt.addptr %[[FAR]], %c3_i32
tt.func @offsets(%p: !tt.ptr<i8>) -> (!tt.ptr<i8>, !tt.ptr<i8>) {
  %three = arith.constant 3 : i32
  %back = arith.constant -7 : i32
  %most = arith.constant 2147483647 : i32
  %0 = tt.addptr %p, %three : !tt.ptr<i8>, i32
  %near = tt.addptr %0, %back : !tt.ptr<i8>, i32
  %1 = tt.addptr %p, %most : !tt.ptr<i8>, i32
  %wraps = tt.addptr %1, %three : !tt.ptr<i8>, i32
  tt.return %near, %wraps : !tt.ptr<i8>, !tt.ptr<i8>
}

// The maximum of the same products is no dot.
// CHECK-LABEL: @sum_of_products
// CHECK: tt.dot %arg0, %arg1, %{{[a-z_0-9]*}} : tensor<16x32xf32> * tensor<32x16xf32>
// CHECK-NOT: tt.dot
// CHECK: "tt.reduce"
// CHECK-NOT: "tt.reduce"
// UNFUSED-LABEL: @sum_of_products
// UNFUSED-NOT: tt.dot
// UNFUSED: tt.return
tt.func @sum_of_products(%a: tensor<16x32xf32>, %b: tensor<32x16xf32>) -> (!c, !c) {
  %0 = tt.expand_dims %a {axis = 2 : i32} : tensor<16x32xf32> -> tensor<16x32x1xf32>
  %1 = tt.expand_dims %b {axis = 0 : i32} : tensor<32x16xf32> -> tensor<1x32x16xf32>
  %2 = tt.broadcast %0 : tensor<16x32x1xf32> -> tensor<16x32x16xf32>
  %3 = tt.broadcast %1 : tensor<1x32x16xf32> -> tensor<16x32x16xf32>
  %4 = arith.mulf %3, %2 : tensor<16x32x16xf32>
  %sum = "tt.reduce"(%4) <{axis = 1 : i32}> ({
  ^bb0(%x: f32, %y: f32):
    %z = arith.addf %x, %y : f32
    tt.reduce.return %z : f32
  }) : (tensor<16x32x16xf32>) -> !c
  %5 = arith.mulf %2, %3 : tensor<16x32x16xf32>
  %max = "tt.reduce"(%5) <{axis = 1 : i32}> ({
  ^bb0(%x: f32, %y: f32):
    %z = arith.maxnumf %x, %y : f32
    tt.reduce.return %z : f32
  }) : (tensor<16x32x16xf32>) -> !c
  tt.return %sum, %max : !c, !c
}

// CHECK-LABEL: @reshape_into_load
// CHECK-NEXT: %[[P:.*]] = tt.reshape %arg0
// CHECK-NEXT: %[[M:.*]] = tt.reshape %arg1
// CHECK-NEXT: tt.load %[[P]], %[[M]] : tensor<16x16x!tt.ptr<f16>>
// CHECK-NEXT: tt.descriptor_load {{.*}} -> tensor<16x16xf16>
// CHECK-NEXT: tt.trans
!map = !tt.tensordesc<tensor<1x16x1x16xf16, #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16, rank = 4}>>>
tt.func @reshape_into_load(%p: tensor<2x8x16x!tt.ptr<f16>>, %m: tensor<2x8x16xi1>, %map: !map, %i: i32, %c: !c) -> !c {
  %groups = tt.load %p, %m : tensor<2x8x16x!tt.ptr<f16>>
  %head = tt.descriptor_load %map[%i, %i, %i, %i] : !map -> tensor<1x16x1x16xf16>
  %a = tt.reshape %groups : tensor<2x8x16xf16> -> !a
  %rows = tt.reshape %head : tensor<1x16x1x16xf16> -> !a
  %b = tt.trans %rows {order = array<i32: 1, 0>} : !a -> !a
  %d = tt.dot %a, %b, %c : !a * !a -> !c
  tt.return %d : !c
}

// CHECK-LABEL: @softmax_weights
// CHECK: math.exp2
// CHECK: tt.dot
// CHECK: tt.extern_elementwise
tt.func @softmax_weights(%scores: !c, %top: !c, %values: !a) -> (!c, !c) {
  %below = arith.subf %scores, %top : !c
  %weights = tt.extern_elementwise %below {libname = "", libpath = "", pure = true, symbol = "__nv_exp2f"} : (!c) -> !c
  %narrow = arith.truncf %weights : !c to !a
  %total = tt.dot %narrow, %values, %top : !a * !a -> !c
  %alone = tt.extern_elementwise %below {libname = "", libpath = "", pure = true, symbol = "__nv_exp2f"} : (!c) -> !c
  tt.return %total, %alone : !c, !c
}

// CHECK-LABEL: @fifth_power
// CHECK: %[[SQUARE:.*]] = tt.extern_elementwise %arg0, %arg0 {{.*}}__nv_fmul_rn
// CHECK: %[[FOURTH:.*]] = tt.extern_elementwise %[[SQUARE]], %[[SQUARE]]
// CHECK: tt.extern_elementwise %arg0, %[[FOURTH]]
// CHECK-NEXT: tt.return
tt.func @fifth_power(%x: f32) -> f32 {
  %five = arith.constant 5 : i32
  %power = tt.extern_elementwise %x, %five {libname = "", libpath = "", pure = true, symbol = "__nv_powif"} : (f32, i32) -> f32
  tt.return %power : f32
}

// An unsigned byte is never below zero, as its bits may be.
// CHECK-LABEL: @compared_with_zero
// CHECK: arith.cmpf ogt, %arg0, {{.*}} : bf16
// CHECK: arith.cmpi ne, %arg1, {{.*}} : i8
// CHECK: arith.cmpi slt, {{.*}} : i32
tt.func @compared_with_zero(%x: bf16, %mask: i8) -> (i1, i1, i1) {
  %zero = arith.constant 0.0 : f32
  %none = arith.constant 0 : i32
  %single = arith.extf %x : bf16 to f32
  %positive = arith.cmpf ogt, %single, %zero : f32
  %signed = arith.extsi %mask : i8 to i32
  %set = arith.cmpi ne, %signed, %none : i32
  %unsigned = arith.extui %mask : i8 to i32
  %negative = arith.cmpi slt, %unsigned, %none : i32
  tt.return %positive, %set, %negative : i1, i1, i1
}
