// Faults that only a negative bound or a false flag shows. Each is tried alone, as here the other
// part of the mask would hide it.

// RUN: tt-opt %s > %t.good
// DEFINE: %{change} =
// DEFINE: %{judge} = sed 's/%{change}/' %t.good > %t.bad && \
// DEFINE:   sh %S/Inputs/log.sh %t changer good enable-line-info bad | not tt-bisect --dump-log -

// REDEFINE: %{change} = slt/ult
// RUN: %{judge} | FileCheck %s --check-prefixes CHECK,END
// RUN: tt-compile %t.bad -o %t.ptx --metadata %t.json
// RUN: sh %S/Inputs/log.sh %t convert-triton-gpu-to-llvm good \
// RUN:   | not tt-bisect --dump-log - --ptx %t.ptx --metadata %t.json | grep 'wrong answer in sim'
// END:        --arg 1=-37 --arg 2=37 --arg 3=1
// REDEFINE: %{change} = sle/ule
// RUN: %{judge} | FileCheck %s --check-prefixes CHECK,LAST
// LAST:       --arg 1=37 --arg 2=-37 --arg 3=1
// REDEFINE: %{change} = andi %arg3, %3/andi %3, %3
// RUN: %{judge} | FileCheck %s --check-prefixes CHECK,FLAG
// FLAG:       --arg 1=37 --arg 2=37 --arg 3=0
// CHECK-NEXT: first bad pass: changer

// RUN: tt-bisect %s

tt.func public @marks(%out: !tt.ptr<i32>, %end: i32, %last: i32, %is_on: i1) {
  %i = tt.get_program_id x : i32
  %before_end = arith.cmpi slt, %i, %end : i32
  %up_to_last = arith.cmpi sle, %i, %last : i32
  %inside = arith.andi %before_end, %up_to_last : i1
  %mask = arith.andi %is_on, %inside : i1
  %to = tt.addptr %out, %i : !tt.ptr<i32>, i32
  tt.store %to, %i, %mask : !tt.ptr<i32>
  tt.return
}
