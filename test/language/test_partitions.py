"""Gluon kernels whose warps are specialized."""

import numpy as np
import pytest
from gluon_kernels import Tiled, gl, gluon, hopper, needs
from launching import assert_same, each, run, small

mbarrier, tma = hopper.mbarrier, hopper.tma


@pytest.fixture(autouse=True)
def from_volta(capability):
    if capability < 70:
        pytest.skip("warps cannot wait for one another")


@gluon.jit
def lanes(N: gl.constexpr):
    return gl.arange(0, N, gl.BlockedLayout([1], [32], [gl.num_warps()], [0]))


@gluon.jit
def add_sum(x, out, scale):
    """The reduction takes scratch and a barrier of its own region."""
    total = gl.sum(gl.load(x + lanes(512)) * scale, 0)
    gl.store(out, gl.load(out) + total)
    gl.thread_barrier()
    return (total,)


@gluon.jit
def worker_sum(x, out, scale):
    add_sum(x, out, scale)


@gluon.jit
def sums(x, out, rounds, A: gl.constexpr, B: gl.constexpr, REGISTERS: gl.constexpr):
    for i in range(rounds):
        scale = gl.load(x + i)
        (own,) = gl.warp_specialize(
            [
                (add_sum, (x, out, 1)),
                (worker_sum, (x, out + 1, scale)),
                (worker_sum, (x, out + 2, i)),
            ],
            [A, B],
            [REGISTERS, 40],
        )
        if i == 1:
            gl.warp_specialize(
                [(worker_sum, (x, out + 3, own)), (worker_sum, (x, out + 4, scale))], [B], [56]
            )


@each(warps=[(4, 4, 1), (4, 2, 4), (8, 1, 2), (4, 8, 4)], rounds=[0, 3])
def test_forks_in_a_loop(warps, rounds):
    x, out = small("int32", 512), np.zeros(5, "int32")
    compiled = run(sums, x, out, rounds, warps[1], warps[2], 96, num_warps=warps[0])
    factors = [3, x[:3].sum(), 3, x.sum(), x[1]] if rounds else [0] * 5
    assert_same(out, x.sum() * np.array(factors))
    assert compiled.metadata.num_warps >= sum(warps)


@gluon.jit(noinline=True)
def called_sum(x, out, scale):
    add_sum(x, out, scale)


@gluon.jit
def calls(x, out):
    gl.warp_specialize(
        [(called_sum, (x, out, 2)), (called_sum, (x, out + 1, 3)), (called_sum, (x, out + 2, 3))],
        [4, 4],
        [40, 40],
    )


def test_regions_call_one_function():
    x, out = small("int32", 512), np.zeros(3, "int32")
    compiled = run(calls, x, out)
    assert_same(out, x.sum() * np.array([2, 3, 3]))
    assert "call" in compiled.asm["ptx"]


@gluon.jit
def produce(a, b, a_ring, b_ring, full, empty, steps):
    for k in range(steps):
        slot = k % 2
        mbarrier.wait(empty.index(slot), k // 2 & 1 ^ 1)
        mbarrier.expect(full.index(slot), a.block_type.nbytes + b.block_type.nbytes)
        tma.async_copy_global_to_shared(a, [0, k * 32], full.index(slot), a_ring.index(slot))
        tma.async_copy_global_to_shared(b, [k * 32, 0], full.index(slot), b_ring.index(slot))


@gluon.jit
def consume(c, a_ring, b_ring, full, empty, steps, ROW: gl.constexpr):
    mma: gl.constexpr = gl.NVMMADistributedLayout([3, 0], [4, 1], [16, 64, 16])
    total = gl.zeros([64, 64], gl.float32, mma)
    for k in range(steps):
        slot = k % 2
        mbarrier.wait(full.index(slot), k // 2 & 1)
        total = hopper.warpgroup_mma(a_ring.index(slot).slice(ROW, 64), b_ring.index(slot), total)
        mbarrier.arrive(empty.index(slot))
    rows = ROW + gl.arange(0, 64, gl.SliceLayout(1, mma))
    gl.store(c + rows[:, None] * 64 + gl.arange(0, 64, gl.SliceLayout(0, mma))[None, :], total)


@gluon.jit
def matmul(a, b, c, steps):
    a_ring = gl.allocate_shared_memory(gl.float16, [2, 128, 32], a.layout)
    b_ring = gl.allocate_shared_memory(gl.float16, [2, 32, 64], b.layout)
    full = gl.allocate_shared_memory(gl.int64, [2, 1], mbarrier.MBarrierLayout())
    empty = gl.allocate_shared_memory(gl.int64, [2, 1], mbarrier.MBarrierLayout())
    for slot in gl.static_range(2):
        mbarrier.init(full.index(slot), count=1)
        mbarrier.init(empty.index(slot), count=2)
    gl.warp_specialize(
        [
            (consume, (c, a_ring, b_ring, full, empty, steps, 0)),
            (produce, (a, b, a_ring, b_ring, full, empty, steps)),
            (consume, (c, a_ring, b_ring, full, empty, steps, 64)),
        ],
        [1, 4],
        [24, 232],
    )


def test_a_producer_feeds_two_consumers(capability):
    needs(capability, 90)
    a, b, c = small("float16", 128, 160), small("float16", 160, 64), np.zeros((128, 64), "f4")
    compiled = run(matmul, Tiled(a, (128, 32)), Tiled(b, (32, 64)), c, 5)
    assert_same(c, a.astype("f4") @ b.astype("f4"))
    assert compiled.metadata.num_warps == 12
    assert "setmaxnreg.inc" in compiled.asm["ptx"]
