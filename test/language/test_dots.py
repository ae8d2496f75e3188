"""Dots. Their operands are small whole numbers, so that every precision gives the exact answer."""

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from launching import FLOAT8S, Described, assert_same, check, each, random, rng, run, since, small

from tt_opt._versions import triton_version

# The operands' type, and the result's.
TYPES = [
    ("int8", "int32"),
    ("float16", "float16"),
    ("float16", "float32"),
    ("bfloat16", "float32"),
    ("float32", "float32"),
    *((name, "float32") for name in FLOAT8S),
    *([("float64", "float64")] if triton_version() >= (3, 5) else []),
]
# M, N, K and warps.
TILES = [(16, 16, 32, 4), (128, 16, 32, 4), (32, 128, 64, 2), (128, 256, 32, 8), (32, 32, 128, 16)]


def product(x, y, dtype="float32"):
    return (x.astype("f8") @ y.astype("f8")).astype(dtype)


@each(types=TYPES, tile=TILES, transposed=["", "x", "y", "xy"])
def test_tiles(types, tile, transposed):
    (dtype, result), (m, n, k, warps) = types, tile
    inputs = {"x": small(dtype, m, k, limit=2), "y": small(dtype, k, n, limit=2)}
    want = product(*inputs.values(), result)
    x, y = (f"tl.trans({name})" if name in transposed else name for name in inputs)
    inputs |= {name: inputs[name].T for name in transposed}
    check({f"tl.dot({x}, {y}, out_dtype=tl.{result})": want}, inputs, num_warps=warps)


@each(types=TYPES, size=[32, 64, 128])
def test_epilogues(types, size):
    dtype, result = types
    x, y = small(dtype, size, 32, limit=1), small(dtype, 32, size, limit=1)
    w, bias = small(dtype, size, 32, limit=1), small(result, size)
    dot, z = f"tl.dot(x, y, out_dtype=tl.{result})", product(x, y, result)
    expected = {
        f"tl.trans({dot})": z.T,
        f"{dot} + bias[:, None] - bias[None, :]": z + bias[:, None] - bias,
        f"{dot} - tl.max({dot}, 1)[:, None]": z - z.max(1, keepdims=True),
        f"tl.cumsum({dot}, 0)": z.cumsum(0),
        f"tl.dot({dot}.to(w.dtype), w, out_dtype=tl.{result})": product(z.astype(dtype), w, result),
    }
    check(expected, {"x": x, "y": y, "w": w, "bias": bias})


@each(mode=["ieee", "tf32", "tf32x3", "bf16x3", "bf16x6"], size=[16, 64])
def test_precisions(mode, size):
    if mode.startswith("bf16") and triton_version() < (3, 6):
        pytest.skip("this Triton lacks it")
    x, y = random("float32", size, size), random("float32", size, size)
    tolerance = {"tf32": 3e-2, "bf16x3": 1e-3}.get(mode, 2e-5)
    check({f"tl.dot(x, y, input_precision='{mode}')": product(x, y)}, {"x": x, "y": y}, tolerance)


@since(3, 2)
@each(types=TYPES, tile=[(1, 2, 32), (2, 4, 32), (64, 1, 32), (8, 8, 4)])
def test_small_tiles(types, tile):
    (dtype, result), (m, n, k) = types, tile
    x, y = small(dtype, m, k), small(dtype, k, n)
    check({f"tl.dot(x, y, out_dtype=tl.{result})": product(x, y, result)}, {"x": x, "y": y})


@each(types=TYPES[:5], batch=[1, 2, 8], warps=[1, 4, 16])
def test_batches(types, batch, warps):
    dtype, result = types
    x, y = small(dtype, batch, 32, 64), small(dtype, batch, 64, 32)
    expected = {f"tl.dot(x, y, out_dtype=tl.{result})": product(x, y, result)}
    check(expected, {"x": x, "y": y}, num_warps=warps)


