"""One array is both `old` and `new`, and every use of what was loaded has the old value."""

import numpy as np
import pytest
import triton
import triton.language as tl
from launching import assert_same, each, kernel_of, run

STORES_OF_A_SCALAR = {
    "looked_up": "tl.store(new, tl.load(ones + x))",
    "exchanged": "tl.atomic_xchg(new, x + 1, sem='relaxed')",
    "decided": "if x < 5:\n    tl.store(new, 1)",
    "as_a_tensor": "tl.store(new + tl.arange(0, 1), x + 1)",
}


def run_in_place(body, array, *others, **options):
    names = ["old", "new", "out", "ones"][: 2 + len(others)]
    run(kernel_of(names, body), array, array, *others, **options)


@each(store=STORES_OF_A_SCALAR)
def test_scalar(store):
    body = f"x = tl.load(old)\n{STORES_OF_A_SCALAR[store]}\ntl.store(out + tl.arange(0, 1024), x)"
    x, out = np.zeros(1, "i4"), np.ones(1024, "i4")
    run_in_place(body, x, out, np.ones(2, "i4"))
    assert x[0] == 1 and not out.any()


@each(rows=[64, 32])
def test_column_that_is_loaded_for_two_layouts(rows):
    body = f"""\
rows = tl.arange(0, {rows})
x = tl.load(old + rows)
tl.store(new + rows, x + 1)
tile = out + rows[:, None] * 64 + tl.arange(0, 64)[None, :]
tl.store(tile, tl.load(tile) * x[:, None])"""
    out = np.ones((rows, 64), "i4")
    run_in_place(body, np.full(rows, 2, "i4"), out)
    assert_same(out, 2)


def test_column_of_a_large_tensor():
    body = """\
rows, columns = tl.arange(0, 128), tl.arange(0, 1024)[None, :]
column = tl.load(old + rows)
tl.store(new + rows, column + 100)
tl.store(out + rows[:, None] * 1024 + columns, column[:, None] + columns)"""
    out = np.zeros((128, 1024), "i4")
    run_in_place(body, np.arange(128, dtype="i4"), out)
    assert_same(out, np.arange(128)[:, None] + np.arange(1024))


def test_large_tensor_that_is_also_summed():
    body = """\
rows = tl.arange(0, 256)
tile = rows[:, None] * 512 + tl.arange(0, 512)[None, :]
x = tl.load(old + tile)
sums = tl.sum(x, 1)
tl.store(new + tile, x + 1)
tl.store(out + rows, sums)"""
    out = np.zeros(256, "f4")
    run_in_place(body, np.ones((256, 512), "f4"), out)
    assert_same(out, 512)


def test_factor_that_several_blocks_load(capability):
    if capability < 90:
        pytest.skip("no clusters")
    body = """\
tile = tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 128)[None, :]
tl.store(new + tile, tl.dot(tl.load(old + tile), tl.load(out + tile)).to(tl.float16))"""
    x = np.ones((128, 128), "f2")
    run_in_place(body, x, x.copy(), num_ctas=4)
    assert_same(x, 128)


@each(loads=[64, 65])
def test_row_among_many(loads):
    body = f"""\
columns = tl.arange(0, 32)[None, :]
first = tl.load(old + columns)
total = first
for row in tl.static_range(1, {loads}):
    total += tl.load(old + row * 32 + columns)
tl.store(out + tl.arange(0, 16)[:, None] * 32 + columns, total)
tl.store(new + columns, first + 1)"""
    out = np.ones((16, 32), "i4")
    run_in_place(body, np.zeros((loads, 32), "i4"), out)
    assert not out.any()


@triton.jit(noinline=True)
def get(pointer):
    return tl.load(pointer)


@triton.jit(noinline=True)
def put(pointer, value):
    tl.store(pointer, value)


@each(load=["tl.load", "get"], store=["tl.store", "put"])
def test_scalar_through_calls(load, store):
    body = f"x = {load}(old)\n{store}(new, x + 1)\ntl.store(out + tl.arange(0, 1024), x)"
    x, out = np.zeros(1, "i4"), np.ones(1024, "i4")
    run(kernel_of(["old", "new", "out"], body, [get, put]), x, x, out)
    assert x[0] == 1 and not out.any()


def test_rows_of_a_matmul_that_are_replaced_as_a_column():
    body = """\
i, k = tl.arange(0, 128), tl.arange(0, 64)
rows = tl.load(old + i)
tl.store(new + i[:, None], rows[:, None] + 1)
total = tl.zeros((128, 128), tl.float32)
for start in range(0, 512, 64):
    left = tl.load(ones + rows[:, None] * 512 + (start + k)[None, :])
    total = tl.dot(left, tl.load(ones + (start + k)[:, None] * 128 + i[None, :]), total)
tl.store(out + i[:, None] * 128 + i[None, :], total)"""
    out, ones = np.zeros((128, 128), "f4"), np.ones((129, 512), "f2")
    ones[128] = 0
    run_in_place(body, np.arange(128, dtype="i4"), out, ones, num_stages=4)
    assert_same(out, 512)
