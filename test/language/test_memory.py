"""Loads, stores, atomics, block pointers and descriptors."""

import numpy as np
import pytest
import triton
import triton.language as tl
from launching import (
    FLOATS,
    INTEGERS,
    SIGNED,
    Described,
    assert_same,
    each,
    kernel_of,
    offsets,
    present_capability,
    random,
    rng,
    run,
    since,
    small,
)

from tt_opt._versions import triton_version


@each(dtype=["bool", *SIGNED, *FLOATS], count=[509, 496], other=[0, 1])
def test_masked_load(dtype, count, other):
    @triton.jit
    def kernel(x, y, n, OTHER: tl.constexpr):
        i = tl.arange(0, 512)
        tl.store(y + i, tl.load(x + i, i < n, OTHER))
        tl.store(y + 512, tl.load(x + n, n < 0, OTHER))

    x, y = random(dtype, count), random(dtype, 513)
    run(kernel, x, y, count, other)
    assert_same(y, np.pad(x, (0, 513 - count), constant_values=other))


def test_pointers_as_values():
    @triton.jit
    def kernel(x, y, table, out):
        i = tl.arange(0, 64)
        tl.store(table + i, tl.where(i % 2 == 0, x + i, y + i).to(tl.int64))
        tl.debug_barrier()
        tl.store(out + i, tl.load(tl.load(table + 63 - i).to(tl.pointer_type(tl.float32))))

    x, y, out = (random("float32", 64) for _ in range(3))
    run(kernel, x, y, np.zeros(64, "i8"), out)
    assert_same(out, np.where(np.arange(64) % 2, y, x)[::-1])


ATOMICS = {
    "add": np.add,
    "max": np.maximum,
    "min": np.minimum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "xchg": lambda old, new: new,
}
WIDE_INTEGERS = ["int32", "uint32", "int64", "uint64"]
HALVES = ["float16", *(["bfloat16"] if triton_version() >= (3, 4) else [])]


@each(dtype=[*WIDE_INTEGERS, *HALVES, "float32", "float64"], shape=[(), (2, 2), (32, 64)])
def test_atomics_give_the_old_values(dtype, shape):
    names = list(ATOMICS)[: 7 if "int" in dtype else 1 if dtype in HALVES else 3]
    lines = [f"i = {offsets(shape)}", "value = tl.load(values + i)"]
    for index, name in enumerate(names):
        at = f"{index * int(np.prod(shape))} + i"
        lines.append(f"tl.store(old + {at}, tl.atomic_{name}(x + {at}, value))")
    x, values = small(dtype, len(names), *shape, limit=99), small(dtype, *shape, limit=99)
    before, old = x.copy(), np.zeros_like(x)
    run(kernel_of(["x", "values", "old"], "\n".join(lines)), x, values, old)
    assert_same(old, before)
    assert_same(x, [ATOMICS[name](row, values) for name, row in zip(names, before, strict=True)])


@each(dtype=[*HALVES, "float32"], pattern=["i // 2", "i + 1", "63 - i", "i * 7 % 5"], warps=[1, 4])
def test_atomic_adds_that_collide(dtype, pattern, warps):
    body = f"i = tl.arange(0, 64)\ntl.atomic_add(x + ({pattern}), tl.load(values + i), i % 3 != 0)"
    x, values, i = np.zeros(66, dtype), small(dtype, 64), np.arange(64)
    run(kernel_of(["x", "values"], body), x, values, grid=(2,), num_warps=warps)
    assert_same(x, 2 * np.bincount(eval(pattern), values.astype("f8") * (i % 3 != 0), 66))


@each(
    dtype=["int16", "int32", "uint64", *(FLOATS if triton_version() >= (3, 6) else [])],
    size=[1, 512],
)
def test_compare_and_swap(dtype, size):
    @triton.jit
    def kernel(x, old, SIZE: tl.constexpr):
        i = tl.arange(0, SIZE)
        zeros = tl.zeros((SIZE,), x.dtype.element_ty)
        tl.store(old + i, tl.atomic_cas(x + i, zeros, (i % 9).to(zeros.dtype)))

    x, old = small(dtype, max(size, 2), limit=1), np.zeros(size, dtype)
    before = x[:size].copy()
    run(kernel, x, old, size)
    assert_same(old, before)
    assert_same(x[:size], np.where(before == 0, np.arange(size) % 9, before.astype("i4")))


@each(order=["acquire", "acq_rel"], scope=["gpu", "sys"])
def test_lock(order, scope):
    @triton.jit
    def kernel(x, lock, ORDER: tl.constexpr, SCOPE: tl.constexpr):
        while tl.atomic_cas(lock, 0, 1, ORDER, SCOPE) == 1:
            pass
        i = tl.arange(0, 128)
        tl.store(x + i, tl.load(x + i) + 1)
        tl.atomic_xchg(lock, 0, scope=SCOPE)

    x = np.zeros(128, "f4")
    run(kernel, x, np.zeros(1, "i4"), order, scope, grid=(500,))
    assert_same(x, 500)


