"""Runs random programs over shared buffers in `sim`, which reports races, and compares with `ref`.

    random_buffers.py FOLDER COUNT

`ref` sees the program before allocation, where each buffer has memory of its own.
"""

import random
import subprocess
import sys
from pathlib import Path

HEADER = """
#rows = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [2, 16], warpsPerCTA = [2, 1],
                      order = [1, 0]}>
#columns = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [16, 2], warpsPerCTA = [1, 2],
                         order = [0, 1]}>
#shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#turned = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0, 1]}>
!tile = tensor<16x16xi32, #rows>
!columns = tensor<16x16xi32, #columns>
!pointers = tensor<16x16x!tt.ptr<i32>, #rows>
!buffer = !ttg.memdesc<16x16xi32, #shared, #ttg.shared_memory, mutable>
!turned = !ttg.memdesc<16x16xi32, #turned, #ttg.shared_memory, mutable>
module attributes {"ttg.num-warps" = 2 : i32} {
tt.func private @mix(%x: !tile, %buffer: !buffer) -> !tile attributes {noinline = true} {
  %own = ttg.local_alloc %x : (!tile) -> !buffer
  %y = ttg.local_load %buffer : !buffer -> !tile
  %view = ttg.memdesc_trans %own {order = array<i32: 1, 0>} : !buffer -> !turned
  %z = ttg.local_load %view : !turned -> !tile
  %sum = arith.addi %y, %z : !tile
  tt.return %sum : !tile
}
tt.func public @kernel(%in: !tt.ptr<i32>, %out: !tt.ptr<i32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %size = arith.constant 256 : i32
  %id = tt.get_program_id x : i32
  %odd = arith.trunci %id : i32 to i1
  %early = arith.cmpi slt, %id, %c2 : i32
  %flat = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32, #flat>
  %offsets = tt.reshape %flat : tensor<256xi32, #flat> -> !tile
  %base = tt.splat %in : !tt.ptr<i32> -> !pointers
  %p = tt.addptr %base, %offsets : !pointers, !tile
  %x = tt.load %p : !pointers
  %b = ttg.local_alloc %x : (!tile) -> !buffer
""".replace(
    "#flat",
    "#ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [2], order = [0]}>",
)
FOOTER = """
  %start = arith.muli %id, %size : i32
  %own = tt.addptr %out, %start : !tt.ptr<i32>, i32
  %owns = tt.splat %own : !tt.ptr<i32> -> !pointers
  %q = tt.addptr %owns, %offsets : !pointers, !tile
  tt.store %q, RESULT : !pointers
  tt.return
}
}
"""


class Program:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []

    def name(self):
        return f"%v{len(self.lines)}"

    def value(self, text):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def step(self, x, buffers, depth):
        """Adds a statement, and perhaps a buffer. Returns the tile that carries the answer on."""
        buffer, other = self.random.choice(buffers), self.random.choice(buffers)
        flag = self.random.choice(["%odd", "%early"])
        kinds = ["alloc", "store", "read", "read", "convert", "select", "copy", "call"]
        kind = self.random.choice(kinds + ["if", "for"] * (depth < 2))
        if kind == "alloc":
            buffers.append(self.value(f"ttg.local_alloc {x} : (!tile) -> !buffer"))
        elif kind == "store":
            self.lines.append(f"ttg.local_store {x}, {buffer} : !tile -> !buffer")
        elif kind == "read":
            order = "{order = array<i32: 1, 0>}"
            view = self.value(f"ttg.memdesc_trans {buffer} {order} : !buffer -> !turned")
            y = self.value(f"ttg.local_load {view} : !turned -> !tile")
            doubled = self.value(f"arith.addi {x}, {x} : !tile")
            return self.value(f"arith.addi {doubled}, {y} : !tile")
        elif kind == "convert":
            y = self.value(f"ttg.convert_layout {x} : !tile -> !columns")
            return self.value(f"ttg.convert_layout {y} : !columns -> !tile")
        elif kind == "select":
            buffers.append(self.value(f"arith.select {flag}, {buffer}, {other} : !buffer"))
        elif kind == "copy":
            fresh = self.value("ttg.local_alloc : () -> !buffer")
            self.value(f"ttg.async_copy_global_to_local %p, {fresh} : !pointers -> !buffer")
            self.value("ttg.async_commit_group")
            x = self.step(x, buffers, depth)
            self.value("ttg.async_wait {num = 0 : i32}")
            buffers.append(fresh)
        elif kind == "call":
            return self.value(f"tt.call @mix({x}, {buffer}) : (!tile, !buffer) -> !tile")
        elif kind == "if":
            result = self.value(f"scf.if {flag} -> !tile {{")
            self.lines.append(f"scf.yield {self.block(x, buffers, depth + 1)} : !tile }} else {{")
            self.lines.append(f"scf.yield {self.block(x, buffers, depth + 1)} : !tile }}")
            return result
        else:
            loop = self.name()
            self.lines.append(
                f"{loop}:3 = scf.for {loop}i = %c0 to %id step %c1 iter_args({loop}x = {x},"
                f"{loop}a = {buffer}, {loop}b = {other}) -> (!tile, !buffer, !buffer) : i32 {{"
            )
            y = self.block(f"{loop}x", [f"{loop}a", f"{loop}b", buffers[-1]], depth + 1)
            self.lines.append(f"scf.yield {y}, {loop}b, {loop}a : !tile, !buffer, !buffer }}")
            buffers.append(f"{loop}#1")
            return f"{loop}#0"
        return x

    def block(self, x, buffers, depth):
        buffers = list(buffers)
        for _ in range(self.random.randint(0, 4) if depth else 12):
            x = self.step(x, buffers, depth)
        return x


def run(kernel, *flags):
    command = ["tt-run", kernel, "--grid=4", "--out", kernel.parent, *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, f"{kernel} {flags}: {done.stderr}"
    return b"".join(file.read_bytes() for file in sorted(kernel.parent.glob("*.npy")))


for seed in range(int(sys.argv[2])):
    program = Program(seed)
    result = program.block("%x", ["%b"], 0)
    kernel = Path(sys.argv[1], str(seed), "kernel.ttgir")
    kernel.parent.mkdir(parents=True, exist_ok=True)
    kernel.write_text(HEADER + "\n".join(program.lines) + FOOTER.replace("RESULT", result))
    expected = run(kernel, "--device=ref")
    assert expected, f"{kernel}: no buffers were written"
    assert run(kernel, "--device=sim", "-O0") == expected, f"{kernel}: wrong answer"
