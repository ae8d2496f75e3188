"""The kernel that the doctor tries. It is apart because it needs Triton, which may be missing."""

from __future__ import annotations

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

SIZE = 32  # As in the kernel.
WARP_SIZE = 32


@triton.jit
def small_dot(a, b, product):  # type: ignore[no-untyped-def]
    offsets = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    tl.store(product + offsets, tl.dot(tl.load(a + offsets), tl.load(b + offsets)))


def compile_for(capability: int) -> bytes:
    source = ASTSource(small_dot, {"a": "*i8", "b": "*i8", "product": "*i32"})
    return bytes(triton.compile(source, GPUTarget("cuda", capability, WARP_SIZE)).asm["cubin"])


def run() -> bool:
    """Whether the GPU's product is right."""
    import torch

    a, b = torch.randint(-128, 128, (2, SIZE, SIZE), dtype=torch.int8)
    product = torch.zeros(SIZE, SIZE, dtype=torch.int32).cuda()
    small_dot[(1,)](a.cuda(), b.cuda(), product)
    return bool(torch.equal(product.cpu(), a.int() @ b.int()))
