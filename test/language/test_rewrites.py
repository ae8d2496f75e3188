"""Kernels at the edge of what an optimization may assume."""

import numpy as np
import triton
import triton.language as tl
from launching import assert_same, each, kernel_of, rng, run, since, small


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


def test_tile_is_an_operand_and_scales_another():
    @triton.jit
    def kernel(x, scales, weights, out):
        tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
        rows = tl.arange(0, 16)[:, None] * 64 + tl.arange(0, 64)[None, :]
        left, scale = tl.load(x + rows), tl.load(scales + tile)
        scaled = tl.load(weights + tile).to(tl.float16) * scale
        plain = tl.dot(left, scale)
        tl.store(out + rows, tl.dot(left, scaled))
        tl.store(out + 1024 + rows, plain)

    x, scales, weights = small("f2", 16, 64), small("f2", 64, 64), small("i1", 64, 64)
    out = np.zeros((2, 16, 64), "f4")
    run(kernel, x, scales, weights, out)
    assert_same(out, x.astype("f4") @ np.stack([weights * scales, scales]))


def test_packed_assembly_picks_the_rows_of_a_load():
    @triton.jit
    def kernel(a, b, c, count):
        r = tl.arange(0, 64)
        swap: tl.constexpr = "mov.b32 $0, $3; mov.b32 $1, $2;"
        rows = tl.inline_asm_elementwise(swap, "=r,=r,r,r", [r // 8], tl.int32, True, 2)
        rows, total = tl.max_constancy(rows, 8), tl.zeros((64, 64), tl.float32)
        for i in range(count):
            x = tl.load(a + i * 4096 + r[:, None] * 64 + r[None, :])
            total = tl.dot(x, tl.load(b + i * 512 + rows[:, None] * 64 + r[None, :]), total)
        tl.store(c + r[:, None] * 64 + r[None, :], total)

    a, b, c = small("f2", 2, 64, 64), small("f2", 2, 8, 64), np.zeros((64, 64), "f4")
    run(kernel, a, b, c, 2)
    assert_same(c, (a.astype("f4") @ b.repeat(8, 1)).sum(0))


LOAD_BY_ASSEMBLY = (
    "tl.inline_asm_elementwise('ld.global.b32 $0, [$1];', '=r,l', [rows + i], tl.int32, True, 1)"
)
LOOPS = {
    "ahead": f"for i in range(n):\n    x = tl.load(a + {LOAD_BY_ASSEMBLY} * 128 + r)\n"
    "    total += x * 128 / tl.sum(x)",
    "guarded": "for i in range(8):\n    if i < n:\n"
    f"        total += tl.load(a + {LOAD_BY_ASSEMBLY} * 128 + r)",
}


@each(loop=LOOPS)
def test_pure_assembly_loads_only_where_it_stands(loop):
    body = "r = tl.arange(0, 128)\ntotal = tl.zeros((128,), tl.float32)\n"
    kernel = kernel_of(["rows", "a", "out", "n"], f"{body}{LOOPS[loop]}\ntl.store(out + r, total)")
    out = np.zeros(128, "f4")
    run(kernel, np.arange(4, dtype="i4"), np.ones((4, 128), "f4"), out, 4)
    assert_same(out, 4, 1e-6)


def test_address_from_a_table_plus_a_difference_of_pointers():
    @triton.jit
    def kernel(other, table, x, out):
        i = tl.arange(0, 512)
        tl.store(table, x.to(tl.int64))
        tl.debug_barrier()
        distance = (other + i).to(tl.int64) - other.to(tl.int64)
        tl.store((tl.load(table) + distance).to(tl.pointer_type(tl.int32)), i)
        tl.store(out + i, tl.load(x + 511 - i))

    other, x, out = np.zeros((3, 512), "i4")
    run(kernel, other, np.zeros(1, "i8"), x, out)
    assert_same(out, np.arange(512)[::-1])


@since(3, 5)
def test_assembly_that_loads_for_each_element_stays_in_its_loop():
    @triton.jit
    def peek(address):
        return tl.inline_asm_elementwise(
            "ld.global.b32 $0, [$1];", "=r,l", [address], tl.int32, True, 1
        )

    @triton.jit
    def kernel(x, out, count):
        i, total = tl.arange(0, 128), tl.zeros([128], tl.int32)
        for step in range(count):
            total += tl.map_elementwise(peek, (x + count - 1 + i).to(tl.int64)) * step
        tl.store(out + i, total)

    x, out = np.ones((2, 128), "i4")
    run(kernel, x, out, 0)
    assert not out.any()


@each(index=["tl.load(x + i)", "(start + i) & (size - 1)"])
def test_hint_on_groups_that_only_run_time_shows(index):
    body = f"""\
i = tl.arange(0, 512)
tl.store(out + i, tl.multiple_of({index}, 16) % 16)"""
    x, out = np.arange(512, dtype="i4"), np.zeros(512, "i4")
    run(kernel_of(["x", "out", "start", "size"], body), x, out, 32, 1024)
    assert_same(out, x % 16)


def test_such_a_hint_makes_no_quotients_equal():
    body = """\
i, j = tl.arange(0, 128)[:, None], tl.arange(0, 4)[None, :]
rows = tl.multiple_of((start + tl.arange(0, 128)) & (size - 1), 16)[:, None]
tl.store(out + i * 4 + j, (rows + j) >> 2)"""
    out = np.zeros((128, 4), "i4")
    run(kernel_of(["out", "start", "size"], body), out, 32, 1024)
    assert_same(out, (np.arange(32, 160)[:, None] + np.arange(4)) >> 2)


@since(3, 5)
def test_function_that_is_also_called_for_each_element():
    @triton.jit(noinline=True)
    def power(count):
        return tl.full((), 1, tl.int64) << count

    @triton.jit
    def of_element(count):
        return power(count)

    @triton.jit
    def kernel(counts):
        i = tl.arange(0, 4)
        tl.store(counts + 4, power(tl.load(counts + 4) & 7))
        tl.store(counts + i, tl.map_elementwise(of_element, tl.load(counts + i)))

    counts = np.full(5, 2**32 + 1, "i8")
    run(kernel, counts)
    assert_same(counts, [0, 0, 0, 0, 2])


def test_index_that_is_turned_in_many_ways_at_each_level():
    want = np.arange(256, dtype="i4").reshape((2,) * 8)
    lines = [f"x = tl.arange(0, 256).reshape({want.shape})"]
    for _ in range(6):
        orders = [tuple(map(int, rng.permutation(8))) for _ in range(4)]
        lines.append("x = " + " + ".join(f"x.permute({order})" for order in orders))
        want = sum(want.transpose(order) for order in orders)
    lines.append("tl.store(out + tl.arange(0, 256), x.reshape(256))")
    out = np.zeros(256, "i4")
    compiled = run(kernel_of(["out"], "\n".join(lines)), out)
    assert_same(out, want.ravel())
    assert compiled.asm["ttgir"].count("\n") < 5000


@since(3, 3)
def test_trips_that_a_fused_sum_would_round_otherwise():
    @triton.jit
    def kernel(a, b, out, notes, tiles, ratio, bias):
        i, k = tl.arange(0, 128), tl.arange(0, 64)
        for t in tl.range(tiles, flatten=True):
            product = t * ratio
            if t % 2 == 0:
                tl.store(notes + t, product)
            total = tl.zeros((128, 128), tl.float32)
            for j in range(tl.ceil(product + bias).to(tl.int32)):
                left = tl.load(a + (t * 128 + i)[:, None] * 64 + (j * 64 + k)[None, :])
                total = tl.dot(left, tl.load(b + (j * 64 + k)[:, None] * 128 + i[None, :]), total)
            tl.store(out + (t * 128 + i)[:, None] * 128 + i[None, :], total)

    a = np.repeat(np.arange(15, dtype="f2"), 128 * 64)
    out, notes = np.zeros((14, 128, 128), "f4"), np.zeros(14, "f4")
    run(kernel, a, np.ones(8192, "f2"), out, notes, 14, 0.1, -1.0, num_warps=8, num_stages=4)
    assert_same(out[11:, 0, 0], [64 * 11, 64 * 12, 64 * 13])
