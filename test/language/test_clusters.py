"""Gluon kernels whose programs are clusters, in which each block holds its part of a buffer."""

import numpy as np
import pytest
from gluon_kernels import Tiled, ampere, gl, gluon, hopper, needs, rows_of, tile
from launching import assert_same, each, random, run, small

mbarrier, tma = hopper.mbarrier, hopper.tma

SPLITS = {
    "rows": [[1, 0], [2, 0]],
    "both": [[0, 1], [1, 0]],
    "half": [[0, 0], [1, 0]],
    "copies": [[0, 0], [0, 0]],
}


@pytest.fixture(autouse=True)
def on_hopper(capability):
    needs(capability, 90)


@gluon.jit
def exchange(x, y, z, writer: gl.constexpr, shared: gl.constexpr, reader: gl.constexpr):
    buffer = gl.allocate_shared_memory(gl.int32, [64, 32], shared)
    for i in range(2):
        ampere.async_copy.async_copy_global_to_shared(buffer, tile(x + i * 2048, 64, 32, writer))
        ampere.async_copy.commit_group()
        ampere.async_copy.wait_group(0)
        values = buffer.load(reader)
        gl.store(tile(y + i * 2048, 64, 32, writer), gl.convert_layout(values, writer))
        gl.store(z + i * 32 + gl.arange(0, 32, gl.SliceLayout(0, reader)), gl.sum(values, 0))


@each(writer=["rows", "half"], shared=SPLITS, reader=["rows", "both", "copies"])
def test_elements_cross_blocks(writer, shared, reader):
    x, y, z = random("int32", 2, 64, 32), np.zeros((2, 64, 32), "i4"), np.zeros((2, 32), "i4")
    layout = gl.SwizzledSharedLayout(4, 1, 2, [1, 0], SPLITS[shared])
    run(exchange, x, y, z, rows_of(SPLITS[writer]), layout, rows_of(SPLITS[reader]), num_ctas=4)
    assert_same(y, x)
    assert_same(z, x.sum(1, dtype="i4"))


@gluon.jit
def load_tiles(a, b, left, right, full, empty, steps, BYTES: gl.constexpr):
    for k in range(steps):
        mbarrier.wait(empty, k & 1 ^ 1)
        mbarrier.expect(full, BYTES)
        tma.async_copy_global_to_shared(a, [0, k * 32], full, left)
        tma.async_copy_global_to_shared(b, [k * 32, 0], full, right)


@gluon.jit
def multiply_tiles(left, right, full, empty, steps, mma: gl.constexpr):
    total = gl.zeros([128, 64], gl.float32, mma)
    for k in range(steps):
        mbarrier.wait(full, k & 1)
        total = hopper.warpgroup_mma(left, right, total)
        mbarrier.arrive(empty)
    return (total,)


@gluon.jit
def matmul(a, b, c, steps, mma: gl.constexpr, barriers: gl.constexpr, BYTES: gl.constexpr):
    left = gl.allocate_shared_memory(gl.float16, [128, 32], a.layout)
    right = gl.allocate_shared_memory(gl.float16, [32, 64], b.layout)
    full = gl.allocate_shared_memory(gl.int64, [1], barriers)
    empty = gl.allocate_shared_memory(gl.int64, [1], barriers)
    mbarrier.init(full, count=1)
    mbarrier.init(empty, count=1)
    (total,) = gl.warp_specialize(
        [
            (multiply_tiles, (left, right, full, empty, steps, mma)),
            (load_tiles, (a, b, left, right, full, empty, steps, BYTES)),
        ],
        [1],
        [24],
    )
    result = gl.allocate_shared_memory(gl.float32, [128, 64], c.layout, total)
    hopper.fence_async_shared()
    tma.async_copy_shared_to_global(c, [0, 0], result)
    tma.store_wait(0)


@each(blocks=[([1, 0],), ([0, 1],), ([0, 1], [1, 0])])
def test_each_block_multiplies_its_part(blocks):
    a, b, c = small("float16", 128, 96), small("float16", 96, 64), np.zeros((128, 64), "f4")
    for_a, for_b = [[m, 0] for m, _ in blocks], [[0, n] for _, n in blocks]
    own_bytes = (8192 >> for_a.count([1, 0])) + (4096 >> for_b.count([0, 1]))
    compiled = run(
        matmul,
        Tiled(a, (128, 32), blocks=for_a),
        Tiled(b, (32, 64), blocks=for_b),
        Tiled(c, (128, 64), blocks=blocks),
        3,
        gl.NVMMADistributedLayout([3, 0], [4, 1], [16, 64, 16], list(blocks)),
        mbarrier.MBarrierLayout([[0]] * len(blocks)),
        own_bytes,
        num_ctas=1 << len(blocks),
    )
    assert_same(c, a.astype("f4") @ b.astype("f4"))
    assert compiled.metadata.shared < c.nbytes
    assert "barrier.cluster" not in compiled.asm["ptx"]
