// Triton 3.9's atomic loads and stores stay loads and stores, at every width.
// RUN: tt-compile %s --target sm_80 | FileCheck %s --implicit-check-not=atom.
// RUN: tt-compile %s --target sm_80 -O0 | FileCheck %s --implicit-check-not=atom.
// RUN: tt-compile %s --target sm_61 | FileCheck %s --check-prefix=PASCAL --implicit-check-not=atom.
// RUN: %if ptxas %{ tt-compile %s --target sm_80 --emit cubin -o %t.cubin %}
// RUN: %if ptxas-pascal %{ tt-compile %s --target sm_61 --emit cubin -o %t.cubin %}
// RUN: tt-run %s --device ref > %t.ref && grep changed %t.ref
// RUN: tt-run %s --device sim --target sm_80 | diff %t.ref -
// RUN: tt-run %s --device sim --target sm_61 | diff %t.ref -

// CHECK: ld.global.gpu.acquire.b32
// CHECK: st.global.sys.release.b32
// CHECK: ld.global.cta.relaxed.b8
// CHECK: st.global.gpu.relaxed.b8
// CHECK: ld.global.gpu.relaxed.b16
// CHECK: fence.acq_rel.gpu
// CHECK: st.global.gpu.relaxed.b16
// PASCAL: ld.volatile.global.b32
// PASCAL: membar.gl
// PASCAL: membar.sys
// PASCAL: st.volatile.global.b32
!halves = tensor<256x!tt.ptr<f16>>
tt.func public @copy(%a: !tt.ptr<f32>, %b: !tt.ptr<f32>, %c: !tt.ptr<i8>, %d: !tt.ptr<i8>, %e: !tt.ptr<f16>, %f: !tt.ptr<f16>) {
  %true = arith.constant true
  %word = tt.atomic_load acquire, gpu, %a, %true : (!tt.ptr<f32>, i1) -> f32
  tt.atomic_store release, sys, %b, %word, %true : !tt.ptr<f32>
  %byte = tt.atomic_load relaxed, cta, %c : (!tt.ptr<i8>) -> i8
  tt.atomic_store relaxed, gpu, %d, %byte : !tt.ptr<i8>

  %range = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32>
  %limit = arith.constant dense<201> : tensor<256xi32>
  %mask = arith.cmpi slt, %range, %limit : tensor<256xi32>
  %es = tt.splat %e : !tt.ptr<f16> -> !halves
  %fs = tt.splat %f : !tt.ptr<f16> -> !halves
  %from = tt.addptr %es, %range : !halves, tensor<256xi32>
  %to = tt.addptr %fs, %range : !halves, tensor<256xi32>
  %row = tt.atomic_load acquire, gpu, %from, %mask : (tensor<256x!tt.ptr<f16>>, tensor<256xi1>) -> tensor<256xf16>
  tt.atomic_store release, gpu, %to, %row, %mask : tensor<256x!tt.ptr<f16>>
  tt.return
}