@pytest.mark.skipif(triton_version() > (3, 8), reason="it has no block pointers")
@each(dtype=["int8", "float16", "float32"], padding=["zero", "nan"], start=[-8, 16])
def test_block_pointers(dtype, padding, start):
    @triton.jit
    def kernel(x, y, start, PADDING: tl.constexpr):
        source = tl.make_block_ptr(x, (40, 24), (24, 1), (0, 0), (32, 32), (1, 0))
        tile = tl.load(
            tl.advance(source, (start, 0)), boundary_check=(0, 1), padding_option=PADDING
        )
        tl.store(tl.make_block_ptr(y, (32, 32), (1, 32), (0, 0), (32, 32), (0, 1)), tile)

    padding = padding if dtype != "int8" else "zero"
    x, y = random(dtype, 40, 24), random(dtype, 32, 32)
    run(kernel, x, y, start, padding)
    padded = np.pad(x, ((8, 8), (0, 8)), constant_values=np.nan if padding == "nan" else 0)
    assert_same(y.T, padded[start + 8 : start + 40])


BLOCKS = [(16,), (1024,), (1, 16), (8, 32), (512, 32), (16, 512), (2, 8, 16), (2, 2, 4, 2, 16)]


def descriptor_kernel(made_on, body, arrays, block, *others):
    """The kernel and its arguments. In `body`, an array's name is its descriptor."""
    if made_on == "host":
        return kernel_of([*arrays, *others], body), *(Described(x, block) for x in arrays.values())
    for name, x in arrays.items():
        strides = [stride // x.itemsize for stride in x.strides]
        made = f"tl.make_tensor_descriptor({name}_in, {list(x.shape)}, {strides}, {list(block)})"
        body = f"{name} = {made}\n{body}"
    return kernel_of([*(f"{name}_in" for name in arrays), *others], body), *arrays.values()


@since(3, 4)
@each(made_on=["host", "device"], block=[(1, 64, 128), (1, 64, 1, 128), (64, 1, 1, 1, 32)])
def test_descriptors_reshaped_for_a_dot(made_on, block):
    """One head of several, as attention loads it."""
    x = small("float16", *(2 * size for size in block), limit=2)
    out, corner = np.zeros((64, 64), "f4"), list(block[:-1])
    body = f"""
total = tl.zeros((64, 64), tl.float32)
for k in range(0, {x.shape[-1]}, {block[-1]}):
    tile = x.load([{", ".join(map(str, corner))}, k]).reshape(64, {block[-1]})
    total += tl.dot(tile, tile.T)
tl.store(out + tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :], total)"""
    run(*descriptor_kernel(made_on, body, {"x": x}, block, "out"), out)
    rows = x[tuple(slice(start, None) for start in corner)].reshape(64, -1).astype("f4")
    assert_same(out, rows @ rows.T)


@since(3, 4)
@each(made_on=["host", "device"], dtype=["uint8", "bfloat16", "float32", "int64"], block=BLOCKS)
def test_descriptors_at_the_edge(made_on, dtype, block):
    """Each block overhangs its tensor, in every dimension that it can."""
    shape = [2 * size - 1 for size in block[:-1]] + [max(2 * block[-1] - 16, 32)]
    x, y = random(dtype, *shape), random(dtype, *shape)
    corner, origin = [size - (size == 1) for size in block], [0] * len(block)
    body = f"y.store({origin}, x.load({corner}))\ny.store({corner}, x.load({origin}))"
    if corner[0] == 0:
        body = body.partition("\n")[0]
    want = np.pad(y, [(0, size) for size in block])
    padded = np.pad(x, [(0, size) for size in block])
    near = tuple(slice(size) for size in block)
    far = tuple(slice(start, start + size) for start, size in zip(corner, block, strict=True))
    want[near] = padded[far]
    want[far] = padded[near] if "\n" in body else want[far]
    run(*descriptor_kernel(made_on, body, {"x": x, "y": y}, block))
    assert_same(y, want[tuple(map(slice, shape))])


@since(3, 4)
@each(
    made_on=["host", "device"],
    case=[
        *(("add", dtype) for dtype in ("int32", "uint64", "float16", "bfloat16", "float32")),
        *(("max", dtype) for dtype in ("int32", "uint32", "int64", "float16")),
        ("min", "bfloat16"),
        ("xor", "uint32"),
        ("and", "int64"),
    ],
)
def test_descriptor_reductions(made_on, case):
    name, dtype = case
    if name in ("min", "max") and "float" in dtype and present_capability() < 90:
        pytest.skip("the front end refuses it")
    x, y = small(dtype, 24, 32, limit=50), small(dtype, 24, 32, limit=50)
    want = ATOMICS[name](y, x)
    body = f"at = tl.program_id(0) * 16\ny.atomic_{name}([at, 0], x.load([at, 0]))"
    run(*descriptor_kernel(made_on, body, {"x": x, "y": y}, (16, 32)), grid=(2,))
    assert_same(y, want)


@since(3, 4)
@each(made_on=["host", "device"], dtype=["int8", "float32"])
def test_descriptor_gather_and_scatter(made_on, dtype):
    x, y = random(dtype, 64, 128), np.zeros((64, 128), dtype)
    body = "i = tl.arange(0, 32)\ny.scatter(x.gather(i * 5 % 64, 64), 63 - 2 * i, 0)"
    run(*descriptor_kernel(made_on, body, {"x": x, "y": y}, (1, 64)))
    assert_same(y[63::-2, :64], x[np.arange(32) * 5 % 64, 64:])


@since(3, 5)
def test_descriptor_padded_with_nan():
    x, y = random("float32", 20, 24), random("float32", 32, 32)
    kernel = kernel_of(["x", "y"], "y.store([0, 0], x.load([0, 0]))")
    run(kernel, Described(x, (32, 32), "nan"), Described(y, (32, 32)))
    assert_same(y, np.pad(x, ((0, 12), (0, 8)), constant_values=np.nan))


@triton.jit(noinline=True)
def describe_rows(x, rows):
    return tl.make_tensor_descriptor(x, [rows, 32], [32, 1], [8, 32])


@triton.jit(noinline=True)
def double_block(source, target, row):
    target.store([row, 0], 2 * source.load([row, 0]))


@since(3, 4)
def test_descriptors_through_calls():
    @triton.jit
    def kernel(x, y, rows):
        double_block(describe_rows(x, rows), describe_rows(y, rows), tl.program_id(0) * 8)

    x, y = random("float32", 20, 32), random("float32", 20, 32)
    run(kernel, x, y, 20, grid=(3,))
    assert_same(y, 2 * x)


@since(3, 4)
@each(stages=[1, 3])
def test_descriptors_that_change_in_a_loop(stages):
    @triton.jit
    def kernel(x, y, choices, n):
        source = tl.make_tensor_descriptor(x, [16, 32], [32, 1], [16, 32])
        total = tl.zeros((16, 16), tl.float32)
        for i in range(n):
            if tl.load(choices + i) != 0:
                source = tl.make_tensor_descriptor(x + i * 512, [16, 32], [32, 1], [16, 32])
            tile = source.load([0, 0])
            total = tl.dot(tile, tile.T, total)
        tl.make_tensor_descriptor(y, [16, 16], [16, 1], [16, 16]).store([0, 0], total)

    x, y, choices = small("float16", 9, 16, 32), np.zeros((16, 16), "f4"), rng.integers(2, size=9)
    run(kernel, x, y, choices, 9, num_stages=stages)
    tiles = x[np.maximum.accumulate(choices * np.arange(9))].astype("f4")
    assert_same(y, (tiles @ tiles.mT).sum(0))


@since(3, 4)
@each(made_on=["host", "device"], dtype=["int8", "float32"], rank=[3, 5])
def test_descriptor_load_that_drops_dimensions(made_on, dtype, rank):
    x, y = random(dtype, *[2] * (rank - 2), 7, 64), random(dtype, 8, 64)
    ones = [1] * (rank - 2)
    body = f"tl.store(y + {offsets(y.shape)}, x.load({[*ones, 0, 0]}).reshape(8, 64))"
    kernel, source = descriptor_kernel(made_on, body, {"x": x}, (*ones, 8, 64), "y")
    run(kernel, source, y)
    assert_same(y, np.pad(x[tuple(ones)], ((0, 1), (0, 0))))


@each(dtype=INTEGERS)
def test_offsets_of_each_type(dtype):
    x, y = random("float32", 256), np.zeros(64, "f4")
    i = rng.integers(0 if dtype[0] == "u" else -128, 128, 64).astype(dtype)
    body = "j = tl.arange(0, 64)\ntl.store(y + j, tl.load(x + 128 + tl.load(i + j)))"
    run(kernel_of(["x", "y", "i"], body), x, y, i)
    assert_same(y, x[128 + i.astype("i8")])


@since(3, 4)
def test_descriptor_maximum_passes_over_a_nan(capability):
    if capability < 90:
        pytest.skip("Triton's front end asks for TMA")
    x = np.ones((16, 32), "f2")
    body = "tile.atomic_max([0, 0], tl.full((16, 32), float('nan'), tl.float16))"
    run(kernel_of(["tile"], body), Described(x, (16, 32)))
    assert_same(x, 1)
