"""Gluon's buffers: their layouts and views, and the instructions that read and fill them."""

import numpy as np
import pytest
from gluon_kernels import Tiled, ampere, gl, gluon, hopper, needs, rows_of, tile
from launching import assert_same, each, random, run, small

import tt_opt

mbarrier, tma = hopper.mbarrier, hopper.tma

ROWS = [[0, 1 << bit] for bit in range(6)] + [[1 << bit, 0] for bit in range(5)]
MIXED = [[0, 1], [0, 2], [1, 0], [0, 4], [2, 8], [0, 8], [4, 17], [0, 16], [8, 0], [1, 32], [16, 0]]
SHARED = {
    "padded": gl.PaddedSharedLayout.with_identity_for([[64, 8]], [32, 64], [1, 0]),
    "odd_gaps": gl.PaddedSharedLayout.with_identity_for([[4, 1], [128, 2]], [32, 64], [1, 0]),
    "padded_columns": gl.PaddedSharedLayout.with_identity_for([[32, 4]], [32, 64], [0, 1]),
    "padded_bases": gl.PaddedSharedLayout([[16, 4]], ROWS[::-1], [], [32, 64]),
    "linear": gl.SharedLinearLayout(MIXED),
    "unswizzled": gl.NVMMASharedLayout(0, 16),
    "transposed": gl.NVMMASharedLayout(64, 16, transposed=True),
}
MMA = gl.NVMMADistributedLayout([2, 0], [2, 2], [16, 8])
BATCHED_WGMMA = gl.NVMMADistributedLayout([3, 0], [4, 1, 1], [16, 32, 16])
READERS = {
    "rows": rows_of(),
    "operand": gl.DotOperandLayout(0, MMA, 2),
    "batched": gl.SliceLayout(1, gl.DotOperandLayout(0, BATCHED_WGMMA, 2)),
}


@gluon.jit
def round_trip(x, y, z, stage, shared: gl.constexpr, writer: gl.constexpr, reader: gl.constexpr):
    stages = gl.allocate_shared_memory(x.dtype.element_ty, [3, 32, 64], shared)
    for i in range(3):
        stages.index(i).store(gl.load(tile(x + i * 2048, 32, 64, writer)))
    gl.store(tile(y, 32, 64, reader), stages.index(stage).load(reader))
    gl.store(tile(z, 64, 32, writer), stages.index(stage).permute([1, 0]).load(writer))


@each(shared=SHARED, reader=READERS)
def test_every_shared_layout(shared, reader):
    x, y, z = random("int16", 3, 32, 64), np.zeros((32, 64), "i2"), np.zeros((64, 32), "i2")
    run(round_trip, x, y, z, 2, SHARED[shared], rows_of(), READERS[reader])
    assert_same(y, x[2])
    assert_same(z, x[2].T)


@gluon.jit
def corner(x, y, shared: gl.constexpr, layout: gl.constexpr):
    buffer = gl.allocate_shared_memory(gl.int16, [32, 64], shared, gl.load(tile(x, 32, 64, layout)))
    gl.store(tile(y, 16, 16, layout), buffer.slice(16, 16).slice(48, 16, dim=1).load(layout))


@each(shared=[name for name in SHARED if name not in ("linear", "transposed")])
def test_a_slice(shared):
    x, y = random("int16", 32, 64), np.zeros((16, 16), "i2")
    run(corner, x, y, SHARED[shared], rows_of())
    assert_same(y, x[16:, 48:])


@gluon.jit
def as_words(x, y, shared: gl.constexpr, layout: gl.constexpr):
    buffer = gl.allocate_shared_memory(gl.int16, [32, 64], shared, gl.load(tile(x, 32, 64, layout)))
    plain: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [1, 0])
    words = buffer.slice(16, 16)._reinterpret(gl.int32, [16, 32], plain)
    gl.store(tile(y, 16, 32, layout), words.load(layout))


@each(phases=[1, 4])
def test_reinterpreting_shows_the_bytes(phases):
    x, y = random("int16", 32, 64), np.zeros((16, 32), "i4")
    run(as_words, x, y, gl.SwizzledSharedLayout(8, 1, phases, [1, 0]), rows_of())
    rows, columns = np.ogrid[16:32, :64]
    assert_same(y.view("i2"), x[rows, columns ^ rows % phases * 8])


@gluon.jit
def copy_and_signal(x, y, shared: gl.constexpr, layout: gl.constexpr, INCREMENTS: gl.constexpr):
    buffer = gl.allocate_shared_memory(gl.int16, [32, 64], shared)
    done = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(done, count=1 if INCREMENTS else 129)
    ampere.async_copy.async_copy_global_to_shared(buffer, tile(x, 32, 64, layout))
    ampere.async_copy.mbarrier_arrive(done, INCREMENTS)
    ampere.mbarrier.arrive(done)
    mbarrier.wait(done, 0)
    gl.store(tile(y, 64, 32, layout), buffer.permute([1, 0]).load(layout))


