#!/usr/bin/env python3
"""Counts the instructions in a matmul's inner loop, and its spills, for GPUs before Ampere.

It needs Triton, whose ptxas and disassembler judge both compilers' PTX, and no GPU.
"""

import argparse
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import triton
import triton.language as tl
from assembled import CUDA_TOOLS, assemble, output_of
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

ROOT = Path(__file__).resolve().parent.parent
PTXAS = CUDA_TOOLS / "ptxas"
TYPES = {"i8": "i32", "fp16": "fp32", "bf16": "fp32", "fp32": "fp32"}


@triton.jit  # type: ignore[untyped-decorator]
def matmul(a: tl.tensor, b: tl.tensor, c: tl.tensor, n: tl.tensor) -> None:
    rows = tl.program_id(0) * 64 + tl.arange(0, 64)
    columns = tl.program_id(1) * 64 + tl.arange(0, 64)
    ks = tl.arange(0, 32)
    total = tl.zeros((64, 64), c.dtype.element_ty)
    for k in range(0, n, 32):
        x = tl.load(a + rows[:, None] * n + (k + ks)[None, :])
        y = tl.load(b + (k + ks)[:, None] * n + columns[None, :])
        total = tl.dot(x, y, total, input_precision="ieee", out_dtype=c.dtype.element_ty)
    tl.store(c + rows[:, None] * n + columns[None, :], total)


@contextlib.contextmanager
def without_stderr() -> Iterator[None]:
    """Triton prints a whole module when it fails."""
    saved = os.dup(2)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved, 2)


def triton_stages(operand: str, capability: int) -> dict[str, str]:
    signature = {"a": f"*{operand}", "b": f"*{operand}", "c": f"*{TYPES[operand]}", "n": "i32"}
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(len(signature))}
    source = ASTSource(matmul, signature, attrs=aligned)
    try:
        with without_stderr():
            return dict(triton.compile(source, target=GPUTarget("cuda", capability, 32)).asm)
    except RuntimeError:
        return {}


def describe(ptx: str | None, capability: int) -> str:
    """The longest loop's instructions, the registers and the bytes spilled, as table cells."""
    if ptx is None:
        return "fails | |"
    code = assemble(ptx, f"sm_{capability}", PTXAS)
    return (
        f"{code.shortest_trip(max(code.loops, key=len))} | {code.registers} | {code.spilled_bytes}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=ROOT / "build" / "bin")
    compiler = parser.parse_args().bin / "tt-compile"
    print("| Target | Type | Loop | Registers | Spills | Triton: loop | Registers | Spills |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for capability in (61, 70, 75):
        for operand in TYPES:
            flags = [f"--target=sm_{capability}", f"--ptxas={PTXAS}"]
            ours = output_of(compiler, "-", *flags, stdin=triton_stages(operand, 80)["ttir"])
            theirs = triton_stages(operand, capability).get("ptx")
            cells = describe(ours, capability), describe(theirs, capability)
            print(f"| `sm_{capability}` | {operand.replace('fp', 'f')} | {cells[0]} | {cells[1]} |")


if __name__ == "__main__":
    main()
