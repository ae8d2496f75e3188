// Bytes that were loaded in words are computed in words.
// RUN: tt-compile %s --emit llir | FileCheck %s
// RUN: tt-bisect %s --target=sm_80 --grid 1 | FileCheck %s --check-prefix=RIGHT
// CHECK-NOT: {{(shl|shr|and|or|add|sub) .*i8}}
// RIGHT: no bad pass

!ints = tensor<2048xi32>
!bytes = tensor<2048xi8>
!pointers = tensor<2048x!tt.ptr<i8>>

tt.func public @bytes(%rows: !tt.ptr<i8> {tt.divisibility = 16 : i32}) {
  %none = arith.constant dense<0> : !bytes
  %three = arith.constant dense<3> : !bytes
  %seven = arith.constant dense<7> : !bytes
  %step = arith.constant dense<2048> : !ints
  %range = tt.make_range {start = 0 : i32, end = 2048 : i32} : !ints
  %base = tt.splat %rows : !tt.ptr<i8> -> !pointers
  %xs = tt.addptr %base, %range : !pointers, !ints
  %ys = tt.addptr %xs, %step : !pointers, !ints
  %x = tt.load %xs : !pointers
  %y = tt.load %ys : !pointers
  %r0 = arith.shli %x, %three : !bytes
  %at0 = tt.addptr %ys, %step : !pointers, !ints
  tt.store %at0, %r0 : !pointers
  %r1 = arith.shrsi %x, %three : !bytes
  %at1 = tt.addptr %at0, %step : !pointers, !ints
  tt.store %at1, %r1 : !pointers
  %r2 = arith.shrsi %y, %seven : !bytes
  %at2 = tt.addptr %at1, %step : !pointers, !ints
  tt.store %at2, %r2 : !pointers
  %r3 = arith.shrsi %y, %none : !bytes
  %at3 = tt.addptr %at2, %step : !pointers, !ints
  tt.store %at3, %r3 : !pointers
  %r4 = arith.shrui %x, %three : !bytes
  %at4 = tt.addptr %at3, %step : !pointers, !ints
  tt.store %at4, %r4 : !pointers
  %r5 = arith.andi %x, %y : !bytes
  %at5 = tt.addptr %at4, %step : !pointers, !ints
  tt.store %at5, %r5 : !pointers
  %r6 = arith.ori %x, %three : !bytes
  %at6 = tt.addptr %at5, %step : !pointers, !ints
  tt.store %at6, %r6 : !pointers
  %r7 = arith.xori %x, %y : !bytes
  %at7 = tt.addptr %at6, %step : !pointers, !ints
  tt.store %at7, %r7 : !pointers
  %r8 = arith.addi %x, %y : !bytes
  %at8 = tt.addptr %at7, %step : !pointers, !ints
  tt.store %at8, %r8 : !pointers
  %r9 = arith.subi %x, %y : !bytes
  %at9 = tt.addptr %at8, %step : !pointers, !ints
  tt.store %at9, %r9 : !pointers
  %r10 = arith.subi %seven, %y : !bytes
  %at10 = tt.addptr %at9, %step : !pointers, !ints
  tt.store %at10, %r10 : !pointers
  tt.return
}