@each(shared=["padded", "odd_gaps", "unswizzled"], increments=[False, True])
def test_copies_signal_an_mbarrier(shared, increments, capability):
    needs(capability, 80, 86, 89, 90)
    x, y = random("int16", 32, 64), np.zeros((64, 32), "i2")
    run(copy_and_signal, x, y, SHARED[shared], rows_of(), increments)
    assert_same(y, x.T)


@gluon.jit
def through_a_slice(source, target, layout: gl.constexpr):
    buffer = gl.allocate_shared_memory(gl.float32, [64, 64], source.layout)
    done = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(done, count=1)
    mbarrier.expect(done, source.block_type.nbytes)
    tma.async_copy_global_to_shared(source, [0, 0], done, buffer.slice(32, 32))
    mbarrier.wait(done, 0)
    buffer.slice(0, 32).store(buffer.slice(32, 32).load(layout) + 1)
    hopper.fence_async_shared()
    tma.async_copy_shared_to_global(target, [0, 0], buffer.slice(0, 32))
    tma.store_wait(0)


def test_tma_on_slices(capability):
    needs(capability, 90)
    x, y = small("float32", 32, 64), np.zeros((32, 64), "f4")
    run(through_a_slice, Tiled(x, (32, 64)), Tiled(y, (32, 64)), rows_of())
    assert_same(y, x + 1)


@gluon.jit
def product(a, b, c, for_a: gl.constexpr, for_b: gl.constexpr, rows: gl.constexpr):
    left = gl.allocate_shared_memory(gl.float16, [128, 32], for_a, gl.load(tile(a, 128, 32, rows)))
    right = gl.allocate_shared_memory(gl.float16, [32, 64], for_b, gl.load(tile(b, 32, 64, rows)))
    hopper.fence_async_shared()
    mma: gl.constexpr = gl.NVMMADistributedLayout([3, 0], [4, 1], [16, 32, 16])
    total = hopper.warpgroup_mma(left, right, gl.zeros([128, 64], gl.float32, mma))
    gl.store(tile(c, 128, 64, mma), total)


def core_matrices(shape, contiguous):
    """Columns of 16 bytes, one after another."""

    def along(dim, bits):
        return [[(axis == dim) << bit for axis in range(2)] for bit in bits]

    bits = [size.bit_length() - 1 for size in shape]
    rows = along(1 - contiguous, range(bits[1 - contiguous]))
    columns = along(contiguous, range(bits[contiguous]))
    return gl.SharedLinearLayout(columns[:3] + rows + columns[3:])


@each(a_dim=[0, 1], b_dim=[0, 1])
def test_wgmma_without_a_swizzle(a_dim, b_dim, capability):
    needs(capability, 90)
    a, b, c = small("float16", 128, 32), small("float16", 32, 64), np.zeros((128, 64), "f4")
    run(product, a, b, c, core_matrices(a.shape, a_dim), core_matrices(b.shape, b_dim), rows_of())
    assert_same(c, a.astype("f4") @ b.astype("f4"))


def test_store_at_an_edge_comes_after_one_that_was_awaited(capability):
    needs(capability, 90, 100)

    @gluon.jit
    def kernel(tiles, column, layout: gl.constexpr):
        ones = gl.full([32, 32], 1, gl.int32, layout)
        first = gl.allocate_shared_memory(gl.int32, [32, 32], tiles.layout, ones)
        second = gl.allocate_shared_memory(gl.int32, [32, 32], tiles.layout, ones + 1)
        hopper.fence_async_shared()
        tma.async_copy_shared_to_global(tiles, [0, 0], first)
        tma.store_wait(0)
        tma.async_copy_shared_to_global(tiles, [0, column], second)
        tma.store_wait(0)

    out = np.zeros((32, 48), "i4")
    run(kernel, Tiled(out, (32, 32)), 3, rows_of())
    assert_same(out[:, 3:35], 2)


def test_bytes_of_an_mbarrier_are_reused_after_its_last_arrival(capability):
    needs(capability, 90, 100)

    @gluon.jit
    def kernel(x, count):
        signal = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
        mbarrier.init(signal, count=1)
        values = gl.load(x + gl.arange(0, 128, gl.BlockedLayout([1], [32], [4], [0])))
        for i in range(count):
            mbarrier.wait(signal, (i & 1) ^ 1)
            values += i
            mbarrier.arrive(signal)
        gl.store(x, gl.sum(values, 0))

    x = np.ones(128, "i4")
    run(kernel, x, 2)
    assert x[0] == 256


@gluon.jit
def fill_stage(source, ring, full, i, is_wanted, L: gl.constexpr):
    if L is None:
        mbarrier.expect(full.index(i), 32768, is_wanted)
        tma.async_copy_global_to_shared(source, [0, 0], full.index(i), ring.index(i), is_wanted)
    else:
        ampere.async_copy.async_copy_global_to_shared(ring.index(i), tile(source, 128, 64, L))
        ampere.async_copy.mbarrier_arrive(full.index(i))
        gl.thread_barrier()
        mbarrier.arrive(full.index(i))


