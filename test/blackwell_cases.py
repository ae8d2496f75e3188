#!/usr/bin/env python3
"""Writes a corpus of kernels that lead Triton to Blackwell's instructions, for triton_in_sim.py.

    blackwell_cases.py CORPUS

Needs Triton 3.6 and no GPU. Inputs are small whole numbers and powers of two, so NumPy's answer is
exact. The Gluon kernels, which come out as TTGIR, choose forms that Triton's own passes do not.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import triton
import triton.language as tl
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDABackend
from triton.compiler import ASTSource
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon._runtime import GluonASTSource
from triton.experimental.gluon.language.nvidia import blackwell as bw

RANDOM = np.random.default_rng(0)
POINTERS = {"float16": "*fp16", "float32": "*fp32", "int32": "*i32", "uint8": "*u8"}
# Some values of each narrow format, by their bits.
CODES = {
    "e4m3": {0x00: 0, 0x30: 0.5, 0x38: 1, 0x3C: 1.5, 0x40: 2, 0xB8: -1, 0xC4: -3},
    "e5m2": {0x00: 0, 0x38: 0.5, 0x3C: 1, 0x3E: 1.5, 0xBC: -1, 0xC2: -3},
    "e2m1": dict(enumerate(sign * x for sign in (1, -1) for x in (0, 0.5, 1, 1.5, 2, 3, 4, 6))),
    "ue8m0": {126: 0.5, 127: 1, 128: 2, 129: 4},
    "ue4m3": {0x30: 0.5, 0x38: 1, 0x3C: 1.5, 0x40: 2},
}


@triton.jit
def described_matmul(a, b, out, M: tl.constexpr, K: tl.constexpr, SPECIALIZE: tl.constexpr):
    STEP: tl.constexpr = 32 if SPECIALIZE else 64  # Triton's further slot must fit sm_120a.
    left = tl.make_tensor_descriptor(a, [M, K], [K, 1], [128, STEP])
    right = tl.make_tensor_descriptor(b, [64, K], [K, 1], [64, STEP])
    result = tl.make_tensor_descriptor(out, [M, 64], [64, 1], [128, 64])
    for m in tl.range(0, M, 128, flatten=True, warp_specialize=SPECIALIZE):
        total = tl.zeros([128, 64], tl.float32)
        for k in range(0, K, STEP):
            total = tl.dot(left.load([m, k]), right.load([0, k]).T, total)
        result.store([m, 0], total)


@triton.jit
def chained_matmul(q, k, v, out, N: tl.constexpr):
    query = tl.make_tensor_descriptor(q, [128, 64], [64, 1], [128, 64]).load([0, 0])
    keys = tl.make_tensor_descriptor(k, [N, 64], [64, 1], [64, 64])
    values = tl.make_tensor_descriptor(v, [N, 64], [64, 1], [64, 64])
    total = tl.zeros([128, 64], tl.float32)
    for n in tl.range(0, N, 64, warp_specialize=True):
        scores = tl.maximum(tl.dot(query, keys.load([n, 0]).T), 0)
        total = tl.dot(scores.to(tl.float16), values.load([n, 0]), total)
    tl.store(out + tl.arange(0, 128)[:, None] * 64 + tl.arange(0, 64), total)


@triton.jit
def gathered_matmul(a, b, order, out, K: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [64, K], [K, 1], [1, 64])
    right = tl.make_tensor_descriptor(b, [K, 32], [32, 1], [64, 32])
    rows = tl.load(order + tl.arange(0, 64))
    total = tl.zeros([64, 32], tl.float32)
    for k in range(0, K, 64):
        total = tl.dot(left.gather(rows, k), right.load([k, 0]), total)
    tl.make_tensor_descriptor(out, [64, 32], [32, 1], [1, 32]).scatter(total, 63 - rows, 0)


@triton.jit
def load_slice(matrix, step, ROWS: tl.constexpr, WIDTH: tl.constexpr):
    rows = tl.arange(0, ROWS)[:, None]
    return tl.load(matrix + (rows * 3 + step) * WIDTH + tl.arange(0, WIDTH))


@triton.jit
def load_operand(matrix, step, ROWS: tl.constexpr, TYPE: tl.constexpr, TILED: tl.constexpr):
    WIDTH: tl.constexpr = 64 if TYPE == "e2m1" else 128
    if TILED:
        tiles = tl.make_tensor_descriptor(matrix, [ROWS, 3 * WIDTH], [3 * WIDTH, 1], [ROWS, WIDTH])
        loaded = tiles.load([0, step * WIDTH])
    else:
        loaded = load_slice(matrix, step, ROWS, WIDTH)
    return loaded


@triton.jit
def load_scales(scales, step, ROWS: tl.constexpr, WIDTH: tl.constexpr, TILED: tl.constexpr):
    if TILED:
        tiles = tl.make_tensor_descriptor(
            scales, [1, 3, 1, 2, 256], [1536, 512, 512, 256, 1], [1, 1, 1, 2, 256]
        )
        tile = tiles.load([0, step, 0, 0, 0]).reshape(1, 1, 32, 4, 4)
        loaded = tile.trans(0, 3, 2, 1, 4).reshape(128, 4)
    else:
        loaded = load_slice(scales, step, ROWS, WIDTH)
    return loaded.to(tl.float8e4nv, bitcast=True) if WIDTH == 8 else loaded


@triton.jit
def scaled_matmul(
    a, b, a_scales, b_scales, out, A: tl.constexpr, B: tl.constexpr, N: tl.constexpr,
    BLOCK: tl.constexpr, TILED: tl.constexpr,
):  # fmt: skip
    total = tl.zeros([128, N], tl.float32)
    for step in range(3):
        left = load_operand(a, step, 128, A, TILED)
        right = load_operand(b, step, N, B, TILED)
        left_scales = load_scales(a_scales, step, 128, 128 // BLOCK, TILED)
        right_scales = load_scales(b_scales, step, N, 128 // BLOCK, TILED)
        total = tl.dot_scaled(left, left_scales, A, right.T, right_scales, B, total)
    tl.store(out + tl.arange(0, 128)[:, None] * N + tl.arange(0, N), total)


@triton.jit
def matmul_packed_across_k(a, b, a_scales, b_scales, out):
    total = tl.zeros([128, 128], tl.float32)
    for step in range(3):
        pairs = (step * 128 + tl.arange(0, 128))[:, None] * 64 + tl.arange(0, 64)
        left_scales = load_slice(a_scales, step, 128, 4)
        right_scales = load_slice(b_scales, step, 128, 4)
        total = tl.dot_scaled(
            tl.load(a + pairs).T, left_scales, "e2m1", tl.load(b + pairs), right_scales, "e2m1",
            total, lhs_k_pack=False, rhs_k_pack=False,
        )  # fmt: skip
    tl.store(out + tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 128), total)


@gluon.jit
def places(ROWS: gl.constexpr, COLUMNS: gl.constexpr, layout: gl.constexpr):
    rows = gl.arange(0, ROWS, gl.SliceLayout(1, layout))
    return rows[:, None] * COLUMNS + gl.arange(0, COLUMNS, gl.SliceLayout(0, layout))[None, :]


@gluon.jit
def through_tensor_memory(a, out, SHAPE: gl.constexpr, SWIZZLE: gl.constexpr):
    """Goes in by rows, or from shared memory, and comes out in the instruction shape SHAPE."""
    stored: gl.constexpr = bw.TensorMemoryLayout((128, 32), col_stride=1)
    rows: gl.constexpr = bw.get_tmem_reg_layout(gl.float32, (128, 32), stored, 4)
    shaped: gl.constexpr = bw.get_tmem_reg_layout(gl.float32, (128, 32), stored, 4, SHAPE)
    tile = gl.load(a + places(128, 32, rows))
    memory = bw.allocate_tensor_memory(gl.float32, [128, 32], stored)
    if SWIZZLE:
        source = gl.allocate_shared_memory(
            gl.float32, [128, 32], gl.NVMMASharedLayout(SWIZZLE, 32), tile
        )
        done = gl.allocate_shared_memory(gl.int64, [1], bw.mbarrier.MBarrierLayout())
        bw.mbarrier.init(done, count=1)
        bw.fence_async_shared()
        bw.tcgen05_copy(source, memory)
        bw.tcgen05_commit(done)
        bw.mbarrier.wait(done, phase=0)
    else:
        memory.store(tile)
    gl.store(out + places(128, 32, shaped), memory.load(shaped))


@gluon.jit
def stored_in_shape(a, out, SHAPE: gl.constexpr):
    stored: gl.constexpr = bw.TensorMemoryLayout((128, 32), col_stride=1)
    rows: gl.constexpr = bw.get_tmem_reg_layout(gl.float32, (128, 32), stored, 4)
    shaped: gl.constexpr = bw.get_tmem_reg_layout(gl.float32, (128, 32), stored, 4, SHAPE)
    tile = gl.load(a + places(128, 32, shaped))
    memory = bw.allocate_tensor_memory(gl.float32, [128, 32], stored, tile)
    gl.store(out + places(128, 32, rows), memory.load(rows))


@gluon.jit
def promoted_fp8_matmul(a, b, out):
    square: gl.constexpr = bw.TensorMemoryLayout((128, 64), col_stride=1)
    rows: gl.constexpr = bw.get_tmem_reg_layout(gl.float32, (128, 64), square, 4)
    x = gl.load(a + places(128, 64, rows)).to(gl.float8e4nv, bitcast=True)
    y = gl.load(b + places(64, 64, rows)).to(gl.float8e4nv, bitcast=True)
    left = bw.allocate_tensor_memory(gl.float8e4nv, [128, 64], square, x)
    right = gl.allocate_shared_memory(gl.float8e4nv, [64, 64], gl.NVMMASharedLayout(64, 8), y)
    done = gl.allocate_shared_memory(gl.int64, [1], bw.mbarrier.MBarrierLayout())
    bw.mbarrier.init(done, count=1)
    bw.fence_async_shared()
    total = bw.allocate_tensor_memory(gl.float32, [128, 64], square)
    bw.tcgen05_mma(left, right, total, use_acc=False, mbarriers=[done])
    bw.mbarrier.wait(done, phase=0)
    gl.store(out + places(128, 64, rows), total.load(rows))


@gluon.jit
def paired_matmul(a, b, out, M: gl.constexpr):
    by_rows: gl.constexpr = gl.BlockedLayout([1, 8], [8, 4], [4, 1], [1, 0], [[1, 0]])
    by_columns: gl.constexpr = gl.BlockedLayout([1, 8], [8, 4], [4, 1], [1, 0], [[0, 1]])
    a_layout: gl.constexpr = gl.NVMMASharedLayout(64, 16, cga_layout=[[1, 0]])
    b_layout: gl.constexpr = gl.NVMMASharedLayout(64, 16, cga_layout=[[0, 1]])
    stored: gl.constexpr = bw.TensorMemoryLayout((M // 2, 64), 1, (2, 1), two_ctas=True)
    left = gl.allocate_shared_memory(
        gl.float16, [M, 32], a_layout, gl.load(a + places(M, 32, by_rows))
    )
    right = gl.allocate_shared_memory(
        gl.float16, [32, 64], b_layout, gl.load(b + places(32, 64, by_columns))
    )
    done = gl.allocate_shared_memory(gl.int64, [1], bw.mbarrier.MBarrierLayout(cga_layout=[[0]]))
    bw.mbarrier.init(done, count=1)
    bw.fence_async_shared(cluster=True)
    total = bw.allocate_tensor_memory(gl.float32, [M, 64], stored)
    bw.tcgen05_mma(left, right, total, use_acc=False, mbarriers=[done])
    bw.mbarrier.wait(done, phase=0)
    held: gl.constexpr = bw.get_tmem_reg_layout(gl.float32, (M, 64), stored, 4, "32x32b", [[1, 0]])
    gl.store(out + places(M, 64, held), total.load(held))


def write_case(folder, kernel, inputs, answer, num_ctas=1, **constants):
    arrays = [*inputs, np.zeros(answer.shape, np.float32)]
    files = [f"arg{i}.npy" for i in range(len(arrays))]
    (folder / "expected").mkdir(parents=True, exist_ok=True)
    for file, array in zip(files, arrays, strict=True):
        np.save(folder / file, array)
    np.save(folder / "expected" / files[-1], answer.astype(np.float32))
    outputs = {files[-1]: {"dtype": "float32", "tol": 0}}
    (folder / "expected/check.json").write_text(json.dumps({"outputs": outputs}))
    sizes = {"num_warps": 4, "num_stages": 3, "num_ctas": num_ctas}
    launch = {"grid": [1, 1, 1], **sizes, "args": [{"file": file} for file in files]}
    (folder / "launch.json").write_text(json.dumps(launch))

    types = [POINTERS[array.dtype.name] for array in arrays] + ["constexpr"] * len(constants)
    aligned = {(i,): [["tt.divisibility", 16]] for i in range(len(arrays))}
    kind = GluonASTSource if kernel.is_gluon() else ASTSource
    source = kind(kernel, dict(zip(kernel.arg_names, types, strict=True)), constants, aligned)
    backend = CUDABackend(GPUTarget("cuda", 100, 32))
    options, context = backend.parse_options(sizes), ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    functions = backend.get_codegen_implementation(options)
    code = source.make_ir(backend.target, options, functions, backend.get_module_map(), context)
    first_stage = backend.gluon_to_ttgir if kernel.is_gluon() else backend.make_ttir
    (folder / f"kernel.{source.ext}").write_text(str(first_stage(code, {}, options, 100)))


def whole_numbers(*shape):
    return RANDOM.integers(-2, 3, shape).astype(np.float16)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def narrow_numbers(name, rows, columns):
    """The bytes, and the values that they stand for."""
    bits = RANDOM.choice(list(CODES[name]), (rows, columns)).astype(np.uint8)
    values = np.vectorize(CODES[name].get, otypes=[float])(bits)
    return bits[:, ::2] | bits[:, 1::2] << 4 if name == "e2m1" else bits, values


def write_scaled(folder, a_type, b_type, columns, block=32, tiled=False):
    matrices, all_scales, scaled = [], [], []
    for name, rows in (a_type, 128), (b_type, columns):
        bits, values = narrow_numbers(name, rows, 384)
        scales, factors = narrow_numbers("ue8m0" if block == 32 else "ue4m3", rows, 384 // block)
        matrices.append(bits)
        all_scales.append(
            scales.reshape(4, 32, 3, 4).transpose(2, 1, 0, 3).copy() if tiled else scales
        )
        scaled.append(values * factors.repeat(block, axis=1))
    constants = {"A": a_type, "B": b_type, "N": columns, "BLOCK": block, "TILED": tiled}
    write_case(folder, scaled_matmul, matrices + all_scales, scaled[0] @ scaled[1].T, **constants)


def write_packed_across_k(folder):
    matrices, values = zip(*(narrow_numbers("e2m1", 384, 128) for _ in range(2)), strict=True)
    scales, factors = zip(*(narrow_numbers("ue8m0", 128, 12) for _ in range(2)), strict=True)
    a, b = (x.T * y.repeat(32, axis=1) for x, y in zip(values, factors, strict=True))
    write_case(folder, matmul_packed_across_k, [*matrices, *scales], a @ b.T)


def write_described(corpus):
    a, b = whole_numbers(384, 192), whole_numbers(64, 192)
    for name, specialize in ("descriptors/matmul", False), ("specialized/matmul", True):
        constants = {"M": 384, "K": 192, "SPECIALIZE": specialize}
        write_case(corpus / name, described_matmul, [a, b], product(a, b.T), **constants)
    q, k, v = whole_numbers(128, 64), whole_numbers(256, 64), whole_numbers(256, 64)
    answer = product(product(q, k.T).clip(0), v)
    write_case(corpus / "specialized/chain", chained_matmul, [q, k, v], answer, N=256)
    a, b = whole_numbers(64, 192), whole_numbers(192, 32)
    inputs = [a, b, RANDOM.permutation(64).astype(np.int32)]
    write_case(corpus / "descriptors/gather", gathered_matmul, inputs, product(a, b)[::-1], K=192)


def write_gluon(corpus):
    a = RANDOM.random((128, 32), np.float32)
    for shape, swizzle in ("16x64b", 0), ("16x128b", 0), ("16x256b", 0), ("32x32b", 128):
        folder = corpus / f"gluon/{'copy' if swizzle else 'load'}_{shape}"
        write_case(folder, through_tensor_memory, [a], a, SHAPE=shape, SWIZZLE=swizzle)
    for shape in "16x64b", "16x128b", "16x256b":
        write_case(corpus / f"gluon/store_{shape}", stored_in_shape, [a], a, SHAPE=shape)
    codes, values = zip(*(narrow_numbers("e4m3", rows, 64) for rows in (128, 64)), strict=True)
    write_case(corpus / "gluon/promoted_fp8", promoted_fp8_matmul, codes, product(*values))
    for rows in 128, 256:
        a, b = whole_numbers(rows, 32), whole_numbers(32, 64)
        write_case(corpus / f"gluon/pair_{rows}", paired_matmul, [a, b], product(a, b), 2, M=rows)


def main(corpus):
    write_described(corpus)
    write_scaled(corpus / "scaled/mxfp8", "e4m3", "e5m2", 256)
    write_scaled(corpus / "scaled/mxfp8_tiled", "e5m2", "e4m3", 128, tiled=True)
    write_scaled(corpus / "scaled/mxfp4", "e2m1", "e2m1", 128)
    write_scaled(corpus / "scaled/nvfp4", "e2m1", "e2m1", 128, block=16)
    write_scaled(corpus / "scaled/mixed", "e4m3", "e2m1", 128)
    write_scaled(corpus / "scaled/mixed_tiled", "e4m3", "e2m1", 128, tiled=True)
    write_packed_across_k(corpus / "scaled/packed_across_k")
    write_gluon(corpus)
    shutil.copy(Path(__file__).parent / "cases/verdict.py", corpus)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
