// Each form of TTIR that differs from ours.
// RUN: tt-opt --split-input-file --verify-roundtrip %s | FileCheck %s

// CHECK-LABEL: @triton_2
tt.func @triton_2(%p: !tt.ptr<f32, 1>, %q: !tt.ptr<!tt.ptr<i32>>, %a: tensor<16x16xf32>) {
  // CHECK: tt.get_num_programs y : i32
  %n = tt.get_num_programs {axis = 1 : i32} : i32
  // CHECK: tt.splat %arg0 : !tt.ptr<f32> -> tensor<16x16x!tt.ptr<f32>>
  %ps = tt.splat %p : (!tt.ptr<f32, 1>) -> tensor<16x16x!tt.ptr<f32, 1>>
  // CHECK: tt.load %1 cacheModifier = cg evictionPolicy = evict_last : tensor<16x16x!tt.ptr<f32>>
  %x = tt.load %ps {cache = 3 : i32, evict = 3 : i32, isVolatile = false} : tensor<16x16xf32>
  // CHECK: tt.load %arg1 : !tt.ptr<!tt.ptr<i32>>
  %r = tt.load %q {cache = 1 : i32, evict = 1 : i32, isVolatile = false} : !tt.ptr<i32>
  // CHECK: tt.store %3, %0 : !tt.ptr<i32>
  tt.store %r, %n {cache = 1 : i32, evict = 1 : i32} : i32
  // CHECK: tt.trans %2 {order = array<i32: 1, 0>}
  %t = tt.trans %x : (tensor<16x16xf32>) -> tensor<16x16xf32>
  // CHECK: tt.dot %2, %4, %arg2, inputPrecision = tf32 :
  %d = tt.dot %x, %t, %a {allowTF32 = true, transA = false, transB = false} : tensor<16x16xf32> * tensor<16x16xf32> -> tensor<16x16xf32>
  // CHECK: tt.dot %2, %4, %arg2 :
  %e = tt.dot %x, %t, %a {allowTF32 = false} : tensor<16x16xf32> * tensor<16x16xf32> -> tensor<16x16xf32>
  // CHECK: arith.maxnumf
  %m = arith.maxf %d, %e : tensor<16x16xf32>
  // CHECK: tt.reshape %7 allow_reorder :
  %v = tt.view %m : (tensor<16x16xf32>) -> tensor<256xf32>
  // CHECK: tt.cat %8, %8 : tensor<256xf32> -> tensor<512xf32>
  %c = tt.cat %v, %v : (tensor<256xf32>, tensor<256xf32>) -> tensor<512xf32>
  // CHECK: tt.fp_to_fp %8, rounding = rtne : tensor<256xf32> -> tensor<256xf8E4M3FN>
  %narrow = tt.fp_to_fp %v : tensor<256xf32> -> tensor<256xf8E4M3FNUZ>
  // CHECK: tt.fp_to_fp %10 : tensor<256xf8E4M3FN>
  %wide = tt.fp_to_fp %narrow : tensor<256xf8E4M3FNUZ> -> tensor<256xf16>
  // CHECK: tt.atomic_rmw add, relaxed, gpu
  %old = "tt.atomic_rmw"(%r, %n) <{atomic_rmw_op = 4 : i32, sem = 1 : i32}> : (!tt.ptr<i32>, i32) -> i32
  // CHECK: tt.extern_elementwise {{.*}} pure = true
  %erf = tt.pure_extern_elementwise %v {libname = "", libpath = "", symbol = "__nv_erff"} : (tensor<256xf32>) -> tensor<256xf32>
  // CHECK: reverse = false
  %sums = "tt.scan"(%v) <{axis = 0 : i32}> ({
  ^bb0(%l: f32, %k: f32):
    tt.scan.return %l : f32
  }) : (tensor<256xf32>) -> tensor<256xf32>
  // CHECK: tt.print "tt.memdesc" {hex = false, isSigned = array<i32>}
  tt.print "tt.memdesc"
  // CHECK: tt.print "n" {hex = false, isSigned = array<i32: 1, 1>} :
  tt.print "n" : %n, %old : i32, i32
  tt.return
}