@each(copy=["tma", "async"])
def test_epilogue_takes_the_room_of_a_ring(copy, capability):
    needs(capability, 90)

    @gluon.jit
    def kernel(source, out, count, L: gl.constexpr, COPIER: gl.constexpr):
        ring = gl.allocate_shared_memory(gl.float32, [7, 128, 64], gl.NVMMASharedLayout(128, 32))
        full = gl.allocate_shared_memory(gl.int64, [7, 1], mbarrier.MBarrierLayout())
        for i in gl.static_range(7):
            mbarrier.init(full.index(i), count=1)
        for i in gl.static_range(7):
            fill_stage(source, ring, full, i, i < count, COPIER)
        total = gl.zeros([128, 64], gl.float32, L)
        for i in range(count):
            mbarrier.wait(full.index(i), 0)
            total += ring.index(i).load(L)
        last = gl.allocate_shared_memory(gl.float32, [128, 64], ring.layout, total)
        gl.store(tile(out, 64, 128, L), last.permute([1, 0]).load(L))

    x, out = small("f4", 128, 64), np.zeros((64, 128), "f4")
    source, copier = (Tiled(x, x.shape), None) if copy == "tma" else (x, rows_of())
    run(kernel, source, out, 7, rows_of(), copier)
    assert_same(out, 7 * x.T)


def test_two_rings_in_turn_on_one_array_of_mbarriers(capability):
    needs(capability, 90)

    @gluon.jit
    def kernel(source, out, L: gl.constexpr):
        full = gl.allocate_shared_memory(gl.int64, [4, 1], mbarrier.MBarrierLayout())
        for i in gl.static_range(4):
            mbarrier.init(full.index(i), count=1)
        total = gl.zeros([128, 64], gl.float32, L)
        for phase in gl.static_range(2):
            ring = gl.allocate_shared_memory(gl.float32, [4, 128, 64], source.layout)
            for i in gl.static_range(4):
                fill_stage(source, ring, full, i, True, None)
            for i in gl.static_range(4):
                mbarrier.wait(full.index(i), phase)
                total += ring.index(i).load(L)
        gl.store(tile(out, 128, 64, L), total)

    x, out = small("f4", 128, 64), np.zeros((128, 64), "f4")
    run(kernel, Tiled(x, x.shape), out, rows_of())
    assert_same(out, 8 * x)


def test_conversion_in_the_little_room_that_is_left(capability):
    needs(capability, 90)

    @gluon.jit
    def kernel(x, L: gl.constexpr):
        ring = gl.allocate_shared_memory(gl.float16, [27, 64, 64], gl.NVMMASharedLayout(128, 16))
        ring.index(26).store(gl.load(tile(x, 64, 64, L)))
        turned = gl.convert_layout(gl.load(tile(x, 128, 128, L)).permute(1, 0), L)
        gl.store(tile(x + 16384, 128, 128, L), turned)
        gl.store(tile(x + 32768, 64, 64, L), ring.index(26).load(L))

    x = small("f2", 3, 128, 128)
    run(kernel, x, rows_of())
    assert_same(x[1], x[0].T)
    assert_same(x[2, :32], x[0, :32])


def test_rows_of_a_tall_panel_are_together():
    @gluon.jit
    def kernel(x, L: gl.constexpr):
        panels: gl.constexpr = gl.NVMMASharedLayout(32, 16)
        buffer = gl.allocate_shared_memory(
            gl.int16, [512, 32], panels, gl.load(tile(x, 512, 32, L))
        )
        stacked = buffer._reinterpret(gl.int16, [1024, 16], panels)
        gl.store(tile(x, 1024, 16, L), stacked.load(L))

    x = random("i2", 512, 32)
    want = np.concatenate([x[:, :16], x[:, 16:]])
    run(kernel, x, rows_of())
    assert_same(x.reshape(1024, 16), want)


def test_dot_that_triton_would_get_wrong_is_not_left_to_it(request):
    if request.config.getoption("triton"):
        pytest.skip("about the package")

    @gluon.jit
    def shallow(out, MMA: gl.constexpr):
        a = gl.full([32, 8], 1, gl.float16, gl.DotOperandLayout(0, MMA, 2))
        b = gl.full([8, 16], 1, gl.float16, gl.DotOperandLayout(1, MMA, 2))
        gl.store(tile(out, 32, 16, MMA), ampere.mma_v2(a, b, gl.zeros([32, 16], gl.float32, MMA)))

    target = request.config.getoption("target")
    request.addfinalizer(lambda: tt_opt.enable(target))
    tt_opt.enable(target, leave="shallow")
    with pytest.raises(tt_opt.CompileError, match="goes to Triton"):
        run(shallow, np.zeros(512, "f4"), MMA)
