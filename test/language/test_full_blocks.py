"""Dots that only just fit in a block, or whose tiles have other readers."""

import numpy as np
import pytest
import triton
import triton.language as tl
from launching import Described, assert_same, kernel_of, run, since, small

# The bytes of 1 as a scale, as e4m3, and twice as e2m1.
UNIT_SCALE, E4M3_ONE, E2M1_ONES = 127, 0x38, 0x22


@triton.jit
def tile(base, M: tl.constexpr, N: tl.constexpr):
    return base + tl.arange(0, M)[:, None] * N + tl.arange(0, N)[None, :]


@pytest.fixture
def on_blackwell(capability):
    if capability != 100:
        pytest.skip("sized for tensor memory")


def test_three_dots_whose_parts_do_not_all_fit():
    body = """\
tile = tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 128)[None, :]
tl.store(c + tile, tl.dot(tl.load(a + tile), tl.load(b + tile).T, input_precision="tf32x3"))"""
    a, b, c = small("f4", 3, 128, 128)
    run(kernel_of(["a", "b", "c"], body), a, b, c, maxnreg=255)
    assert_same(c, a @ b.T)


@since(3, 3)
def test_gather_between_two_dots_that_fill_shared_memory(capability):
    if capability != 90:
        pytest.skip("sized for Hopper")

    @triton.jit
    def kernel(x, out, table, count):
        most, total = tl.zeros((64, 128), tl.float32), tl.zeros((64, 128), tl.float32)
        entries = tl.load(table + tl.arange(0, 2048))
        for i in range(count):
            left = tl.load(tile(x + i * 16384, 64, 256), i < 3, 1.0)
            right = tl.load(tile(x + i * 32768, 256, 128), i < 3, 1.0)
            most = tl.maximum(most, tl.dot(left, right))
            entries = tl.gather(entries, entries & 2047, 0)
            steps = tl.full((64, 256), i, tl.float16)
            total = tl.dot(steps, tl.load(tile(x + i * 32768, 256, 128)), total)
        tl.store(tile(out, 64, 128), most + total)
        tl.store(table + tl.arange(0, 2048), entries)

    x, out = np.ones((2, 256, 128), "f2"), np.zeros((64, 128), "f4")
    run(kernel, x, out, np.zeros(2048, "i4"), 2, num_stages=2, maxnreg=255)
    assert_same(out, 512)


@since(3, 4)
def test_tile_that_is_summed_after_its_dot():
    @triton.jit
    def kernel(a, b, out, sums, count):
        total, by_row = tl.zeros((128, 128), tl.float32), tl.zeros((128,), tl.float32)
        for i in tl.range(count, warp_specialize=True):
            left = tl.load(tile(a + i * 8192, 128, 64))
            total = tl.dot(left, tl.load(tile(b + i * 8192, 64, 128)), total)
            by_row += tl.sum(left.to(tl.float32), 1)
        tl.store(tile(out, 128, 128), total)
        tl.store(sums + tl.arange(0, 128), by_row)

    a, b = small("f2", 5, 128, 64), small("f2", 5, 64, 128)
    out, sums = np.zeros((128, 128), "f4"), np.zeros(128, "f4")
    run(kernel, a, b, out, sums, 5, num_warps=8)
    assert_same(out, (a.astype("f4") @ b).sum(0))
    assert_same(sums, a.sum((0, 2), "f4"))


@pytest.mark.usefixtures("on_blackwell")
def test_dot_before_a_loop_with_a_multiplier():
    @triton.jit
    def kernel(x, out, count):
        total = tl.dot(tl.load(tile(x, 128, 128)), tl.load(tile(x + 16384, 128, 128)))
        queries = tl.load(tile(x + 32768, 128, 64))
        for i in range(count):
            scores = tl.dot(queries, tl.load(tile(x + i * 4096, 64, 64)).T)
            total = tl.dot(scores.to(tl.float16), tl.load(tile(x + i * 8192, 64, 128)), total)
        tl.store(tile(out, 128, 128), total)

    out = np.zeros((128, 128), "f4")
    compiled = run(kernel, np.ones(40960, "f2"), out, 2)
    assert_same(out, 128 + 2 * 64 * 64)
    assert "fma.rn" not in compiled.asm["ptx"]


@pytest.mark.usefixtures("on_blackwell")
def test_narrow_tile_that_two_scaled_dots_stage_differently():
    @triton.jit
    def kernel(narrow, wide, scales, out, count):
        x, y = tl.zeros((128, 128), tl.float32), tl.zeros((128, 128), tl.float32)
        a4, a8 = tl.load(tile(narrow, 128, 128)), tl.load(tile(wide, 128, 256))
        a_scales = tl.load(tile(scales, 128, 8))
        for i in range(count):
            b = tl.load(tile(narrow + i * 16384, 128, 128)).T
            b_scales = tl.load(tile(scales + i * 1024, 128, 8))
            x = tl.dot_scaled(a4, a_scales, "e2m1", b, b_scales, "e2m1", x)
            y = tl.dot_scaled(a8, a_scales, "e4m3", b, b_scales, "e2m1", y)
        tl.store(tile(out, 128, 128), x + y)

    bytes_of = [np.full(32768, byte, "u1") for byte in (E2M1_ONES, E4M3_ONE, UNIT_SCALE)]
    out = np.zeros((128, 128), "f4")
    compiled = run(kernel, *bytes_of, out, 2, num_stages=2)
    assert_same(out, 2 * 2 * 256)
    assert "fma.rn" not in compiled.asm["ptx"]


