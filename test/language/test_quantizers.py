"""Extremes of 16-bit floats, and bounds before a cast to an 8-bit float."""

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from launching import FLOAT8S, assert_same, check, each, every_value, random, run, since

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@each(dtype=["float16", "bfloat16"], shape=[(2, 32), (4, 1024), (128, 64)], axis=[0, 1])
def test_extremes_of_widened_halves(dtype, shape, axis):
    x = random(dtype, *shape)
    x[0, 5], x[1, 2], x[1, 9] = np.nan, -np.inf, np.inf
    wide = x.astype("f4")
    expected = {
        f"tl.max(tl.abs(x.to(tl.float32)), {axis})": np.nanmax(abs(wide), axis),
        f"tl.max(tl.abs(x), {axis})": np.nanmax(abs(wide), axis),
        f"tl.min(x.to(tl.float32), {axis})": np.nanmin(wide, axis),
        "tl.max(x.to(tl.float32))": np.nanmax(wide),
    }
    check(expected, {"x": x})


@since(3, 3)
@each(result=FLOAT8S, share=[0.5, 1, 2])
def test_bounds_before_a_saturating_cast(result, share):
    x = every_value("bfloat16")[::16].astype("f4")
    most = float(ml_dtypes.finfo(result).max)
    top, keep = most * share, "tl.PropagateNan.ALL"
    bounded = {
        f"tl.clamp(x, {-top}, {top})": np.fmin(np.fmax(x, -top), top),
        f"tl.clamp(x, {-top}, {top}, {keep})": np.clip(x, -top, top),
        f"tl.clamp(x, -1.0, {top}, {keep})": np.clip(x, -1, top),
        f"tl.minimum(tl.maximum(x, {-top}), {top})": np.fmin(np.fmax(x, -top), top),
        f"tl.maximum(tl.minimum(x, {top}), {-top})": np.fmax(np.fmin(x, top), -top),
        f"tl.minimum(x, {top})": np.fmin(x, top),
        f"tl.maximum(x, {top}, {keep})": np.maximum(x, top),
        f"tl.minimum(tl.maximum(x, {-top}, {keep}), {top}, {keep})": np.clip(x, -top, top),
    }
    name = "float8e5" if result == "float8_e5m2" else "float8e4nv"
    for text, want in bounded.items():
        check({f"{text}.to(tl.{name})": np.clip(want, -most, most).astype(result)}, {"x": x})


@each(size=[32, 64, 128], warps=[1, 4, 8])
def test_codes_are_stored_both_singly_and_in_words(size, warps):
    @triton.jit(do_not_specialize=["pitch"])
    def kernel(x, out, transposed, pitch, SIZE: tl.constexpr):
        rows, columns = tl.arange(0, SIZE)[:, None], tl.arange(0, SIZE)[None, :]
        codes = tl.load(x + rows * pitch + columns).to(tl.float32).to(tl.float8e4nv)
        tl.store(out + rows * pitch + columns, codes)
        tl.store(transposed + rows * pitch + columns, codes.T)

    x = random("bfloat16", size, size)
    want = x.astype("f4").astype("float8_e4m3fn")
    out, transposed = np.zeros_like(want), np.zeros_like(want)
    run(kernel, x, out, transposed, size, size, num_warps=warps)
    assert_same(out, want)
    assert_same(transposed, want.T)