// -----

// CHECK-LABEL: @triton_3_1
// CHECK-SAME: !tt.ptr<f8E4M3FN>
tt.func @triton_3_1(%p: !tt.ptr<f8E4M3FNUZ>, %x: tensor<4xi32>, %ok: i1) {
  // CHECK: tt.reshape %arg1 allow_reorder :
  %a = tt.reshape %x {allow_reorder = true} : tensor<4xi32> -> tensor<2x2xi32>
  // CHECK: tt.reshape %arg1 :
  %b = tt.reshape %x {allow_reorder = false} : tensor<4xi32> -> tensor<2x2xi32>
  // CHECK: tt.assert %arg2, "a, b" : i1
  tt.assert %ok, "a, b", "file.py", "kernel", 12 : i1
  // CHECK: {hex = true, isSigned = array<i32: 1>}
  tt.print "x" {hex = true} : %x : tensor<4xi32>
  tt.return
}

// -----

// CHECK-LABEL: @triton_3_2
tt.func @triton_3_2(%a: tensor<64x64xi8>, %scale: tensor<64x4xi8>, %b: tensor<128x64xbf16>, %c: tensor<64x64xf32>, %ok: i1) {
  // CHECK: tt.dot_scaled %arg0 scale %arg1, %arg2, %arg3 lhs = e2m1 rhs = bf16
  %d = tt.dot_scaled %a, %scale, %b, %c lhs = e2m1 rhs = bf16 : tensor<64x64xi8>, tensor<64x4xi8> * tensor<128x64xbf16> -> tensor<64x64xf32>
  // CHECK: llvm.intr.assume %arg4
  "llvm.intr.assume"(%ok) : (i1) -> ()
  tt.return
}

// -----

// CHECK-LABEL: @triton_3_9
// CHECK-SAME: !tt.ptr<f32, 4>
// CHECK-SAME: !tt.tensordesc<tensor<32x64xf16>>
tt.func @triton_3_9(%p: !tt.ptr<f32, "constant">, %d: !tt.tensordesc<32x64xf16>, %q: tensor<4x!tt.ptr<f32>>, %mask: tensor<4xi1>) {
  // CHECK: tt.load %arg0 cacheModifier = ca evictionPolicy = evict_last :
  %x = tt.load %p {cachePolicy = #tt.cache_policy<cache_modifier = ca, eviction_policy = evict_last>} : !tt.ptr<f32, "constant">
  // CHECK: arith.divf
  %y = tt.approx_divf %x, %x : f32
  // CHECK-NEXT: gpu.barrier
  ttg.barrier local|global_read
  // CHECK: %[[BITS:.*]] = tt.atomic_rmw or, acquire, gpu, %{{.*}}, %cst, %arg3
  // CHECK: %[[SEEN:.*]] = tt.bitcast %[[BITS]] : tensor<4xi32> -> tensor<4xf32>
  %seen = tt.atomic_load acquire, gpu, %q, %mask : (tensor<4x!tt.ptr<f32>>, tensor<4xi1>) -> tensor<4xf32>
  // CHECK: tt.atomic_rmw exch, release, sys, %arg2, %[[SEEN]], %arg3
  tt.atomic_store release, sys, %q, %seen, %mask : tensor<4x!tt.ptr<f32>>
  // CHECK: griddepcontrol.wait
  tt.grid_dependency_wait
  tt.return
}

// -----

// CHECK-LABEL: @front_end_of_3_1
tt.func @front_end_of_3_1() -> i32 {
  // CHECK: ub.poison : i32
  %later = llvm.mlir.undef : i32
  tt.return %later : i32
}

// -----

// CHECK-LABEL: @lowered
llvm.func @lowered() -> i32 {
  // CHECK: llvm.mlir.undef : i32
  %any = llvm.mlir.undef : i32
  llvm.return %any : i32
}