def test_operands_that_are_not_loaded():
    x = small("float32", 32, 16)
    joined = np.stack([x, 2 * x], -1).reshape(32, 32)
    ones = "tl.full((32, 32), 1.0, tl.float32)"
    expected = {
        f"tl.dot({ones}, {ones})": np.full((32, 32), 32, "f4"),
        f"tl.dot(tl.interleave(x, 2 * x), {ones})": product(joined, np.ones((32, 32))),
        "tl.sum(x[:, :, None] * tl.trans(x)[None, :, :], 1)": product(x, x.T),
    }
    check(expected, {"x": x})


def microscaled(name, rows, k):
    """Rows in a format of tl.dot_scaled, and their values."""
    if name == "e2m1":
        values = small("float4_e2m1fn", rows, k)
        return values.view("u1")[:, ::2] | values.view("u1")[:, 1::2] << 4, values.astype("f8")
    dtype = {"e4m3": FLOAT8S[0], "e5m2": FLOAT8S[1], "bf16": "bfloat16", "fp16": "float16"}[name]
    values = small(dtype, rows, k)
    return values.view("u1") if dtype in FLOAT8S else values, values.astype("f8")


@since(3, 3)
@each(
    scaled=["e2m1", "e4m3", "e5m2"],
    other=["e2m1", "e4m3", "bf16", "fp16"],
    side=["left", "right"],
    tile=[(32, 64, 64), (128, 128, 128)],
)
def test_scaled(scaled, other, side, tile):
    m, n, k = tile
    formats = (scaled, other) if side == "left" else (other, scaled)
    inputs, values, arguments = {}, [], []
    for name, rows, kind in zip("xy", (m, n), formats, strict=True):
        stored, value = microscaled(kind, rows, k)
        inputs[name] = stored if name == "x" else stored.T
        if kind in (scaled, "e2m1"):
            scale = inputs[f"{name}_scale"] = rng.integers(125, 130, (rows, k // 32)).astype("u1")
            value *= scale.view(ml_dtypes.float8_e8m0fnu).astype("f8").repeat(32, 1)
        arguments += [name, f"{name}_scale" if f"{name}_scale" in inputs else "None", repr(kind)]
        values.append(value)
    check({f"tl.dot_scaled({', '.join(arguments)})": product(values[0], values[1].T)}, inputs)


@triton.jit
def scaled_matmul(
    a, b, a_scales, b_scales, c, b_k, b_n, A: tl.constexpr, B: tl.constexpr, M: tl.constexpr,
    N: tl.constexpr, BK: tl.constexpr, RUNS: tl.constexpr,
):  # fmt: skip
    A_WIDTH: tl.constexpr = BK // 2 if A == "e2m1" else BK
    B_WIDTH: tl.constexpr = BK // 2 if B == "e2m1" else BK
    rows, columns = tl.arange(0, M)[:, None], tl.arange(0, N)[:, None]
    total = tl.zeros((M, N), tl.float32)
    for step in range(3):
        x = tl.load(a + (rows * 3 + step) * A_WIDTH + tl.arange(0, A_WIDTH))
        ks = step * B_WIDTH + tl.arange(0, B_WIDTH)[:, None]
        y = tl.load(b + ks * b_k + tl.arange(0, N) * b_n)
        x_scales = None
        if a_scales is not None:
            x_scales = tl.load(a_scales + (rows * 3 + step) * RUNS + tl.arange(0, RUNS))
        y_scales = tl.load(b_scales + (columns * 3 + step) * RUNS + tl.arange(0, RUNS))
        total = tl.dot_scaled(x, x_scales, A, y, y_scales, B, total)
    tl.store(c + rows * N + tl.arange(0, N), total)


@since(3, 6)
@each(
    formats=[
        ("e4m3", "e5m2", 32), ("e2m1", "e2m1", 32), ("e2m1", "e2m1", 16), ("e4m3", "e2m1", 32),
        ("e2m1", "e5m2", 32), ("bf16", "e2m1", 32), ("fp16", "e2m1", 32), ("fp16", "e2m1", 16),
    ],
    tile=[(16, 32, 64), (128, 64, 128)],
    k_major=[False, True],
)  # fmt: skip
def test_scaled_loop(formats, tile, k_major):
    (*names, run_length), (m, n, k) = formats, tile
    stored, scales, values = [], [], []
    for name, rows in zip(names, (m, n), strict=True):
        elements, value = microscaled(name, rows, 3 * k)
        if run_length == 32:
            scale = rng.integers(126, 129, (rows, 3 * k // 32)).astype("u1")
            factors = scale.view(ml_dtypes.float8_e8m0fnu)
        else:
            scale = factors = rng.choice([0.5, 1, 1.5, 2], (rows, 3 * k // 16)).astype(FLOAT8S[0])
        is_scaled = name not in ("bf16", "fp16")
        stored.append(elements)
        scales.append(scale if is_scaled else None)
        values.append(value * factors.astype("f8").repeat(run_length, 1) if is_scaled else value)
    a, b, c = stored[0], stored[1] if k_major else stored[1].T.copy(), np.ones((m, n), "f4")
    strides = (1, b.shape[1]) if k_major else (n, 1)
    run(scaled_matmul, a, b, *scales, c, *strides, *names, m, n, k, k // run_length)
    assert_same(c, product(values[0], values[1].T))


@triton.jit
def matmul(
    a,
    b,
    c,
    K,
    b_k,
    b_n,
    M: tl.constexpr,
    N: tl.constexpr,
    BK: tl.constexpr,
    IMPRECISE: tl.constexpr,
):
    rows, columns, ks = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :], tl.arange(0, BK)
    total = tl.zeros((M, N), c.dtype.element_ty)
    for k in range(0, K, BK):
        x = tl.load(a + rows * K + k + ks[None, :], ks[None, :] < K - k, 0.0)
        y = tl.load(b + (k + ks[:, None]) * b_k + columns * b_n, ks[:, None] < K - k, 0.0)
        total = tl.dot(x, y, total, max_num_imprecise_acc=IMPRECISE, out_dtype=total.dtype)
    tl.store(c + rows * N + columns, total)


@each(types=TYPES, k=[0, 33, 208], stages=[1, 4], k_major=[False, True])
def test_loop(types, k, stages, k_major):
    dtype, result = types
    a, b = small(dtype, 64, k or 1, limit=2), small(dtype, k or 1, 32, limit=2)
    c, strides = np.ones((64, 32), result), (1, k) if k_major else (32, 1)
    run(
        matmul, a, b.T.copy() if k_major else b, c, k, *strides, 64, 32, 32, None, num_stages=stages
    )
    assert_same(c, product(a[:, :k], b[:k], result))


@each(dtype=FLOAT8S, imprecise=[0, 32, 64, 128])
def test_limit_on_imprecise_sums(dtype, imprecise):
    a, b, c = random(dtype, 128, 256), random(dtype, 256, 128), np.ones((128, 128), "f4")
    run(matmul, a, b, c, 256, 128, 1, 128, 128, 128, imprecise, num_warps=8)
    assert_same(c, product(a, b), 2e-2 if imprecise else 1e-4)


@each(blocks=[2, 4], types=TYPES[:5])
def test_clusters(blocks, types, capability):
    if capability < 90:
        pytest.skip("no clusters")
    a, b, c = (
        small(types[0], 128, 96, limit=2),
        small(types[0], 96, 64),
        np.ones((128, 64), types[1]),
    )
    run(matmul, a, b, c, 96, 64, 1, 128, 64, 32, None, num_ctas=blocks)
    assert_same(c, product(a, b, types[1]))


@each(types=TYPES[:5], k=[32, 160], extra=[0, 1])
def test_persistent_loop_written_as_one(types, k, extra):
    @triton.jit
    def kernel(a, b, c, K, steps):
        rows, ks, last = tl.arange(0, 64)[:, None], tl.arange(0, 32), K // 32 - 1
        total, top, step = tl.zeros((64, 64), c.dtype.element_ty), -64, -1
        for _ in range(steps):
            step = tl.where(step == last, 0, step + 1)
            if step == 0:
                top += 64
            x = tl.load(a + (top + rows) * K + step * 32 + ks)
            y = tl.load(b + rows * K + step * 32 + ks)
            total = tl.dot(x, y.T, total, out_dtype=total.dtype)
            if step == last:
                tl.store(c + (top + rows) * 64 + tl.arange(0, 64), total)
                total = tl.zeros_like(total)

    a, b = small(types[0], 256, k, limit=2), small(types[0], 64, k)
    c, steps = np.zeros((256, 64), types[1]), 3 * k // 32 + extra
    run(kernel, a, b, c, k, steps)
    want = product(a, b.T, types[1])
    want[steps // (k // 32) * 64 :] = 0
    assert_same(c, want)


@since(3, 4)
@each(types=TYPES[:6], flatten=[False, True], specialize=[False, True])
def test_persistent_loop_on_descriptors(types, flatten, specialize):
    @triton.jit
    def kernel(a, b, c, M, K, FLATTEN: tl.constexpr, SPECIALIZE: tl.constexpr):
        first, step = tl.program_id(0) * 64, tl.num_programs(0) * 64
        for m in tl.range(first, M, step, flatten=FLATTEN, warp_specialize=SPECIALIZE):
            total = tl.zeros((64, 64), c.dtype)
            for k in range(0, K, 64):
                total = tl.dot(a.load([m, k]), b.load([0, k]).T, total, out_dtype=c.dtype)
            c.store([m, 0], total)

    a, b, c = (
        small(types[0], 300, 160, limit=2),
        small(types[0], 48, 160),
        np.ones((300, 48), types[1]),
    )
    run(
        kernel,
        *(Described(x, (64, 64)) for x in (a, b, c)),
        300,
        160,
        flatten,
        specialize,
        grid=(2,),
    )
    assert_same(c, product(a, b.T, types[1]))


@each(
    types=[("float16", "float16"), ("float32", "float32"), (FLOAT8S[1], "float16"), TYPES[-1]],
    tile=[(256, 128), (64, 512), (512, 64), (64, 16)],
    warps=[4, 8],
)
def test_large_tile_stored_in_halves(types, tile, warps):
    @triton.jit
    def kernel(a, b, c, K, M: tl.constexpr, N: tl.constexpr):
        rows, columns, ks = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :], tl.arange(0, 32)
        total = tl.zeros((M, N), c.dtype.element_ty)
        for k in range(0, K, 32):
            x, y = (
                tl.load(a + rows * K + k + ks[None, :]),
                tl.load(b + (k + ks[:, None]) * N + columns),
            )
            total = tl.dot(x, y, total, out_dtype=total.dtype)
        left, right = total.reshape(M, 2, N // 2).permute(0, 2, 1).split()
        at = c + rows * N + tl.arange(0, N // 2)[None, :]
        tl.store(at, left)
        tl.store(at + N // 2, right)

    a, b = small(types[0], tile[0], 96, limit=2), small(types[0], 96, tile[1], limit=2)
    c = np.ones(tile, types[1])
    run(kernel, a, b, c, 96, *tile, num_warps=warps)
    assert_same(c, product(a, b, types[1]))


@each(tile=[(32, 32), (128, 128), (64, 16)], stages=[1, 3])
def test_tiles_and_steps_in_one_loop(tile, stages):
    @triton.jit
    def kernel(a, b, c, tiles, steps, M: tl.constexpr, N: tl.constexpr):
        rows, columns, ks = tl.arange(0, M)[:, None] - M, tl.arange(0, N)[None, :], tl.arange(0, 32)
        total = tl.zeros((M, N), tl.float32)
        for turn in range(tiles * steps):
            k = turn % steps * 32 + ks
            if turn % steps == 0:
                rows += M
            x = tl.load(a + rows * steps * 32 + k[None, :], eviction_policy="evict_first")
            total = tl.dot(x, tl.load(b + k[:, None] * N + columns), total)
            if turn % steps == steps - 1:
                tl.store(c + rows * N + columns, total)
                total = tl.zeros_like(total)

    a, b = small("float16", 3 * tile[0], 64), small("float16", 64, tile[1])
    c = np.ones((3 * tile[0], tile[1]), "f4")
    run(kernel, a, b, c, 3, 2, *tile, num_stages=stages)
    assert_same(c, product(a, b))


@since(3, 2)
@each(axis=[0, 1], side=["left", "right"], warps=[2, 4])
def test_operand_of_packed_nibbles(axis, side, warps):
    values, other = small("int8", 64, 64, limit=7), small("bfloat16", 64, 64)
    low, high = (values.take(range(start, 64, 2), axis) for start in (0, 1))
    order = (0, 1, 2) if axis else (0, 2, 1)
    unpacked = f"tl.join(w << 4 >> 4, w >> 4).permute{order}.reshape(64, 64).to(tl.bfloat16)"
    expected = {f"tl.dot({unpacked}, x)": product(values, other)}
    if side == "right":
        expected = {f"tl.dot(x, {unpacked})": product(other, values)}
    check(expected, {"w": low & 15 | high << 4, "x": other}, num_warps=warps)


@each(dtype=["float16", "float32"], steps=[1, 2])
def test_more_operands_than_shared_memory_holds(dtype, steps):
    @triton.jit
    def kernel(x, y, out, steps):
        tile = tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 128)[None, :]
        a, b = tl.load(x + tile), tl.load(x + 16384 + tile)
        c, d = tl.load(x + 32768 + tile), tl.load(x + 49152 + tile)
        total = tl.zeros((128, 128), tl.float32)
        for step in range(steps):
            w = tl.load(y + step * 16384 + tile)
            total = tl.dot(w, a, tl.dot(w, b.T, tl.dot(c, w, tl.dot(w, d, total))))
        tl.store(out + tile, total)

    x, y, out = small(dtype, 4, 128, 128), small(dtype, 2, 128, 128), np.ones((128, 128), "f4")
    run(kernel, x, y, out, steps, num_warps=8)
    w = y[:steps].astype("f4").sum(0)
    assert_same(out, product(w, x[0] + x[1].T + x[3]) + product(x[2], w))


@each(dtype=["int8", "float16", "float32"], stages=[1, 3])
def test_loop_that_steps_unaligned_pointers(dtype, stages):
    @triton.jit
    def kernel(a, b, c, N, K):
        i, ks = tl.arange(0, 128), tl.arange(0, 32)
        left, right = a + i[:, None] * K + ks[None, :], b + ks[:, None] * N + i[None, :] % N
        total = tl.zeros((128, 128), c.dtype.element_ty)
        for rest in range(K, 0, -32):
            x, y = tl.load(left, ks[None, :] < rest, 0), tl.load(right, ks[:, None] < rest, 0)
            total = tl.dot(x, y, total, out_dtype=total.dtype)
            left, right = left + 32, right + 32 * N
        tl.store(c + i[:, None] * N + i[None, :], total, i[None, :] < N)

    a, b = small(dtype, 128, 77), small(dtype, 77, 101)
    c = np.ones((128, 101), "i4" if dtype == "int8" else "f4")
    run(kernel, a, b, c, 101, 77, num_stages=stages)
    assert_same(c, product(a, b, c.dtype))


@each(other=[0.0, 1.0], stages=[2, 4])
def test_scales_of_gathered_rows(other, stages):
    @triton.jit
    def kernel(a, b, scales, tokens, out, count, steps, OTHER: tl.constexpr):
        at = tl.arange(0, 64)
        rows = tl.load(tokens + at)
        total = tl.zeros((64, 64), tl.float32)
        for step in range(steps):
            x = tl.load(a + step * 4096 + rows[:, None] * 64 + at[None, :])
            y = tl.load(b + step * 4096 + at[:, None] * 64 + at[None, :])
            scale = tl.load(scales + step * 64 + rows, rows < count, OTHER)
            total += tl.dot(x, y) * scale[None, :]
        tl.store(out + at[:, None] * 64 + at[None, :], total)

    a, b, scales = small("float16", 5, 64, 64), small("float16", 5, 64, 64), small("f4", 5, 64)
    tokens, out = np.arange(64, dtype="i4") * 7 % 64, np.zeros((64, 64), "f4")
    run(kernel, a, b, scales, tokens, out, 41, 5, other, num_stages=stages)
    used = np.where(tokens < 41, scales[:, tokens], other)
    assert_same(out, (a[:, tokens].astype("f4") @ b * used[:, None]).sum(0))
