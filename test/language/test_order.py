"""A load must be over before what may overwrite it, and a store before what hands it on."""

import re

import numpy as np
import pytest
import triton
import triton.language as tl
from launching import Described, assert_same, each, kernel_of, run, since, small


def order_in_ptx(compiled, *instructions):
    return re.findall("|".join(map(re.escape, instructions)), compiled.asm["ptx"])


@since(3, 3)
def test_flattened_loop_clears_its_counts():
    @triton.jit
    def kernel(a, b, c, counts, groups):
        tile, start = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :], 0
        for group in tl.range(groups, flatten=True):
            count = tl.load(counts + group)
            tl.store(counts + group, 0)
            total = tl.zeros((64, 64), tl.float32)
            for i in range(count):
                at = (start + i) * 4096 + tile
                total = tl.dot(tl.load(a + at), tl.load(b + at), total)
            tl.store(c + group * 4096 + tile, total)
            start += count

    a, b, c = small("f2", 9, 64, 64), small("f2", 9, 64, 64), np.zeros((3, 64, 64), "f4")
    run(kernel, a, b, c, np.full(3, 3, "i4"), 3)
    assert_same(c, (a.astype("f4") @ b).reshape(3, 3, 64, 64).sum(1))


@since(3, 4)
def test_loop_that_clears_its_tiles():
    @triton.jit
    def kernel(a, b, c, count):
        rows, columns = tl.arange(0, 128)[:, None], tl.arange(0, 64)[None, :]
        total = tl.zeros((128, 64), tl.float32)
        for i in tl.range(count, warp_specialize=True):
            tile = a + i * 8192 + rows * 64 + columns
            weights = tl.load(b + i * 4096 + tl.arange(0, 64)[:, None] * 64 + columns)
            total = tl.dot(tl.load(tile), weights, total)
            tl.store(tile, 0.0)
        tl.store(c + rows * 64 + columns, total)

    a, b, c = small("f2", 6, 128, 64), small("f2", 6, 64, 64), np.zeros((128, 64), "f4")
    want = (a.astype("f4") @ b).sum(0)
    run(kernel, a, b, c, 6)
    assert_same(c, want)


