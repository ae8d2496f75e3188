"""A kernel that Triton 3.6 miscompiles; see docs/bisecting.md. It needs no GPU.
Given a .ttir file, it compiles that instead."""

import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit  # type: ignore[untyped-decorator]
def running_row_sums(x: tl.tensor, history: tl.tensor, final: tl.tensor, steps: tl.tensor) -> None:
    rows = tl.arange(0, 8)
    tile = rows[:, None] * 256 + tl.arange(0, 256)[None, :]
    total = tl.zeros((8,), tl.float32)
    for step in range(steps):
        tl.store(history + step * 8 + rows, total)
        total += tl.sum(tl.load(x + step * 8 * 256 + tile), 1)
    tl.store(final + rows, total)


signature = {"x": "*fp32", "history": "*fp32", "final": "*fp32", "steps": "i32"}
aligned = {(index,): [["tt.divisibility", 16]] for index in range(3)}
source = sys.argv[1] if sys.argv[1:] else ASTSource(running_row_sums, signature, attrs=aligned)
triton.compile(source, GPUTarget("cuda", 80, 32))
