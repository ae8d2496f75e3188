// LLVM makes this loop's test an unsigned one, of which ptxas loses the last trip.
// RUN: tt-compile %s | FileCheck %s --check-prefix=PTX
// RUN: tt-run %s --device sim --grid 1 --arg total=zeros | FileCheck %s
// PTX: xor.b64
// PTX-NOT: setp.{{[gl][te]}}.u32
// (-2)^2 + 1 + (-1)^2 + 1 + 0 + 1
// CHECK: {{^ *8$}}

tt.func public @count(%total: !tt.ptr<i32> loc("total")) {
  %from = arith.constant -2 : i32
  %one = arith.constant 1 : i32
  scf.for %i = %from to %one step %one : i32 {
    %square = arith.muli %i, %i : i32
    %term = arith.addi %square, %one : i32
    %old = tt.atomic_rmw add, relaxed, gpu, %total, %term : (!tt.ptr<i32>, i32) -> i32
  }
  tt.return
}
