// Compiled code prints each element once, as the interpreter does.
// RUN: tt-run %s --device ref --grid 1 --arg 0=2 --out %t | sort > %t.ref
// RUN: tt-run %s --device sim --grid 1 --arg 0=2 --out %t | sort > %t.sim
// RUN: diff %t.ref %t.sim
// RUN: FileCheck %s < %t.sim
// CHECK-DAG: pid (0, 0, 0) 100% started
// CHECK-DAG: pid (0, 0, 0) idx (1) both: (operand 0) -1
// CHECK-DAG: pid (0, 0, 0) idx (1) both: (operand 1) -1.000000
// CHECK-DAG: pid (0, 0, 0) idx (1) unsigned: 255
// CHECK-DAG: pid (0, 0, 0) idx (1) hex: 0xbf80
// CHECK-DAG: pid (0, 0, 0) idx () wide: 2

// RUN: not tt-run %s --device sim --grid 1 --arg 0=1 2>&1 | FileCheck %s --check-prefix=FAILS
// FAILS: check.py:12{{.*}}index out of bounds

tt.func @messages(%n: i32) {
  %i = tt.make_range {start = 0 : i32, end = 2 : i32} : tensor<2xi32>
  %end = tt.splat %n : i32 -> tensor<2xi32>
  %inside = arith.cmpi slt, %i, %end : tensor<2xi32>
  tt.assert %inside, "index out of bounds" : tensor<2xi1> loc("check.py":12:4)

  %bytes = arith.constant dense<[5, -1]> : tensor<2xi8>
  %floats = arith.sitofp %bytes : tensor<2xi8> to tensor<2xbf16>
  %wide = arith.extsi %n : i32 to i64
  tt.print " 100% started" {hex = false, isSigned = array<i32>}
  tt.print " both: " {hex = false, isSigned = array<i32: 1, 0>}
      : %bytes, %floats : tensor<2xi8>, tensor<2xbf16>
  tt.print " unsigned: " {hex = false, isSigned = array<i32: 0>} : %bytes : tensor<2xi8>
  tt.print " hex: " {hex = true, isSigned = array<i32: 0>} : %floats : tensor<2xbf16>
  tt.print " wide: " {hex = false, isSigned = array<i32: 1>} : %wide : i64
  tt.return
}
