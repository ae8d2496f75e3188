"""Prints a kernel that counts the leaves of a binary tree of calls, of the given depth."""

import sys

depth = int(sys.argv[1])
print("""tt.func private @f0(%x: f32) -> f32 {
  %one = arith.constant 1.0 : f32
  %y = arith.addf %x, %one : f32
  tt.return %y : f32
}""")
for level in range(depth):
    print(f"""tt.func private @f{level + 1}(%x: f32) -> f32 {{
  %y = tt.call @f{level}(%x) : (f32) -> f32
  %z = tt.call @f{level}(%y) : (f32) -> f32
  tt.return %z : f32
}}""")
print(f"""tt.func public @count() {{
  %id = tt.get_program_id x : i32
  %zero = arith.sitofp %id : i32 to f32
  %leaves = tt.call @f{depth}(%zero) : (f32) -> f32
  tt.print " leaves: " {{hex = false, isSigned = array<i32: 0>}} : %leaves : f32
  tt.return
}}""")
