"""Index arithmetic that a thread shares among its elements, at the values where that is hard."""

import numpy as np
import triton
import triton.language as tl
from launching import assert_same, each, kernel_of, run, small

LEAST, MOST = -(2**31), 2**31 - 1


def quotient(x, y):
    return (x - np.fmod(x, y)) // y


@each(tile=[-1, 0, 2**21, 2**22 - 1], divisor=[16, 48, -32])
def test_run_of_indices_divides_toward_zero(tile, divisor):
    @triton.jit(do_not_specialize=["tile"])
    def kernel(table, out, tile, divisor):
        at = tl.arange(0, 1024)
        index = tile * 1024 + at
        row = index // divisor
        tl.store(out + at, row)
        tl.store(out + 1024 + at, index % divisor)
        tl.store(out + 2048 + at, tl.load(table + 6 + row % 7, index % 56 != 9, index % 24))

    table, out = np.arange(100, 113, dtype="i4"), np.zeros((3, 1024), "i4")
    run(kernel, table, out, tile, divisor)
    index = (tile * 1024 + np.arange(1024)).astype("i4").astype("i8")
    row = quotient(index, divisor)
    looked_up = np.where(np.fmod(index, 56) != 9, table[6 + np.fmod(row, 7)], np.fmod(index, 24))
    assert_same(out, [row, np.fmod(index, divisor), looked_up])


@each(lowest=[LEAST, LEAST + 1])
def test_wide_division_of_narrow_numbers(lowest):
    @triton.jit
    def kernel(xs, ys, out, LOWEST: tl.constexpr):
        at = tl.arange(0, 64)
        x = tl.maximum(tl.load(xs + at), LOWEST).to(tl.int64)
        y = tl.load(ys + at).to(tl.int64)
        tl.store(out + at, x // y)
        tl.store(out + 64 + at, x // y % y)

    ends = np.array([LEAST, LEAST + 1, -7, -1, 1, 3, MOST - 1, MOST], "i4")
    xs, ys, out = np.repeat(ends, 8), np.tile(ends, 8), np.zeros((2, 64), "i8")
    run(kernel, xs, ys, out, lowest)
    want = quotient(np.maximum(xs, lowest).astype("i8"), ys.astype("i8"))
    assert_same(out, [want, np.fmod(want, ys)])


@each(dtype=["int32", "int64"], start=[0, LEAST, MOST - 1023])
def test_columns_compare_with_a_loaded_number_for_each_row(dtype, start):
    @triton.jit
    def kernel(marks, out, start):
        rows, columns = tl.arange(0, 8)[:, None], tl.arange(0, 1024)[None, :]
        mark, index = tl.load(marks + rows), start + columns
        tl.store(out + rows * 1024 + columns, (index == mark) * 2 + (index < mark))

    ends = np.iinfo(dtype)
    near = start + 512 + small("int64", 5, limit=500)
    marks = np.array([ends.min, ends.max, start + 9 + 2**32, *near]).astype(dtype)[:, None]
    out, index = np.zeros((8, 1024), "i4"), start + np.arange(1024)
    run(kernel, marks, out, start)
    assert_same(out, (index == marks) * 2 + (index < marks))


@each(operator=["<", "<=", ">", ">=", "==", "!="], bound=[0, 1, 1023, 1024])
def test_masks_that_no_program_can_change(operator, bound):
    body = f"""
index = tl.program_id(0).to(tl.int64) * 1024 + tl.arange(0, 1024)
tl.store(out + index, index {operator} {bound})
tl.store(out + 2048 + index, {bound} {operator} index)"""
    out, scope = np.zeros((2, 2048), "i4"), {"index": np.arange(2048)}
    run(kernel_of(["out"], body), out, grid=(2,), num_warps=1)
    assert_same(out[0], eval(f"index {operator} {bound}", scope))
    assert_same(out[1], eval(f"{bound} {operator} index", scope))
