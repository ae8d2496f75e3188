// What a thread keeps of many indices.
// RUN: tt-compile %s --num-warps 1 | FileCheck %s
// RUN: tt-bisect %s --num-warps 1 --grid 1 --arg first=0 --arg limit=700 | FileCheck %s --check-prefix=RIGHT
// RUN: tt-bisect %s --num-warps 1 --grid 1 --arg first=2097151 --arg limit=2147483000 | FileCheck %s --check-prefix=RIGHT
// RUN: tt-bisect %s --num-warps 1 --grid 1 --arg first=-2097152 --arg limit=2147483647 | FileCheck %s --check-prefix=RIGHT
// RUN: tt-bisect %s --num-warps 1 --grid 1 --arg first=2097151 --arg limit=-2147483648 | FileCheck %s --check-prefix=RIGHT
// RUN: sed s/slt/ne/ %s | tt-bisect - --num-warps 1 --grid 1 --arg first=-2097152 --arg limit=2147483647 | FileCheck %s --check-prefix=RIGHT
// RIGHT: no bad pass

// One difference serves all 32 masks, however far apart its two sides are.
// CHECK: cvt.sat.s32.s64
// CHECK-NOT: cvt.sat
// Scattered offsets stay 32 bits wide until they meet their base.
// CHECK-COUNT-32: mad.wide.s32
!i = tensor<1024xi32>
!p = tensor<1024x!tt.ptr<i32>>
tt.func public @scatter(%out: !tt.ptr<i32>, %first: i32 loc("first"), %limit: i32 loc("limit")) {
  %c0 = arith.constant 0 : i32
  %c1024 = arith.constant 1024 : i32
  %c3072 = arith.constant 3072 : i32
  %odd = arith.constant dense<37> : !i
  %prime = arith.constant dense<1021> : !i
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : !i
  %start = arith.muli %first, %c1024 : i32
  %starts = tt.splat %start : i32 -> !i
  %index = arith.addi %starts, %range : !i
  %limits = tt.splat %limit : i32 -> !i
  %mask = arith.cmpi slt, %index, %limits : !i
  %stepped = arith.muli %range, %odd : !i
  %offsets = arith.remui %stepped, %prime : !i
  scf.for %row = %c0 to %c3072 step %c1024 : i32 {
    %base = tt.addptr %out, %row : !tt.ptr<i32>, i32
    %bases = tt.splat %base : !tt.ptr<i32> -> !p
    %at = tt.addptr %bases, %offsets : !p, !i
    tt.store %at, %offsets, %mask : !p
  }
  tt.return
}
