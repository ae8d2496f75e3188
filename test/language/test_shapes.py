"""Ops that move elements: permutations, reshapes, joins, sorts, gathers and histograms."""

import itertools

import numpy as np
from launching import check, each, random, rng, since, small


@each(
    dtype=["int8", "bool", "float16", "int64"], shape=[(2, 4), (64, 128), (2, 2, 8, 64), (4, 1, 16)]
)
def test_permute(dtype, shape):
    x = random(dtype, *shape)
    orders = list(itertools.permutations(range(len(shape))))[1 :: 3 if len(shape) > 3 else 1]
    check({f"tl.permute(x, {order})": x.transpose(order) for order in orders}, {"x": x})


@each(shape=[(512,), (64, 8), (2,) * 9, (4, 1, 128)], warps=[1, 8])
def test_reshape(shape, warps):
    x = random("int32", 16, 32)
    expected = {
        f"tl.reshape(x, {shape})": x.reshape(shape),
        f"tl.reshape(tl.trans(x), {shape})": x.T.reshape(shape),
        f"tl.sum(tl.reshape(x, {shape}, can_reorder=True))": x.sum(dtype="i4"),
    }
    check(expected, {"x": x}, num_warps=warps)


@each(dtype=["bool", "float8_e5m2", "bfloat16", "int64"], shape=[(), (1,), (128,), (8, 64)])
def test_join_and_split(dtype, shape):
    x, y = random(dtype, *shape), random(dtype, *shape)
    pairs = np.stack([x, y], -1)
    expected = {
        "tl.join(x, y)": pairs,
        "tl.split(pairs)[0]": x,
        "tl.split(pairs)[1]": y,
        "tl.interleave(x, y)": pairs.reshape(*shape[:-1], -1),
    }
    check(expected, {"x": x, "y": y, "pairs": pairs})


@since(3, 2)
@each(size=[1, 16, 128, 1024], warps=[1, 8])
def test_cat(size, warps):
    x, y = random("int16", size), random("int16", size)
    ordered = np.sort(np.concatenate([x, y]))
    check({"tl.sort(tl.cat(x, y, can_reorder=True))": ordered}, {"x": x, "y": y}, num_warps=warps)


@since(3, 2)
@each(dtype=["int32", "float16", "bfloat16"], shape=[(1, 512), (8, 64), (256, 16), (512, 8)])
def test_sort_and_flip(dtype, shape):
    x = random(dtype, *shape)
    expected = {"tl.sort(x, descending=True)": np.sort(x)[:, ::-1], "tl.flip(x, 1)": x[:, ::-1]}
    check(expected, {"x": x}, num_warps=8)


@since(3, 4)
@each(shape=[(128,), (8, 64)], count=[2, 8])
def test_largest(shape, count):
    x = random("float32", *shape)
    check({f"tl.topk(x, {count})": np.sort(x)[..., : -count - 1 : -1]}, {"x": x})


@each(shape=[(1, 64), (32, 2), (64, 1), (32, 64)])
def test_broadcast(shape):
    x, y = random("float32", shape[0]), random("float32", shape[1])
    expected = {
        "x[:, None] - y[None, :]": x[:, None] - y,
        f"tl.ravel(tl.broadcast_to(y[None, :], {shape}))": np.tile(y, shape[0]),
    }
    check(expected, {"x": x, "y": y})


@since(3, 3)
@each(
    dtype=["float32", "int8"],
    case=[
        ((32,), 64, 0),
        ((4, 4), 8, 0),
        ((128, 64), 256, 0),
        ((128, 64), 128, 1),
        ((4, 32, 8), 1, 1),
    ],
)
def test_gather(dtype, case):
    shape, count, axis = case
    x = random(dtype, *shape)
    indices = rng.integers(shape[axis], size=(*shape[:axis], count, *shape[axis + 1 :]))
    want = np.take_along_axis(x, indices, axis)
    check({f"tl.gather(x, i, {axis})": want}, {"x": x, "i": indices})


@each(size=[1, 8, 2048], bins=[1, 2, 32, 512])
def test_histogram(size, bins):
    x = rng.integers(bins, size=size).astype("i4")
    check({f"tl.histogram(x, {bins})": np.bincount(x, minlength=bins).astype("i4")}, {"x": x})


@since(3, 4)
def test_histogram_leaves_out_the_masked_and_the_outside():
    x, mask = small("int32", 256, limit=20), random("bool", 256)
    want = np.bincount(x[mask & (x >= 0) & (x < 16)], minlength=16).astype("i4")
    check({"tl.histogram(x, 16, mask != 0)": want}, {"x": x, "mask": mask})
