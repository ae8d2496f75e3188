// RUN: tt-compile %s --target sm_80 | FileCheck %s --check-prefixes=CHECK,AMPERE
// RUN: tt-compile %s --target sm_61 | FileCheck %s --check-prefixes=CHECK,PASCAL --implicit-check-not=evict

#four = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
!pointers = tensor<128x!tt.ptr<f32>, #four>
!indices = tensor<128xi32, #four>
module attributes {"ttg.num-warps" = 1 : i32} {

// CHECK-LABEL: .entry aligned(
// CHECK: ld.global.v4.b32
// CHECK-NOT: ld.global
// CHECK: {{^[[:space:]]*}}st.global.v4.b32
tt.func @aligned(%p: !tt.ptr<f32> {tt.divisibility = 16 : i32}) {
  %i = tt.make_range {start = 0 : i32, end = 128 : i32} : !indices
  %base = tt.splat %p : !tt.ptr<f32> -> !pointers
  %at = tt.addptr %base, %i : !pointers, !indices
  %x = tt.load %at : !pointers
  %y = arith.negf %x : tensor<128xf32, #four>
  tt.store %at, %y : !pointers
  tt.return
}

// The mask may end anywhere, and what it hides is zero.
// CHECK-LABEL: .entry ragged(
// CHECK: mov.b32 [[FIRST:%r[0-9]+]], 0;
// CHECK: @%p{{[0-9]+}} ld.global.b32
// CHECK-COUNT-3: @%p{{[0-9]+}} ld.global.b32
// CHECK: st.global.v4.b32
tt.func @ragged(%p: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %n: i32) {
  %i = tt.make_range {start = 0 : i32, end = 128 : i32} : !indices
  %end = tt.splat %n : i32 -> !indices
  %mask = arith.cmpi slt, %i, %end : !indices
  %base = tt.splat %p : !tt.ptr<f32> -> !pointers
  %at = tt.addptr %base, %i : !pointers, !indices
  %x = tt.load %at, %mask : !pointers
  tt.store %at, %x : !pointers
  tt.return
}

// A thread's four registers read one address once, and one thread of the warp stores a scalar.
// CHECK-LABEL: .entry copies(
// CHECK: ld.global.b32
// CHECK-NOT: ld.global
// CHECK: st.global.v4.b32
// CHECK: @%p{{[0-9]+}} st.global.b32
tt.func @copies(%p: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %s: f32) {
  %i = tt.make_range {start = 0 : i32, end = 128 : i32} : !indices
  %base = tt.splat %p : !tt.ptr<f32> -> !pointers
  %at = tt.addptr %base, %i : !pointers, !indices
  %x = tt.load %base : !pointers
  tt.store %at, %x : !pointers
  tt.store %p, %s : !tt.ptr<f32>
  tt.return
}

// CHECK-LABEL: .entry hints(
// AMPERE: createpolicy.fractional.L2::evict_last.b64
// AMPERE: ld.global.L1::evict_last.L2::cache_hint.b32
// PASCAL: ld.global.b32
// CHECK: ld.volatile.global.b32
// CHECK: st.global.cs.b32
tt.func @hints(%p: !tt.ptr<f32>) {
  %x = tt.load %p evictionPolicy = evict_last : !tt.ptr<f32>
  %y = tt.load %p {isVolatile = true} : !tt.ptr<f32>
  %sum = arith.addf %x, %y : f32
  tt.store %p, %sum cacheModifier = cs : !tt.ptr<f32>
  tt.return
}
}
