"""Gluon kernels that use Blackwell's tensor memory and tcgen05."""

from dataclasses import dataclass

import numpy as np
import pytest
from gluon_kernels import Tiled, gl, gluon, needs, rows_of, tile
from launching import assert_same, each, rng, run, small
from triton.experimental.gluon.language.nvidia import blackwell

mbarrier, tma = blackwell.mbarrier, blackwell.tma


@pytest.fixture(autouse=True)
def on_blackwell(capability):
    needs(capability, 100, 103)


@gluon.jit
def new_mbarrier():
    barrier = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
    mbarrier.init(barrier, count=1)
    return barrier


@gluon.jit
def in_shared(matrix, M: gl.constexpr, N: gl.constexpr, layout: gl.constexpr):
    dtype: gl.constexpr = matrix.dtype.element_ty
    swizzled: gl.constexpr = gl.NVMMASharedLayout.get_default_for([M, N], dtype)
    return gl.allocate_shared_memory(dtype, [M, N], swizzled, gl.load(tile(matrix, M, N, layout)))


@gluon.jit
def new_sums(M: gl.constexpr, N: gl.constexpr):
    layout: gl.constexpr = blackwell.TensorMemoryLayout((M, N), col_stride=1)
    return blackwell.allocate_tensor_memory(gl.float32, [M, N], layout)


@gluon.constexpr_function
def registers_for(buffer, shape="32x32b"):
    return blackwell.get_tmem_reg_layout(
        buffer.element_ty, tuple(buffer.shape), buffer.layout, 4, shape
    )


@gluon.jit
def store_buffer(out, buffer, SHAPE: gl.constexpr):
    layout: gl.constexpr = registers_for(buffer.type, SHAPE)
    gl.store(tile(out, buffer.shape[0], buffer.shape[1], layout), buffer.load(layout))


@gluon.jit
def right_half(x, out, SHAPE: gl.constexpr):
    buffer = new_sums(128, 64)
    buffer.store(gl.load(tile(x, 128, 64, registers_for(buffer.type))))
    store_buffer(out, buffer.slice(32, 32), SHAPE)


@each(shape=["32x32b", "16x64b", "16x128b", "16x256b"])
def test_slice_in_each_shape(shape):
    x, out = small("float32", 128, 64, limit=999), np.zeros((128, 32), "float32")
    run(right_half, x, out, shape)
    assert_same(out, x[:, 32:])


@gluon.jit
def product(a, b, out, M: gl.constexpr, PROMOTES: gl.constexpr, layout: gl.constexpr):
    if PROMOTES:
        stored: gl.constexpr = blackwell.TensorMemoryLayout((M, 32), col_stride=1)
        left = blackwell.allocate_tensor_memory(gl.float16, [M, 32], stored)
        left.store(gl.load(tile(a, M, 32, registers_for(left.type))))
    else:
        left = in_shared(a, M, 32, layout)
    right, sums, done = in_shared(b, 32, 64, layout), new_sums(M, 64), new_mbarrier()
    blackwell.fence_async_shared()
    blackwell.tcgen05_mma(left, right, sums, use_acc=False)
    blackwell.tcgen05_mma(left, right, sums)
    blackwell.tcgen05_commit(done)
    mbarrier.wait(done, phase=0)
    store_buffer(out, sums, "32x32b")


@each(rows=[64, 128], promotes=[False, True])
def test_product(rows, promotes):
    a, b = small("float16", rows, 32), small("float16", 32, 64)
    out = np.zeros((rows, 64), "float32")
    run(product, a, b, out, rows, promotes, rows_of())
    assert_same(out, 2 * a.astype("f8") @ b.astype("f8"))


@gluon.jit
def in_tensor_memory(scales):
    stored: gl.constexpr = blackwell.TensorMemoryScalesLayout()
    buffer = blackwell.allocate_tensor_memory(gl.uint8, [128, 4], stored)
    buffer.store(gl.load(tile(scales, 128, 4, registers_for(buffer.type))))
    return buffer


