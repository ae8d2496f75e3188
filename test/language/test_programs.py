"""Arguments, grids, control flow and calls."""

import numpy as np
import pytest
import triton
import triton.language as tl
from launching import FLOATS, INTEGERS, assert_same, each, kernel_of, random, run, since, small


@each(value=[True, -1, 2**31, -(2**63), 2**64 - 1, 0.15625])
def test_scalar_argument(value):
    out = np.zeros(1, np.asarray(value).dtype)
    run(kernel_of(["out", "value"], "tl.store(out, value)"), out, value)
    assert out[0] == value


@since(3, 5)
@each(dtype=INTEGERS + FLOATS)
def test_annotated_argument(dtype):
    value, out = 2.5 if dtype in FLOATS else 100, np.zeros(2, dtype)
    kernel = kernel_of(
        [f"a: tl.{dtype}", "out", f"b: tl.{dtype}"],
        "tl.store(out + tl.arange(0, 2), tl.join(a, b))",
    )
    run(kernel, value, out, value + 2)
    assert_same(out, [value, value + 2])


@since(3, 3)
def test_tuple_arguments():
    @triton.jit
    def kernel(pointers, values):
        for i in tl.static_range(2):
            tl.store(pointers[i], values[i][0] * values[i][1])

    x, y = np.zeros(1, "i4"), np.zeros(1, "f4")
    run(kernel, (x, y), ((1, 7), (2.5, 16)))
    assert (x[0], y[0]) == (7, 40)


def test_kernel_that_does_nothing():
    assert run(kernel_of([], "pass")).metadata.shared == 0


@each(blocks=[1, 2])
def test_grid(blocks, capability):
    if blocks > 1 and capability < 90:
        pytest.skip("no clusters")

    @triton.jit
    def kernel(out):
        place = tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)
        place = place * tl.num_programs(0) + tl.program_id(0)
        tl.atomic_add(out + place, place + tl.num_programs(2))

    out = np.zeros(105, "i4")
    run(kernel, out, grid=(3, 5, 7), num_ctas=blocks)
    assert_same(out, np.arange(105) + 7)


@each(
    bounds=[(2**35, 2**35 + 20, 3), (15, -16, -2), (-18, -22, -1), (4, 4, 2), (9, 2, 5)],
    unroll=[1, 3],
)
def test_for(bounds, unroll):
    loop = f"tl.range(low, high, {bounds[2]}{f', loop_unroll_factor={unroll}' * (unroll > 1)})"
    if unroll > 1 and triton.__version__ < "3.2":
        pytest.skip("this Triton lacks it")
    body = f"total = tl.zeros((), tl.int64)\nfor i in {loop}:\n    total += i\ntl.store(out, total)"
    out = np.ones(1, "i8")
    run(kernel_of(["out", "low", "high"], body), out, *bounds[:2])
    assert out[0] == sum(range(*bounds))


def test_scalar_updated_in_nested_loops():
    @triton.jit
    def kernel(total, counts):
        for i in range(6):
            count = tl.load(counts + i)
            while count > 0:
                tl.store(total, tl.load(total) + 1)
                count -= 2

    total, counts = np.zeros(1, "f4"), np.array([8, 0, 3, -1, 1, 5], "i4")
    run(kernel, total, counts)
    assert total[0] == 10


@since(3, 3)
def test_flattened_triangle():
    @triton.jit
    def kernel(out, n):
        count = 0
        for i in tl.range(n, flatten=True):
            for j in range(2, i):
                tl.store(out + count, 10 * i + j)
                count += 1

    want = [10 * i + j for i in range(7) for j in range(2, i)]
    out = np.zeros(len(want), "i4")
    run(kernel, out, 7)
    assert_same(out, want)


@triton.jit
def signed_double(x, choice):
    if choice == 0:
        return x
    elif choice == 1:
        return -2 * x
    return 2 * x


def test_early_returns():
    @triton.jit
    def kernel(x):
        row = tl.program_id(0)
        at = x + row * 256 + tl.arange(0, 256)
        if row > 2:
            if row == 3:
                return
            tl.store(at, tl.sum(tl.load(at)))
            return
        tl.store(at, signed_double(tl.load(at), row))

    x = small("int32", 5, 256)
    want = [x[0], -2 * x[1], 2 * x[2], x[3], np.full(256, x[4].sum())]
    want = np.stack(want)
    run(kernel, x, grid=(5,))
    assert_same(x, want)


@triton.jit(noinline=True)
def square_in_place(x, scale):
    at = x + tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    tile = tl.load(at)
    square = tl.dot(tile, tile) * scale
    tl.debug_barrier()
    tl.store(at, square)
    return tl.sum(square), tl.program_id(0)


@triton.jit(noinline=True)
def square_if(x, choice):
    if choice > 0:
        total, program = square_in_place(x, 2.0)
        return total + program
    return -1.0


def test_calls_that_stay():
    @triton.jit
    def kernel(x, out):
        row = tl.program_id(0)
        tl.store(out + row, square_if(x + row * 256, row))

    x, out = small("float32", 3, 16, 16), np.zeros(3, "f4")
    want = np.concatenate([x[:1], 2 * x[1:] @ x[1:]])
    run(kernel, x, out, grid=(3,))
    assert_same(x, want)
    assert_same(out, [-1, want[1].sum() + 1, want[2].sum() + 2])


@since(3, 5)
def test_condition_of_one_element():
    x = np.array([7, 3], "i4")
    body = "at = x + tl.program_id(0) + tl.arange(0, 1)\n"
    body += "if (tl.load(at) > 5).item():\n    tl.store(at, 5)"
    run(kernel_of(["x"], body), x, grid=(2,))
    assert_same(x, [5, 3])


@each(stages=[2, 4], count=[0, 1, 5])
def test_pipelined_loop_without_a_dot(stages, count):
    @triton.jit
    def kernel(x, rows, y, n, STAGES: tl.constexpr):
        i = tl.arange(0, 256)
        for step in tl.range(0, n, num_stages=STAGES):
            tl.store(y + step * 256 + i, tl.load(x + tl.load(rows + step) * 256 + i) + 1)

    x, y = random("float32", 5, 256), np.zeros((5, 256), "f4")
    rows = np.array([3, 0, 4, 4, 1][: max(count, 1)], "i4")
    run(kernel, x, rows, y, count, stages)
    assert_same(y, np.pad(x[rows[:count]] + 1, ((0, 5 - count), (0, 0))))


def test_special_registers():
    @triton.jit
    def kernel(out):
        start = tl.extra.cuda.globaltimer()
        tl.store(out + tl.arange(0, tl.extra.cuda.num_threads()), tl.extra.cuda.smid() >= 0)
        tl.store(out + 256, tl.extra.cuda.globaltimer() >= start)

    out = np.zeros(257, "i4")
    run(kernel, out, num_warps=8)
    assert_same(out, 1)


@since(3, 4)
def test_dependent_launch(capability):
    if capability < 90:
        pytest.skip("no dependent launches")
    body = "tl.extra.cuda.gdc_wait()\ntl.extra.cuda.gdc_launch_dependents()\ntl.store(out, 3)"
    out = np.zeros(1, "i4")
    run(kernel_of(["out"], body), out, launch_pdl=True)
    assert out[0] == 3
