"""Matmuls over operand types, casts, operand orders, shapes, warps and targets.

Each must give NumPy's answer on the instruction that the PTX ISA says is its best. Operands are
small integers, which every type holds and every accumulator sums exactly.
"""

import argparse
import itertools
import json
import random
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

E4M3, E5M2 = "f8E4M3FN", "f8E5M2"
TARGETS = [60, 61, 70, 75, 80, 86, 89, 90, 100, 120]
# (A in memory, B in memory, A in the dot, B in the dot, accumulator, precision)
TYPES = [
    *[(t, t, t, t, "f32", "tf32") for t in ("f16", "bf16", "f32", E4M3, E5M2)],
    *[("f32", "f32", "f32", "f32", "f32", p) for p in ("ieee", "tf32x3")],
    ("i8", "i8", "i8", "i8", "i32", "ieee"),
    ("f16", "f16", "f16", "f16", "f16", "ieee"),
    ("f64", "f64", "f64", "f64", "f64", "ieee"),
    (E4M3, E5M2, E4M3, E5M2, "f32", "ieee"),
    ("i8", "f32", "f32", "f32", "f32", "tf32"),
    ("f32", "i8", "f32", "f32", "f32", "tf32"),
    ("bf16", "i8", "bf16", "bf16", "f32", "ieee"),
    ("i8", E4M3, "f16", "f16", "f32", "ieee"),
    ("f16", "f16", "f32", "f32", "f32", "tf32"),
]
NUMPY = {"i8": "i1", "i32": "i4", "f16": "f2", "f32": "f4", "f64": "f8"}


def best_instruction(a, b, accumulator, precision, target, k):
    """A pattern for the one multiply instruction that the PTX may have."""
    ptx = {E4M3: "e4m3", E5M2: "e5m2"}
    if a == "i8":
        if target >= 80:
            return rf"mma.*m16n8k{32 if k >= 32 else 16}.*s32.s8.s8.s32"
        return {60: r"mad.lo.s32|mul.wide.s16", 75: r"mma.*m8n8k16.*s32.s8.s8.s32"}.get(
            target, "dp4a.s32.s32"
        )
    if a == "f64":
        return r"mma.*m8n8k4.*f64" if target in (80, 90, 100) else "fma.rn.f64"
    if a == "f32":
        return r"mma.*m16n8k8.*tf32" if target >= 80 and precision != "ieee" else "fma.rn.f32"
    if a in ptx and target >= 89:
        native = rf"mma.*m16n8k32.*f32.{ptx[a]}.{ptx[b]}.f32"
        return r"mma.*m16n8k16.*f32.f16.f16.f32" if target in (90, 100) else native
    if target < (80 if a == "bf16" else 70):
        return "fma.rn.f32"
    if target == 70:
        return r"mma.*m8n8k4.*f32.f16.f16.f32"
    wide, depth = a if a == "bf16" else "f16", 16 if target >= 80 and k >= 16 else 8
    return rf"mma.*m16n8k{depth}.*{accumulator}.{wide}.{wide}.{accumulator}"


def encode(values, type_):
    if type_ in NUMPY:
        return values.astype(NUMPY[type_])
    if type_ == "bf16":
        return (values.astype("f4").view("u4") >> 16).astype("u2")
    half = values.astype("f2").view("u2")
    if type_ == E5M2:
        return (half >> 8).astype("u1")
    magnitude = np.where(values == 0, 0, ((half & 0x7FFF) >> 7) - (8 << 3))
    return (half >> 8 & 0x80 | magnitude).astype("u1")


