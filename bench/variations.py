"""The workloads at other sizes and types, SageAttention's kernels, and kernels of other kinds.

Each maker returns what those of workloads.py do. SageAttention's need the sageattention package.
"""

# mypy: disable-error-code="untyped-decorator"
import math
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from workloads import (
    WORKLOADS,
    bf16,
    configs,
    e4m3,
    f16,
    f32,
    flash,
    gemm,
    gemm_tiles,
    i8,
    i32,
    persistent_gemm,
    random,
)

Tile = dict[str, int]
Workload = tuple[Any, ...]
TOLERANCE = 1e-2


@triton.jit
def int4_matmul(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    N: int,
    K: int,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
) -> None:
    """Each byte of b holds two weights that are neighbours along K."""
    rows = tl.program_id(0) * BM + tl.arange(0, BM)
    cols = tl.program_id(1) * BN + tl.arange(0, BN)
    pa = a + rows[:, None] * K + tl.arange(0, BK)[None, :]
    pb = b + cols[:, None] * (K // 2) + tl.arange(0, BK // 2)[None, :]
    total = tl.zeros((BM, BN), tl.float32)
    for _ in range(0, K, BK):
        packed = tl.load(pb)
        weights = tl.join((packed << 4) >> 4, packed >> 4).reshape(BN, BK)
        total = tl.dot(tl.load(pa), weights.to(tl.float16).T, total)
        pa += BK
        pb += BK // 2
    tl.store(c + rows[:, None] * N + cols[None, :], total)


@triton.jit
def value_gradient(
    q: tl.tensor,
    k: tl.tensor,
    upstream: tl.tensor,
    norms: tl.tensor,
    out: tl.tensor,
    L: int,
    D: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
) -> None:
    """Attention's gradient for V, given the logarithm of each row's sum."""
    head, ds, ms = tl.program_id(1) * L, tl.arange(0, D), tl.arange(0, BM)
    mine = (head + tl.program_id(0) * BN + tl.arange(0, BN))[:, None] * D + ds[None, :]
    keys, total = tl.load(k + mine), tl.zeros((BN, D), tl.float32)
    for m in range(0, L, BM):
        theirs = (head + m + ms)[:, None] * D + ds[None, :]
        scores = tl.dot(keys, tl.load(q + theirs).T)
        weights = tl.exp(scores - tl.load(norms + head + m + ms)[None, :])
        total = tl.dot(weights.to(tl.float16), tl.load(upstream + theirs), total)
    tl.store(out + mine, total)


@triton.jit
def described_attention(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    L: int,
    scale: float,
    D: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
) -> None:
    head, first = tl.program_id(1) * L * D, tl.program_id(0) * BM
    mine = head + (first + tl.arange(0, BM))[:, None] * D + tl.arange(0, D)[None, :]
    keys = tl.make_tensor_descriptor(k + head, [L, D], [D, 1], [BN, D])
    values = tl.make_tensor_descriptor(v + head, [L, D], [D, 1], [BN, D])
    queries, total = tl.load(q + mine), tl.zeros((BM, D), tl.float32)
    top, norm = tl.full((BM,), -1e9, tl.float32), tl.zeros((BM,), tl.float32)
    for n in range(0, L, BN):
        scores = tl.dot(queries, keys.load([n, 0]).T) * scale
        new_top = tl.maximum(top, tl.max(scores, 1))
        weights, shrink = tl.exp2(scores - new_top[:, None]), tl.exp2(top - new_top)
        norm, top = norm * shrink + tl.sum(weights, 1), new_top
        total = tl.dot(weights.to(tl.float16), values.load([n, 0]), total * shrink[:, None])
    tl.store(out + mine, total / norm[:, None])


def attention_by_tma(length: int, size: int) -> Workload:
    q, k, v, out = (random(f16, 4, 16, length, size) for _ in range(4))
    scale = size**-0.5 * math.log2(math.e)

    def launch(t: Tile) -> Any:
        return described_attention[length // t["BM"], 64](q, k, v, out, length, scale, size, **t)

    tiles = configs("BM BN", (128, 128, 8, 2), (128, 128, 8, 3), (128, 64, 8, 3), (64, 64, 4, 3))
    return launch, out, lambda: F.scaled_dot_product_attention(q, k, v), tiles, 0, TOLERANCE


def int4_weights(size: int) -> Workload:
    a, b, c = random(f16, size, size), random(i8, size, size // 2), random(f16, size, size)

    def launch(t: Tile) -> Any:
        return int4_matmul[size // t["BM"], size // t["BN"]](a, b, c, size, size, **t)

    def library() -> torch.Tensor:
        return a @ torch.stack((b << 4 >> 4, b >> 4), 2).flatten(1).half().t()

    return launch, c, library, gemm_tiles(64)[1:5], 2 * size**3, TOLERANCE


def attention_gradient(length: int, size: int, heads: int = 32) -> Workload:
    q, k, upstream, out = (random(f16, heads, length, size) for _ in range(4))
    q *= size**-0.5
    norms = (q @ k.mT).float().logsumexp(2)

    def launch(t: Tile) -> Any:
        return value_gradient[length // t["BN"], heads](
            q, k, upstream, norms, out, length, size, **t
        )

    def library() -> torch.Tensor:
        return (q @ k.mT).softmax(2).mT @ upstream

    tiles = configs("BM BN", (64, 128, 8, 3), (128, 128, 8, 3), (32, 128, 4, 4), (64, 64, 4, 3))
    return launch, out, library, tiles, 4 * heads * length**2 * size, TOLERANCE


def sage(size: int, causal: bool, length: int = 4096) -> Workload:
    from sageattention import attn_qk_int8_per_block, attn_qk_int8_per_block_causal
    from sageattention.quant_per_block import per_block_int8

    forward = (attn_qk_int8_per_block_causal if causal else attn_qk_int8_per_block).forward
    q, k, v, out = (random(f16, 4, 16, length, size) for _ in range(4))
    q8, q_scale, k8, k_scale = per_block_int8(q, k)

    def launch(_: Tile) -> None:
        out.set_(forward(q8, k8, v, q_scale, k_scale))

    def library() -> torch.Tensor:
        return F.scaled_dot_product_attention(q, k, v, is_causal=causal)

    # The package chooses its own tile. Rounding Q and K to 8 bits costs about 1%.
    return launch, out, library, [{}], 0, 2.5 * TOLERANCE


def widened(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    wide = max(a.dtype, b.dtype, key=lambda dtype: dtype.itemsize)
    return a.to(wide) @ b.to(wide)


def mixed(sizes: tuple[int, int, int], a: torch.dtype, b: torch.dtype, k_major: bool) -> Workload:
    wide = max(a, b, key=lambda dtype: dtype.itemsize)
    cast = {f16: tl.float16, bf16: tl.bfloat16, f32: tl.float32}[wide]
    tiles = gemm_tiles(128 // wide.itemsize)[1:5]
    return tuple(gemm(*sizes, a, b, wide, widened, tiles, k_major=k_major, cast=cast))


def in_two_blocks(size: int) -> Workload:
    tiles = configs("BM BN BK", (256, 256, 64, 8, 4), (128, 256, 64, 8, 3), (256, 128, 64, 4, 4))
    tiles = [{**tile, "num_ctas": 2} for tile in tiles]
    return tuple(gemm(size, size, size, f16, f16, f16, torch.mm, tiles, k_major=False))


# For these, we compile for sm_80 and Triton is kept from wgmma.
ON_MMA_SYNC = {
    f"{name}_mma_sync": WORKLOADS[name]
    for name in ("matmul_f16", "matmul_i8", "i8_weights_m16", "attention_d64_causal")
}

VARIATIONS: dict[str, Callable[[], Workload]] = {
    **ON_MMA_SYNC,
    "matmul_f16_two_blocks": lambda: in_two_blocks(4096),
    "matmul_bf16_descriptors_3072": lambda: persistent_gemm(3072),
    "matmul_i8_row_major_8192x3072x2048": lambda: gemm(
        8192, 3072, 2048, i8, i8, i32, torch._int_mm, gemm_tiles(128)[1:5], k_major=False
    ),
    "s8_to_f32_dot_2048x6144x3072": lambda: mixed((2048, 6144, 3072), i8, f32, k_major=False),
    "i8_weights_2048x11008x4096": lambda: mixed((2048, 11008, 4096), f16, i8, k_major=False),
    "e4m3_weights_4096": lambda: mixed((4096, 4096, 4096), f16, e4m3, k_major=True),
    "int4_weights_4096": lambda: int4_weights(4096),
    "attention_d128_2048": lambda: flash(2048, 128, False),
    "attention_d128_8192_causal": lambda: flash(8192, 128, True),
    "attention_int8_qk_2048": lambda: flash(2048, 128, False, i8),
    "attention_d128_descriptors": lambda: attention_by_tma(4096, 128),
    "attention_gradient_2048": lambda: attention_gradient(2048, 128),
    "sageattention_d128": lambda: sage(128, False),
    "sageattention_d128_causal": lambda: sage(128, True),
    "sageattention_d64": lambda: sage(64, False),
}
