"""Matmuls of block-scaled operands, as TTIR for the benchmarks that need no GPU."""

from typing import Any

import triton
import triton.language as tl
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDABackend
from triton.compiler import ASTSource

POINTERS = {"e2m1": "*u8", "e4m3": "*fp8e4nv", "bf16": "*bf16", "fp16": "*fp16"}

# The formats of A and B, the type of their scales, the tile, and whether TMA brings the operands.
WORKLOADS = {
    "mxfp8": ("e4m3", "e4m3", "*u8", (128, 128, 128), False),
    "mxfp4": ("e2m1", "e2m1", "*u8", (128, 128, 256), False),
    "nvfp4": ("e2m1", "e2m1", "*fp8e4nv", (128, 128, 256), False),
    "mxfp8_descriptors": ("e4m3", "e4m3", "*u8", (128, 128, 128), True),
    "nvfp4_descriptors": ("e2m1", "e2m1", "*fp8e4nv", (128, 128, 256), True),
    "mxfp8_by_mxfp4": ("e4m3", "e2m1", "*u8", (128, 128, 128), False),
    "bf16_by_mxfp4": ("bf16", "e2m1", "*u8", (128, 128, 64), False),
    "bf16_by_mxfp4_m16": ("bf16", "e2m1", "*u8", (16, 128, 256), False),
}


@triton.jit  # type: ignore[untyped-decorator]
def rows_of(
    matrix: tl.tensor, first: tl.tensor, length: tl.tensor, ROWS: tl.constexpr, WIDTH: tl.constexpr
) -> tl.tensor:
    return matrix + (first + tl.arange(0, ROWS))[:, None] * length + tl.arange(0, WIDTH)


@triton.jit  # type: ignore[untyped-decorator]
def scaled_matmul(
    a: tl.tensor, b: tl.tensor, a_scales: tl.tensor, b_scales: tl.tensor, c: tl.tensor,
    n: tl.tensor, a_length: tl.tensor, b_length: tl.tensor, runs: tl.tensor,
    A: tl.constexpr, B: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr,
    DESCRIPTORS: tl.constexpr,
) -> None:  # fmt: skip
    A_WIDTH: tl.constexpr = BK // 2 if A == "e2m1" else BK
    B_WIDTH: tl.constexpr = BK // 2 if B == "e2m1" else BK
    RUNS: tl.constexpr = BK // 32 if b_scales.dtype.element_ty == tl.uint8 else BK // 16
    row, column = tl.program_id(0) * BM, tl.program_id(1) * BN
    if DESCRIPTORS:
        a_tiles = tl.make_tensor_descriptor(a, [n, a_length], [a_length, 1], [BM, A_WIDTH])
        b_tiles = tl.make_tensor_descriptor(b, [n, b_length], [b_length, 1], [BN, B_WIDTH])
    total = tl.zeros((BM, BN), tl.float32)
    for step in range(runs // RUNS):
        if DESCRIPTORS:
            x, y = a_tiles.load([row, step * A_WIDTH]), b_tiles.load([column, step * B_WIDTH])
        else:
            x = tl.load(rows_of(a, row, a_length, BM, A_WIDTH) + step * A_WIDTH)
            y = tl.load(rows_of(b, column, b_length, BN, B_WIDTH) + step * B_WIDTH)
        x_scales = None
        if A != "bf16" and A != "fp16":
            x_scales = tl.load(rows_of(a_scales, row, runs, BM, RUNS) + step * RUNS)
        y_scales = tl.load(rows_of(b_scales, column, runs, BN, RUNS) + step * RUNS)
        total = tl.dot_scaled(x, x_scales, A, y.T, y_scales, B, total)
    tl.store(rows_of(c, row, n, BM, BN) + column, total.to(tl.bfloat16))


def ttir_of(name: str) -> str:
    a, b, scales, tile, descriptors = WORKLOADS[name]
    types = [POINTERS[a], POINTERS[b], scales, scales, "*bf16"] + ["i32"] * 4
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(len(types))}
    names = scaled_matmul.arg_names
    constants: dict[str, Any] = dict(
        zip(names[len(types) :], (a, b, *tile, descriptors), strict=True)
    )
    signature = dict(zip(names, types + ["constexpr"] * len(constants), strict=True))
    backend = CUDABackend(GPUTarget("cuda", 100, 32))
    options, context = backend.parse_options({}), ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    functions = backend.get_codegen_implementation(options)
    source = ASTSource(scaled_matmul, signature, constants, aligned)
    module = source.make_ir(backend.target, options, functions, backend.get_module_map(), context)
    return str(backend.make_ttir(module, {}, options, 100))