@pytest.mark.usefixtures("on_blackwell")
def test_sums_that_leave_tensor_memory_to_make_room_for_scales():
    @triton.jit
    def kernel(x, wide, scales, out):
        total = tl.dot(tl.load(tile(x + 4096, 128, 32)), tl.load(tile(x + 8192, 32, 256)))
        factors = tl.dot(tl.load(tile(x, 128, 32)), tl.load(tile(x, 32, 256)))
        a, a_scales = tl.load(tile(wide, 128, 128)), tl.load(tile(scales, 128, 4))
        b, b_scales = tl.load(tile(wide, 256, 128)).T, tl.load(tile(scales, 256, 4))
        total = tl.dot_scaled(a, a_scales, "e4m3", b, b_scales, "e4m3", total)
        tl.store(tile(out, 128, 256), total * factors)

    bytes_of = [np.full(32768, byte, "u1") for byte in (E4M3_ONE, UNIT_SCALE)]
    out = np.zeros((128, 256), "f4")
    run(kernel, np.ones(16384, "f2"), *bytes_of, out, num_warps=8, num_stages=2)
    assert_same(out, (32 + 128) * 32)


def test_scores_that_are_larger_than_shared_memory(capability):
    if capability < 80:
        pytest.skip("takes long without tensor cores")

    @triton.jit
    def kernel(x, out):
        scores = tl.dot(tl.load(tile(x, 256, 16)), tl.load(tile(x, 16, 256)))
        scores += tl.load(tile(x, 256, 256))
        tl.store(tile(out, 256, 16), tl.dot(scores, tl.load(tile(x, 256, 16))))

    out = np.zeros((256, 16), "f4")
    run(kernel, np.ones(65536, "f4"), out, num_warps=8)
    assert_same(out, 17 * 256)


def test_weights_that_fit_only_before_they_are_widened(capability):
    if capability < 80:
        pytest.skip("takes long without tensor cores")

    @triton.jit
    def kernel(x, weights, out):
        wide = tl.load(tile(weights, 256, 256)).to(tl.float32)
        tl.store(tile(out, 16, 256), tl.dot(tl.load(tile(x, 16, 256)), wide))

    x, weights, out = small("f4", 16, 256), small("i1", 256, 256), np.zeros((16, 256), "f4")
    run(kernel, x, weights, out, num_warps=8)
    assert_same(out, x @ weights)


@since(3, 4)
def test_descriptors_whose_tiles_fit_only_one_after_the_other(capability):
    if capability != 120:
        pytest.skip("sized for an RTX 50")

    @triton.jit
    def kernel(a, b, out, count):
        total = tl.zeros((64, 64), tl.float32)
        for i in range(count):
            total = tl.dot(a.load([0, i * 512]), b.load([i * 512, 0]), total)
        tl.store(tile(out, 64, 64), total)

    a, b, out = small("f2", 64, 1024), small("f2", 1024, 64), np.zeros((64, 64), "f4")
    run(kernel, Described(a, (64, 512)), Described(b, (512, 64)), out, 2, num_stages=1)
    assert_same(out, a.astype("f4") @ b)


def test_transposed_operand_of_more_rows_than_a_box(capability):
    if capability not in (90, 100):
        pytest.skip("too large for shared memory")

    @triton.jit
    def kernel(a, b, out):
        product = tl.dot(tl.load(tile(a, 64, 128)), tl.load(tile(b, 512, 128)).T)
        tl.store(tile(out, 64, 512), product)

    a, b, out = small("f2", 64, 128), small("f2", 512, 128), np.zeros((64, 512), "f4")
    run(kernel, a, b, out, num_warps=8)
    assert_same(out, a.astype("f4") @ b.T)


@pytest.mark.usefixtures("on_blackwell")
def test_products_of_two_kinds_on_one_sum_take_turns():
    @triton.jit
    def kernel(x, out):
        a = tl.load(tile(x, 128, 128))
        total = tl.dot(a, a)
        narrow = a.to(tl.float8e4nv)
        tl.store(tile(out, 128, 128), tl.dot(narrow, narrow.T, total))

    out = np.zeros((128, 128), "f4")
    ptx = run(kernel, np.ones(16384, "f2"), out).asm["ptx"]
    assert_same(out, 256)
    assert "try_wait" in ptx[ptx.rindex("kind::f16") : ptx.index("kind::f8f6f4")]


def test_register_limit_that_one_instruction_exceeds():
    @triton.jit
    def kernel(x, out):
        tl.store(tile(out, 64, 256), tl.dot(tl.load(tile(x, 64, 16)), tl.load(tile(x, 16, 256))))

    out = np.zeros((64, 256), "f4")
    run(kernel, np.ones(4096, "f2"), out, maxnreg=32)
    assert_same(out, 16)