@gluon.jit
def scaled_product(a, b, a_scales, b_scales, out, layout: gl.constexpr):
    left, right = in_shared(a, 128, 128, layout), in_shared(b, 128, 128, layout)
    sums, done = new_sums(128, 128), new_mbarrier()
    x, y = in_tensor_memory(a_scales), in_tensor_memory(b_scales)
    blackwell.fence_async_shared()
    blackwell.tcgen05_mma_scaled(
        left, right, sums, x, y, "e5m2", "e5m2", use_acc=False, mbarriers=[done]
    )
    mbarrier.wait(done, phase=0)
    store_buffer(out, sums, "32x32b")


def test_scaled_product():
    a, b = small("float8_e5m2", 128, 128), small("float8_e5m2", 128, 128)
    scales = rng.integers(126, 129, (2, 128, 4), "uint8")
    out = np.zeros((128, 128), "float32")
    run(scaled_product, a, b, *scales, out, rows_of())
    x, y = np.exp2(scales - 127.0).repeat(32, axis=2)
    assert_same(out, (a.astype("f8") * x) @ (b.astype("f8") * y.T))


@gluon.jit
def fetch(a, b, left, right, full, empty, steps):
    for step in range(steps):
        mbarrier.wait(empty, phase=~step & 1)
        mbarrier.expect(full, a.block_type.nbytes + b.block_type.nbytes)
        tma.async_copy_global_to_shared(a, [0, step * 32], full, left)
        tma.async_copy_global_to_shared(b, [step * 32, 0], full, right)


@gluon.jit
def multiply(left, right, sums, full, empty, done, steps):
    for step in range(steps):
        mbarrier.wait(full, phase=step & 1)
        blackwell.tcgen05_mma(left, right, sums, use_acc=step > 0, mbarriers=[empty])
    blackwell.tcgen05_commit(done)


@gluon.jit
def finish(out, sums, done):
    mbarrier.wait(done, phase=0)
    store_buffer(out, sums, "32x32b")


@gluon.jit
def specialized(a, b, out, steps):
    left = gl.allocate_shared_memory(a.dtype, a.block_type.shape, a.layout)
    right = gl.allocate_shared_memory(b.dtype, b.block_type.shape, b.layout)
    sums, full, empty, done = new_sums(128, 64), new_mbarrier(), new_mbarrier(), new_mbarrier()
    gl.warp_specialize(
        [
            (finish, (out, sums, done)),
            (fetch, (a, b, left, right, full, empty, steps)),
            (multiply, (left, right, sums, full, empty, done, steps)),
        ],
        [1, 1],
        [24, 24],
    )


def test_specialized_matmul():
    a, b = small("float16", 128, 96), small("float16", 96, 64)
    out = np.zeros((128, 64), "float32")
    run(specialized, Tiled(a, (128, 32)), Tiled(b, (32, 64)), out, 3)
    assert_same(out, a.astype("f8") @ b.astype("f8"))


def test_scratch_keeps_off_a_product_whose_wait_is_still_to_come():
    @gluon.jit
    def kernel(x, out, L: gl.constexpr):
        filler = gl.allocate_shared_memory(gl.float16, [6, 128, 128], gl.NVMMASharedLayout(128, 16))
        filler.index(0).store(gl.load(tile(x, 128, 128, L)))
        a, b = in_shared(x, 128, 64, L), in_shared(x, 64, 64, L)
        done = gl.allocate_shared_memory(gl.int64, [2, 1], mbarrier.MBarrierLayout())
        sums = new_sums(128, 64), new_sums(128, 64)
        blackwell.fence_async_shared()
        for i in gl.static_range(2):
            mbarrier.init(done.index(i), count=1)
            blackwell.tcgen05_mma(a, b, sums[i], use_acc=False, mbarriers=[done.index(i)])
        own: gl.constexpr = blackwell.get_tmem_reg_layout(gl.float32, [128, 64], sums[0].layout, 4)
        for i in gl.static_range(2):
            mbarrier.wait(done.index(i), 0)
            gl.store(tile(out + i * 8192, 128, 64, L), gl.convert_layout(sums[i].load(own), L))
        gl.store(tile(x, 128, 128, L), filler.index(0).load(L))

    x, out = small("float16", 256, 64), np.zeros((2, 128, 64), "float32")
    run(kernel, x, out, rows_of())
    assert_same(out, [x[:128].astype("f4") @ x[:64]] * 2)