def tile_pointers(name, type_, rows, columns, row_stride, column_stride):
    tile, pointers = f"tensor<{rows}x{columns}xi32>", f"tensor<{rows}x{columns}x!tt.ptr<{type_}>>"
    text = f"%{name}_p0 = tt.splat %{name} : !tt.ptr<{type_}> -> {pointers}\n"
    for dim, (size, stride) in enumerate([(rows, row_stride), (columns, column_stride)]):
        v, line = f"%{name}_{dim}", f"tensor<{size}xi32>"
        strip = f"tensor<{size}x1xi32>" if dim == 0 else f"tensor<1x{size}xi32>"
        text += f"""{v}r = tt.make_range {{start = 0 : i32, end = {size} : i32}} : {line}
  {v}s = arith.constant dense<{stride}> : {line}
  {v}m = arith.muli {v}r, {v}s : {line}
  {v}e = tt.expand_dims {v}m {{axis = {1 - dim} : i32}} : {line} -> {strip}
  {v}b = tt.broadcast {v}e : {strip} -> {tile}
  %{name}_p{dim + 1} = tt.addptr %{name}_p{dim}, {v}b : {pointers}, {tile}
"""
    return text, pointers


def load_operand(name, stored, used, rows, columns, k_stride, pointers):
    sizes = f"{rows}x{columns}"
    text = f"""%{name}_c = arith.constant {k_stride} : i32
    %{name}_k = arith.muli %k, %{name}_c : i32
    %{name}_o = tt.splat %{name}_k : i32 -> tensor<{sizes}xi32>
    %{name}_p = tt.addptr %{name}_p2, %{name}_o : {pointers}, tensor<{sizes}xi32>
    %{name}_{"tile" if stored == used else "raw"} = tt.load %{name}_p : {pointers}
"""
    if stored == used:
        return text
    op = {"i8": "arith.sitofp", E4M3: "tt.fp_to_fp"}.get(stored, "arith.extf")
    arrow = "->" if op.startswith("tt.") else "to"
    types = f"tensor<{sizes}x{stored}> {arrow} tensor<{sizes}x{used}>"
    return f"{text}%{name}_tile = {op} %{name}_raw : {types}\n"


@dataclass
class Case:
    types: tuple
    target: int
    m: int
    n: int
    k: int
    steps: int
    transposed: tuple
    warps: int
    stages: int
    suffix: str = ""  # "a" for sm_90a

    def kernel(self):
        stored_a, stored_b, a, b, c, precision = self.types
        m, n, k, depth = self.m, self.n, self.k, self.k * self.steps
        a_strides = (1, m) if self.transposed[0] else (depth, 1)
        b_strides = (1, depth) if self.transposed[1] else (n, 1)
        a_text, a_pointers = tile_pointers("a", stored_a, m, k, *a_strides)
        b_text, b_pointers = tile_pointers("b", stored_b, k, n, *b_strides)
        c_text, c_pointers = tile_pointers("c", c, m, n, n, 1)
        total, aligned = f"tensor<{m}x{n}x{c}>", "{tt.divisibility = 16 : i32}"
        return f"""tt.func public @matmul(%a: !tt.ptr<{stored_a}> {aligned},
    %b: !tt.ptr<{stored_b}> {aligned}, %c: !tt.ptr<{c}> {aligned}, %depth: i32) {{
  {a_text}{b_text}{c_text}
  %first = tt.load %c_p2 : {c_pointers}
  %zero = arith.constant 0 : i32
  %step = arith.constant {k} : i32
  %total = scf.for %k = %zero to %depth step %step iter_args(%sum = %first) -> ({total}) : i32 {{
    {load_operand("a", stored_a, a, m, k, a_strides[1], a_pointers)}
    {load_operand("b", stored_b, b, k, n, b_strides[0], b_pointers)}
    %next = tt.dot %a_tile, %b_tile, %sum, inputPrecision = {precision}
      {{maxNumImpreciseAcc = 1073741824 : i32}}
        : tensor<{m}x{k}x{a}> * tensor<{k}x{n}x{b}> -> {total}
    scf.yield %next : {total}
  }}
  tt.store %c_p2, %total : {c_pointers}
  tt.return
}}
"""

    def fault(self, folder, device):
        folder.mkdir(parents=True, exist_ok=True)
        rng, depth = np.random.default_rng(0), self.k * self.steps
        sizes = (self.m, depth), (depth, self.n), (self.m, self.n)
        a, b, c = (rng.integers(-3, 4, size) for size in sizes)
        for i, matrix in enumerate([a, b]):
            laid_out = (matrix.T if self.transposed[i] else matrix).flatten()
            np.save(folder / f"{i}.npy", encode(laid_out, self.types[i]))
        np.save(folder / "2.npy", encode(c, self.types[4]))
        files = [{"file": f"{i}.npy"} for i in range(3)]
        (folder / "launch.json").write_text(
            json.dumps({"grid": [1, 1, 1], "args": [*files, depth]})
        )
        (folder / "kernel.ttir").write_text(self.kernel())

        def tool(*command):
            subprocess.run(command, cwd=folder, check=True)

        target = f"sm_{self.target}{self.suffix}"
        flags = f"--target={target} --num-warps={self.warps} --num-stages={self.stages}"
        tool("tt-compile", "kernel.ttir", *flags.split(), "-o", "k.ptx", "--metadata=k.json")
        tool("tt-run", "k.ptx", "--launch=launch.json", f"--device={device}", "--out=out")
        if not np.array_equal(np.load(folder / "out/2.npy"), a @ b + c):
            return "wrong answer"
        ptx, best = (folder / "k.ptx").read_text(), self.instruction()
        # Before Ampere, bf16 may also have a fast path in f16.
        fast = ("f16", "f16", *self.types[4:]) if self.types[2] == "bf16" else self.types[2:]
        allowed = best if self.target >= 80 else best_instruction(*fast, self.target, self.k)
        found = re.findall(r"(?:mma\.sync|wgmma\.mma|dp4a)\S*", ptx)
        others = [each for each in found if not re.match(allowed, each)]
        return f"not on {best}: {others[:1]}" if others or not re.search(best, ptx) else None

    def instruction(self):
        best = best_instruction(*self.types[2:], self.target, self.k)
        if not self.suffix or "f64" in best or "fma" in best:
            return best
        return r"wgmma.mma_async.*\." + {"i8": "s8", "f32": "tf32"}.get(
            self.types[2], "e[45]m[23]" if self.types[2] in (E4M3, E5M2) else self.types[2]
        )


