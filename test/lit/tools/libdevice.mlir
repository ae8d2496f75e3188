// REQUIRES: libdevice
// RUN: tt-compile %s | FileCheck %s --implicit-check-not=__nv_
// CHECK: .entry logarithm(
// CHECK: fma.rn.f32

// RUN: sed s/logf/no_such_function/ %s | %{status} tt-compile - | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: libdevice.10.bc has no function __nv_no_such_function
// UNKNOWN-NEXT: status 1

// RUN: sed s/logf/log/ %s | %{status} tt-compile - | FileCheck %s --check-prefix=TYPES
// TYPES: __nv_log is called with the wrong types; it is 'double (double)'
// TYPES-NEXT: status 1

// RUN: %{status} tt-compile %s --libdevice %s | FileCheck %s --check-prefix=BROKEN
// BROKEN: libdevice.mlir is not LLVM bitcode or text
// BROKEN: status 1

// A result is finished where it is called for.
// RUN: sed s/logf/sinf/ %s | tt-compile - --emit llir | FileCheck %s --check-prefix=PINNED
// PINNED: call void asm sideeffect "", "f"(float

// Both of tanh's formulas are computed, with no branch between them.
// RUN: sed s/logf/tanhf/ %s | tt-compile - | FileCheck %s --check-prefix=FLAT --implicit-check-not=bra
// FLAT: rcp.approx

// A kernel that calls nothing does not open it.
// RUN: tt-compile %{kernel} --libdevice %t.missing -o %t.ptx

llvm.func @__nv_logf(f32) -> f32
llvm.func @logarithm(%out: !llvm.ptr<1>, %x: f32) attributes {nvvm.kernel} {
  %y = llvm.call @__nv_logf(%x) : (f32) -> f32
  llvm.store %y, %out : f32, !llvm.ptr<1>
  llvm.return
}