@gluon.jit
def idle():
    pass


@gluon.jit
def double(sums):
    layout: gl.constexpr = blackwell.get_tmem_reg_layout(gl.float32, [128, 64], sums.layout, 4)
    sums.store(sums.load(layout) * 2)


def test_partition_with_few_registers():
    @gluon.jit
    def kernel(x):
        sums = new_sums(128, 64)
        layout: gl.constexpr = blackwell.get_tmem_reg_layout(gl.float32, [128, 64], sums.layout, 4)
        sums.store(gl.load(tile(x, 128, 64, layout)))
        gl.warp_specialize([(idle, ()), (double, (sums,))], [4], [24])
        gl.store(tile(x, 128, 64, layout), sums.load(layout))

    x = small("float32", 128, 64)
    want = 2 * x
    run(kernel, x, maxnreg=128)
    assert_same(x, want)


@gluon.jit
def crowded(x, out, COUNT: gl.constexpr):
    """The tiles leave less than 128 bytes for each mbarrier."""
    layout: gl.constexpr = gl.BlockedLayout([1], [32], [4], [0])
    plain: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [0])
    tiles = gl.allocate_shared_memory(gl.int32, [226, 256], plain)
    barriers = ()
    for _ in gl.static_range(COUNT):
        barriers += (new_mbarrier(),)
    at = gl.arange(0, 256, layout)
    tiles.index(225).store(gl.load(x + at))
    for i in gl.static_range(COUNT):
        mbarrier.arrive(barriers[i])
    for i in gl.static_range(COUNT):
        mbarrier.wait(barriers[i], phase=0)
    gl.store(out + at, tiles.index(225).load(layout))


def test_many_mbarriers_beside_full_shared_memory():
    x, out = small("int32", 256), np.zeros(256, "int32")
    run(crowded, x, out, 24)
    assert_same(out, x)


@dataclass
class Narrowed(Tiled):
    columns: int = 0

    def on(self, tensor):
        descriptor = super().on(tensor)
        descriptor.shape[-1] = self.columns
        return descriptor


@gluon.jit
def in_subtiles(source, target):
    part = gl.allocate_shared_memory(source.dtype, [32, 128], source.layout)
    full = new_mbarrier()
    for i in gl.static_range(2):
        mbarrier.expect(full, source.block_type.nbytes // 2)
        tma.async_copy_global_to_shared(source, [0, 128 * i], full, part)
        mbarrier.wait(full, phase=i)
        tma.async_copy_shared_to_global(target, [0, 128 - 128 * i], part)
        tma.store_wait(0)


@each(columns=[256, 204])
def test_copies_of_part_of_a_block(columns):
    x, out = small("float16", 32, 256, limit=999), np.zeros((32, 256), "float16")
    run(in_subtiles, Tiled(x, (32, 256)), Narrowed(out, (32, 256), columns=columns))
    assert_same(out, np.roll(x, 128, axis=1) * (np.arange(256) < columns))


def test_scatter_passes_over_a_negative_row():
    @gluon.jit
    def kernel(rows, layout: gl.constexpr):
        ones = gl.full([16, 32], 1, gl.int32, layout)
        buffer = gl.allocate_shared_memory(gl.int32, [16, 32], rows.layout, ones)
        in_fours: gl.constexpr = gl.BlockedLayout([1, 4], [32, 1], [1, 4], [1, 0])
        blackwell.fence_async_shared()
        tma.async_scatter(rows, gl.arange(0, 16, gl.SliceLayout(0, in_fours)) - 1, 0, buffer)
        tma.store_wait(0)

    out = np.zeros((16, 32), "i4")
    run(kernel, Tiled(out, (1, 32)), rows_of())
    assert_same(out.sum(1), [32] * 15 + [0])