@since(3, 4)
def test_store_by_tma_is_loaded_by_the_next_producer():
    @triton.jit
    def kernel(states, weights, steps, count):
        h = tl.make_tensor_descriptor(states, [128 * (steps + 1), 64], [64, 1], [128, 64])
        w = tl.make_tensor_descriptor(weights, [count * 64, 64], [64, 1], [64, 64])
        for t in range(steps):
            total = tl.zeros((128, 64), tl.float32)
            for i in tl.range(count, warp_specialize=True):
                total = tl.dot(h.load([t // (i + 1) * 128, 0]), w.load([i * 64, 0]), total)
            h.store([(t + 1) * 128, 0], (total % 4).to(tl.float16))

    states, weights = abs(small("f2", 4, 128, 64)), abs(small("f2", 2, 64, 64))
    want = states.astype("f4")
    for t in range(3):
        want[t + 1] = (want[t] @ weights[0] + want[t // 2] @ weights[1]) % 4
    run(kernel, states, weights, 3, 2)
    assert_same(states, want)


def test_copies_end_before_a_release():
    @triton.jit
    def kernel(a, b, c, flag):
        tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
        x, y = tl.load(a + tile), tl.load(b + tile)
        tl.atomic_add(flag, 1, sem="release")
        tl.store(c + tile, tl.dot(x, y))

    a, b, c = small("f2", 64, 64), small("f2", 64, 64), np.zeros((64, 64), "f4")
    compiled = run(kernel, a, b, c, np.zeros(1, "i4"))
    assert order_in_ptx(compiled, "cp.async.wait", "atom.")[-1] == "atom."
    assert_same(c, a.astype("f4") @ b)


@since(3, 4)
@each(releases=[False, True])
def test_producer_loads_nothing_again_after_a_release(releases, capability):
    body = f"""\
r, c = tl.arange(0, 128)[:, None], tl.arange(0, 64)
rows = tl.load(indices + r)
{"tl.atomic_add(flag, 1, sem='release')" * releases}
total = tl.zeros((128, 64), tl.float32)
for i in tl.range(count, warp_specialize=True):
    x = tl.load(a + i * 8192 + rows * 64 + c[None, :])
    total = tl.dot(x, tl.load(b + i * 4096 + c[:, None] * 64 + c[None, :]), total)
tl.store(out + r * 64 + c[None, :], total)"""
    kernel = kernel_of(["a", "b", "out", "indices", "flag", "count"], body)
    a, b, out = small("f2", 3, 128, 64), small("f2", 3, 64, 64), np.zeros((128, 64), "f4")
    compiled = run(kernel, a, b, out, np.arange(128, dtype="i4"), np.zeros(1, "i4"), 3)
    assert ("ttg.warp_specialize" in compiled.asm["ttgir"]) == (capability >= 90 and not releases)
    assert_same(out, (a.astype("f4") @ b).sum(0))


@since(3, 4)
def test_store_by_tma_ends_before_a_call_that_releases(capability):
    if capability < 90:
        pytest.skip("no TMA")

    @triton.jit(noinline=True)
    def signal(flag):
        tl.atomic_add(flag, 1, sem="release")

    @triton.jit
    def kernel(out, flags, count):
        tiles = tl.make_tensor_descriptor(out, [count * 64, 64], [64, 1], [64, 64])
        for i in range(count):
            tiles.store([i * 64, 0], tl.full((64, 64), i, tl.float32))
            signal(flags + i)

    compiled = run(kernel, np.zeros((128, 64), "f4"), np.zeros(2, "i4"), 2)
    steps = order_in_ptx(compiled, "cp.async.bulk.tensor", "bulk.wait_group 0", "call.uni")
    assert steps[steps.index("call.uni") - 1] == "bulk.wait_group 0"


def test_polls_keep_their_order():
    @triton.jit
    def kernel(counters, rises):
        i = tl.arange(0, 16384)
        first = tl.atomic_add(counters + i, 0, sem="relaxed", scope="gpu")
        tl.store(rises + i, tl.atomic_add(counters + i, 0, sem="relaxed", scope="sys") - first)

    compiled = run(kernel, np.ones(16384, "i4"), np.ones(16384, "i4"))
    scopes = order_in_ptx(compiled, ".gpu.relaxed", ".sys.relaxed", ".volatile")
    assert scopes and scopes == sorted(scopes)


@since(3, 4)
def test_store_by_tma_in_a_call_comes_after_the_callers():
    @triton.jit(noinline=True)
    def fill(tile, value):
        tile.store([0, 0], tl.full((32, 32), value, tl.int32))

    @triton.jit
    def kernel(tile, count):
        for i in range(count):
            tile.store([0, 0], tl.full((32, 32), i, tl.int32))
            fill(tile, i + 100)

    out = np.zeros((32, 32), "i4")
    run(kernel, Described(out, (32, 32)), 3)
    assert_same(out, 102)


@each(mask=["start + c < hop", "c.to(tl.int64) < tl.load(limit).to(tl.int64)"])
def test_mask_that_only_seems_to_keep_rows_apart(mask):
    body = f"""\
c = tl.arange(0, 512)
mask = {mask}
for i in range(count):
    tl.store(out + i * hop + c, tl.load(out + i * hop + c, mask) + 1, mask)"""
    kernel, out = kernel_of(["out", "limit", "hop", "start", "count"], body), np.zeros(1024, "i4")
    run(kernel, out, np.full(1, 2**32 - 1, "u4"), 33, 2**31 - 1, 4)
    assert out.sum() == 4 * (511 if "start" in mask else 512)
