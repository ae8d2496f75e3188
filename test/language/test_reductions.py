"""Reductions and scans."""

import numpy as np
import triton
import triton.language as tl
from launching import FLOATS, INTEGERS, assert_same, check, each, kernel_of, random, run, small


def reductions(x, axis, keep=False):
    named = {"axis": axis, "keepdims": keep}
    expected = {
        f"tl.{name}(x, {axis}, keep_dims={keep})": getattr(np, name)(x, **named).astype(x.dtype)
        for name in ("sum", "min", "max")
    }
    for name in ("argmin", "argmax") if axis is not None else ():
        expected[f"tl.{name}(x, {axis}, keep_dims={keep})"] = getattr(np, name)(x, **named)
    return expected


@each(dtype=INTEGERS + FLOATS, shape=[(32,), (1, 1024)])
def test_reduce_each_type(dtype, shape):
    x = small(dtype, *shape, limit=1)
    check(reductions(x, len(shape) - 1), {"x": x})


@each(
    shape=[(1, 1), (2, 32), (4, 128), (128, 64), (2, 32, 16), (32, 2, 16), (32, 16, 2)],
    warps=[1, 4, 16],
)
def test_reduce_each_axis(shape, warps):
    x = small("float32", *shape, limit=99)
    expected = reductions(x, None) | reductions(x, 0, keep=True)
    for axis in range(1, len(shape)):
        expected |= reductions(x, axis)
    check(expected, {"x": x}, num_warps=warps)


@each(shape=[(2, 32), (64, 128)], axis=[0, 1])
def test_reduce_booleans(shape, axis):
    x = random("bool", *shape)
    expected = {
        f"tl.xor_sum(x != 0, {axis})": np.bitwise_xor.reduce(x, axis),
        f"tl.sum((x != 0).to(tl.int32), {axis})": x.sum(axis),
        f"tl.max(x != 0, {axis}) != 0": x.max(axis),
    }
    check(expected, {"x": x})


def test_extremes_pass_over_nan():
    x = random("float32", 64)
    x[[0, 37]] = np.nan
    check({"tl.max(x)": np.nanmax(x), "tl.min(x)": np.nanmin(x)}, {"x": x})


def test_chain_of_reductions():
    x = small("int32", 4, 16, 32, 4, 2)
    want = x.transpose(2, 4, 0, 1, 3).sum(3).sum(0).sum(2, dtype="i4")
    check({"tl.sum(tl.sum(tl.sum(tl.permute(x, (2, 4, 0, 1, 3)), 3), 0), 2)": want}, {"x": x})


@triton.jit
def first(a, b):
    return a


@triton.jit
def compose(scale, shift, next_scale, next_shift):
    return scale * next_scale, shift * next_scale + next_shift


@triton.jit
def last_peak(value, index, next_value, next_index):
    return tl.maximum(value, next_value), tl.where(value > next_value, index, next_index)


@each(
    shape=[(8, 32), (32, 16), (2, 1024), (1024, 2), (1, 1)],
    axis=[0, 1],
    step=[1, -1],
    warps=[4, 16],
)
def test_scan(shape, axis, step, warps):
    x, y = small("int32", *shape, limit=1), random("int64", *shape)
    xs, ys = (np.moveaxis(array, axis, 0)[::step] for array in (x, y))
    composed, peaks, tops = ys.copy(), ys.copy(), np.maximum.accumulate(xs)
    for i in range(1, len(xs)):
        composed[i] += xs[i] * composed[i - 1]
        peaks[i] = np.where(tops[i - 1] > xs[i], peaks[i - 1], ys[i])
    scans = {
        "tl.cumsum(x, {0}, {1})": xs.cumsum(0),
        "tl.cumsum(x.to(tl.bfloat16), {0}, {1})": xs.cumsum(0).astype("f4"),
        "tl.cumprod((x | 1).to(tl.float32), {0}, {1})": (xs | 1).cumprod(0).astype("f4"),
        "tl.associative_scan(y, {0}, first, {1})": np.broadcast_to(ys[0], ys.shape),
        "tl.associative_scan((x, y), {0}, compose, {1})[1]": composed,
        "tl.associative_scan((x, y), {0}, last_peak, {1})[1]": peaks,
    }
    expected = {
        text.format(axis, step < 0): np.moveaxis(want[::step], 0, axis)
        for text, want in scans.items()
    }
    check(expected, {"x": x, "y": y}, helpers=[first, compose, last_peak], num_warps=warps)


@triton.jit
def checked_add(a, b):
    tl.device_assert(a.to(tl.int64) + b < 1 << 20)
    return a + b


@each(axis=[0, 1])
def test_combining_sees_only_real_elements(axis):
    x = small("int32", 16, 32)
    expected = {
        f"tl.reduce(x, {axis}, checked_add)": x.sum(axis),
        f"tl.associative_scan(x, {axis}, checked_add)": x.cumsum(axis),
    }
    check(expected, {"x": x}, helpers=[checked_add], debug=True)


@each(operation=["sum", "max"], block=[32, 128])
def test_reduce_in_a_loop(operation, block):
    @triton.jit
    def kernel(x, y, n, IS_SUM: tl.constexpr, BLOCK: tl.constexpr):
        rows, total = tl.arange(0, 32), tl.zeros((32,), tl.float32)
        for start in range(0, n, BLOCK):
            tile = tl.load(x + rows[:, None] * n + start + tl.arange(0, BLOCK)[None, :])
            total = total + tl.sum(tile, 1) if IS_SUM else tl.maximum(total, tl.max(tile, 1))
        tl.store(y + rows, total)

    x, y = small("float32", 32, 512, limit=999), np.zeros(32, "f4")
    run(kernel, x, y, 512, operation == "sum", block)
    assert_same(y, getattr(x, operation)(1))


@each(size=[32, 4096], reverse=[False, True])
def test_scan_gives_its_combiner_only_real_ranges(size, reverse):
    @triton.jit
    def add(a, b):
        tl.device_assert(a + b <= 1, "an element was counted twice")
        return a + b

    body = f"""\
i = tl.arange(0, {size})
tl.store(out + i, tl.associative_scan(tl.load(x + i), 0, add, {reverse}))"""
    for place in (0, 3, 31, size - 1):
        x, out = np.eye(1, size, place, "i4")[0], np.zeros(size, "i4")
        run(kernel_of(["x", "out"], body, [add]), x, out, debug=True)
        assert_same(out, x[::-1].cumsum()[::-1] if reverse else x.cumsum())


def test_all_lanes_get_one_sum_of_a_library_function():
    body = "i = tl.arange(0, 32)\nat = x + tl.program_id(0) * 32 + i\n"
    body += "tl.store(at, tl.sum(libdevice.fast_logf(tl.load(at)), 0))"
    x = abs(random("float32", 64, 32))
    run(kernel_of(["x"], body), x, grid=(64,))
    assert_same(x, np.broadcast_to(x[:, :1], x.shape))
