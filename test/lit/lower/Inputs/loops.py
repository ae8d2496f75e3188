"""Prints a kernel of N loops in a row, each of which adds to a tensor."""

import sys

TENSOR, POINTERS = "tensor<128xi32>", "tensor<128x!tt.ptr<i32>>"
count = int(sys.argv[1])
print(f"""tt.func public @loops(%x: !tt.ptr<i32>, %n: i32 loc("n")) {{
%c0 = arith.constant 0 : i32
%c1 = arith.constant 1 : i32
%v0 = tt.make_range {{start = 0 : i32, end = 128 : i32}} : {TENSOR}
%base = tt.splat %x : !tt.ptr<i32> -> {POINTERS}
%at = tt.addptr %base, %v0 : {POINTERS}, {TENSOR}""")
for i in range(count):
    print(f"""%v{i + 1} = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %v{i})
    -> {TENSOR} : i32 {{
  %term = tt.load %at : {POINTERS}
  %more = arith.addi %sum, %term : {TENSOR}
  scf.yield %more : {TENSOR}
}}""")
print(f"tt.store %at, %v{count} : {POINTERS}\ntt.return\n}}")
