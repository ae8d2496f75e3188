"""Kernels at the edge of what an optimization may assume."""

import numpy as np
import triton
import triton.language as tl
from launching import assert_same, each, run, since, small


def test_hint_on_what_a_loop_gives():
    @triton.jit
    def kernel(out):
        start, columns = 0, tl.arange(0, 512)
        for i in range(12):
            start += 16
            tl.store(out + i * 512 + columns, columns + i < 8)
        tl.store(out + tl.multiple_of(start, 16), 0)

    out = np.zeros((12, 512), "i4")
    run(kernel, out)
    assert_same(out.sum(1), np.maximum(8 - np.arange(12), 0))


@each(shape=[(16, 8192), (128, 1024)])
def test_column_of_a_large_tensor_is_also_used_whole(shape):
    @triton.jit
    def kernel(x, scores, out, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
        rows = tl.arange(0, ROWS)
        score = tl.load(scores + rows)
        column = score[:, None]
        rank = tl.sum((column < score[None, :]).to(tl.float32), 0)
        at = rows[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]
        tl.store(out + at, tl.load(x + at) * column + rank[:, None])

    x, scores, out = small("f4", *shape), np.arange(shape[0], dtype="f4"), np.zeros(shape, "f4")
    run(kernel, x, scores, out, *shape)
    assert_same(out, (x + 1) * scores[:, None])


def test_column_of_a_large_tensor_is_overwritten_in_place():
    @triton.jit
    def kernel(old, new, out):
        rows = tl.arange(0, 128)
        column = tl.load(old + rows)
        tl.store(new + rows, column + 100)
        columns = tl.arange(0, 1024)[None, :]
        tl.store(out + rows[:, None] * 1024 + columns, column[:, None] + columns)

    column, out = np.arange(128, dtype="i4"), np.zeros((128, 1024), "i4")
    run(kernel, column, column, out)
    assert_same(out, np.arange(128)[:, None] + np.arange(1024))


@since(3, 5)
def test_result_of_a_loop_in_a_scalar_function():
    @triton.jit
    def shifted(x):
        places = tl.zeros((), tl.int64)
        for _ in range(2):
            places += 2**31
        return x << places

    @triton.jit
    def kernel(x):
        at = x + tl.arange(0, 4)
        tl.store(at, tl.map_elementwise(shifted, tl.load(at)))

    x = np.arange(4)
    run(kernel, x)
    assert_same(x, 0)
