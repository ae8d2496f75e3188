// Any name or path gives PTX that ptxas and the simulator take, and metadata that launches it.
// RUN: rm -rf %t && split-file %s %t
// RUN: tt-compile %t/odd.mlir --metadata %t/odd.json -o %t/odd.ptx
// RUN: cat %t/odd.ptx %t/odd.json | FileCheck %s
// RUN: tt-run %t/odd.ptx --arg 0=zeros | FileCheck %s --check-prefix=RUNS
// RUN: tt-run %t/odd.mlir --device sim --arg 0=zeros | FileCheck %s --check-prefix=RUNS
// RUN: %if ptxas %{ tt-compile %t/odd.mlir --emit cubin -o %t/odd.cubin %}
// RUN: %if ptxas %{ tt-compile %t/odd.mlir -g --emit cubin -o %t/odd.cubin %}
// CHECK-DAG: .entry $32norm$2Ef$C3$BCr(
// CHECK-DAG: .func {{.*}} a$2Eb$(
// CHECK-DAG: .func {{.*}} a$2Eb(
// CHECK-DAG: .entry $67lobal_smem(
// CHECK-DAG: .file {{.*}} "C:\\\303\274\\a%22b.py\\"
// CHECK: "name": "$32norm$2Ef$C3$BCr"
// RUNS: 6

// RUN: not tt-compile %t/external.mlir 2>&1 | FileCheck %s --check-prefix=EXTERNAL
// EXTERNAL: external.mlir:2:8: error: cannot call the external function 'my.sin'
// RUN: not tt-compile %t/recursive.mlir 2>&1 | FileCheck %s --check-prefix=RECURSIVE
// RECURSIVE: recursive.mlir:1:1: error: there is no kernel to compile: 'again' is public, but it calls itself
// RUN: not tt-compile %t/returns.mlir 2>&1 | FileCheck %s --check-prefix=RETURNS
// RETURNS: returns.mlir:1:1: error: there is no kernel to compile: 'same' is public, but it returns values

//--- odd.mlir
#odd = loc("C:\\ü\\a\"b.py\\":3:4)
tt.func public @"2norm.für"(%out: !tt.ptr<f32>) {
  %one = arith.constant 1.0 : f32
  %two = tt.call @a.b(%one) : (f32) -> f32 loc(#odd)
  %six = tt.call @a$2Eb(%two) : (f32) -> f32
  tt.store %out, %six : !tt.ptr<f32> loc(#odd)
  tt.return
} loc(#odd)
tt.func private @a.b(%x: f32) -> f32 attributes {noinline = true} {
  %y = arith.addf %x, %x : f32
  tt.return %y : f32
}
tt.func private @a$2Eb(%x: f32) -> f32 attributes {noinline = true} {
  %three = arith.constant 3.0 : f32
  %y = arith.mulf %x, %three : f32
  tt.return %y : f32
}
tt.func public @global_smem() { tt.return }
tt.func public @WARP_SZ() { tt.return }
tt.func public @llvm.k() { tt.return }
tt.func public @_() { tt.return }

//--- external.mlir
tt.func public @k(%out: !tt.ptr<f32>, %x: f32) {
  %y = tt.extern_elementwise %x {libname = "", libpath = "", pure = true, symbol = "my.sin"} : (f32) -> f32
  tt.store %out, %y : !tt.ptr<f32>
  tt.return
}

//--- recursive.mlir
tt.func public @again(%more: i1) {
  scf.if %more {
    tt.call @again(%more) : (i1) -> ()
  }
  tt.return
}

//--- returns.mlir
tt.func public @same(%x: i32) -> i32 {
  tt.return %x : i32
}