def cases(rounds):
    """Each round has every pair of types and target once, with the rest drawn at random."""
    for seed, (_, types, target) in enumerate(itertools.product(range(rounds), TYPES, TARGETS)):
        pick = random.Random(seed).choice
        m, n = (pick([1, 2, 4, 8, 16, 16, 32, 32, 64]) for _ in range(2))
        k, order = pick([1, 2, 4, 8, 16, 16, 32, 32, 64]), (pick([0, 1]), pick([0, 1]))
        warps = max(pick([1, 2, 4, 8]), m * n * k // 16384)
        yield Case(types, target, m, n, k, pick([1, 2, 3]), order, warps, pick([1, 2, 3, 4]))
    for seed, (_, types) in enumerate(itertools.product(range(3 * rounds), TYPES)):
        pick = random.Random(seed).choice
        m, n, k = pick([64, 128]), pick([8, 16, 32, 64, 128]), pick([32, 64])
        if types[2] == "f64" or types[2:] == ("f32", "f32", "f32", "ieee"):
            m = 16
        order, warps, stages = (pick([0, 1]), pick([0, 1])), pick([4, 8]), pick([1, 2, 3, 4])
        yield Case(types, 90, m, n, k, pick([1, 3, 5]), order, warps, stages, "a")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--device", default="sim")
    parser.add_argument("--newest", type=int, default=max(TARGETS), help="skip later targets")
    options = parser.parse_args()
    chosen = [case for case in cases(options.rounds) if case.target <= options.newest]
    failed = 0
    for i, case in enumerate(chosen):
        if fault := case.fault(options.folder / str(i), options.device):
            print(f"{i}: {case}: {fault}")
            failed += 1
    print(f"{len(chosen)} matmuls, {failed} faults")
    sys.exit(bool(failed))


main()
