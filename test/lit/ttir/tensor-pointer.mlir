// RUN: tt-opt %s --rewrite-tensor-pointer --canonicalize | FileCheck %s --implicit-check-not='ptr<tensor'

// CHECK-LABEL: @unchecked
// CHECK: %[[CORNER:.*]] = tt.addptr %arg0, %{{.*}} : !tt.ptr<f32>, i64
// CHECK: %[[SPLAT:.*]] = tt.splat %[[CORNER]]
// CHECK: %[[P:.*]] = tt.addptr %[[SPLAT]]
// CHECK: %[[X:.*]] = tt.load %[[P]] cacheModifier = cg evictionPolicy = evict_last {isVolatile = true}
// CHECK: tt.store %{{[0-9]+}}, %[[X]] cacheModifier = cs :
tt.func @unchecked(%base: !tt.ptr<f32>, %n: i64, %i: i32) {
  %one = arith.constant 1 : i64
  %block = tt.make_tensor_ptr %base, [%n], [%one], [%i] {order = array<i32: 0>} : <tensor<64xf32>>
  %x = tt.load %block cacheModifier = cg evictionPolicy = evict_last {isVolatile = true, padding = 1 : i32} : !tt.ptr<tensor<64xf32>>
  tt.store %block, %x cacheModifier = cs : !tt.ptr<tensor<64xf32>>
  tt.return
}

// Only the offset that moves stays in the loop, and masks compare i32.
// CHECK-LABEL: @in_a_loop
// CHECK: %[[NAN:.*]] = arith.constant dense<0x7FFF>
// CHECK: scf.for {{.*}} -> (i64)
// CHECK: arith.cmpi slt, {{.*}} : tensor<32xi32>
// CHECK: tt.load %{{.*}}, %{{.*}}, %[[NAN]]
tt.func @in_a_loop(%base: !tt.ptr<f16>, %n: i64, %k: i32, %out: tensor<16x32x!tt.ptr<f16>>) {
  %one = arith.constant 1 : i64
  %zero = arith.constant 0 : i32
  %step = arith.constant 32 : i32
  %first = tt.make_tensor_ptr %base, [%n, %n], [%n, %one], [%k, %zero] {order = array<i32: 1, 0>} : <tensor<16x32xf16>>
  %last = scf.for %i = %zero to %k step %step iter_args(%block = %first) -> !tt.ptr<tensor<16x32xf16>> : i32 {
    %x = tt.load %block {boundaryCheck = array<i32: 1>, padding = 2 : i32} : !tt.ptr<tensor<16x32xf16>>
    tt.store %out, %x : tensor<16x32x!tt.ptr<f16>>
    %next = tt.advance %block, [%zero, %step] : <tensor<16x32xf16>>
    scf.yield %next : !tt.ptr<tensor<16x32xf16>>
  }
  tt.return
}

// CHECK-LABEL: @made_from_itself_in_dead_code(%arg0: i32)
tt.func @made_from_itself_in_dead_code(%i: i32) {
  tt.return
^unreachable:
  %block = tt.advance %block, [%i] : <tensor<8xf32>>
  %x = tt.load %block : !tt.ptr<tensor<8xf32>>
  tt.return
}
