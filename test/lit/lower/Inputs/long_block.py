"""Prints a kernel of N steps of assembly in a row, which all read one number."""

import sys

TENSOR, POINTERS = "tensor<4096xi32>", "tensor<4096x!tt.ptr<i32>>"
OPTIONS = '{constraints = "=r,r,r", packed_element = 1 : i32, pure = true}'
count = int(sys.argv[1])
print(f"""tt.func public @steps(%x: !tt.ptr<i32>, %n: i32 loc("n")) {{
%v0 = tt.make_range {{start = 0 : i32, end = 4096 : i32}} : {TENSOR}
%base = tt.splat %x : !tt.ptr<i32> -> {POINTERS}
%at = tt.addptr %base, %v0 : {POINTERS}, {TENSOR}
%term = tt.splat %n : i32 -> {TENSOR}""")
for i in range(count):
    print(f"""%v{i + 1} = tt.elementwise_inline_asm "add.s32 $0, $1, $2;" {OPTIONS}
  %v{i}, %term : {TENSOR}, {TENSOR} -> {TENSOR}""")
print(f"tt.store %at, %v{count} : {POINTERS}\ntt.return\n}}")
