// Faults that only negative or special values show, in IR and in its PTX. Indices stay small.

// RUN: tt-opt %s > %t.good
// DEFINE: %{change} =
// DEFINE: %{judge} = sed 's/%{change}/' %t.good > %t.bad && \
// DEFINE:   sh %S/Inputs/log.sh %t changer good enable-line-info bad | not tt-bisect --dump-log -

// REDEFINE: %{change} = divsi/divui
// RUN: %{judge} | FileCheck %s
// RUN: tt-compile %t.bad -o %t.ptx --metadata %t.json
// RUN: sh %S/Inputs/log.sh %t convert-triton-gpu-to-llvm good \
// RUN:   | not tt-bisect --dump-log - --ptx %t.ptx --metadata %t.json | grep 'wrong answer in sim'
// REDEFINE: %{change} = maxnumf/maximumf
// RUN: %{judge} > %t.report && FileCheck %s < %t.report
// CHECK:      --values {{signed|extreme|sprinkled}}
// CHECK-NEXT: first bad pass: changer

// RUN: tt-bisect %s
// RUN: tt-run %s --values extreme --seed 3 | FileCheck %s --check-prefix TAME
// TAME: --arg 2=37 --arg 3=
// TAME: arg4: 1 i32 element changed, from {{\[([0-9]|1[0-5])\]}}

tt.func public @picks(%x: !tt.ptr<f32>, %rows: !tt.ptr<i32>, %stride: i32, %n: i32, %out: !tt.ptr<i32>) {
  %three = arith.constant 3 : i32
  %row = tt.load %rows : !tt.ptr<i32>
  %quotient = arith.divsi %n, %three : i32
  %to = tt.addptr %out, %row : !tt.ptr<i32>, i32
  tt.store %to, %quotient : !tt.ptr<i32>
  %next = tt.addptr %x, %stride : !tt.ptr<f32>, i32
  %a = tt.load %x : !tt.ptr<f32>
  %b = tt.load %next : !tt.ptr<f32>
  %larger = arith.maxnumf %a, %b : f32
  tt.store %x, %larger : !tt.ptr<f32>
  tt.return
}
