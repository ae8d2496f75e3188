"""Kernels that run on another number of warps than they name."""

import json

import numpy as np
import pytest
import simulated_gpu
import triton
import triton.language as tl
from kernels import rng, run_matmul
from simulated_gpu import Tensor

import tt_opt
from tt_opt._versions import triton_version

LARGE = {"dtype": "f2", "result": "f4", "shape": (128, 128, 32), "BK": 32, "num_warps": 2}


def test_capture_records_the_warps_that_were_named(tmp_path):
    with tt_opt.capture(tmp_path) as saved:
        assert run_matmul(**LARGE).metadata.num_warps == 4
    assert json.loads((saved[0] / "launch.json").read_text())["num_warps"] == 2


def test_sums_that_do_not_fit_get_more_warps():
    assert run_matmul(**LARGE).metadata.num_warps == 4
    assert run_matmul(**LARGE, maxnreg=255).metadata.num_warps == 2


@triton.jit
def running_sums(a, b, out, tiles, N: tl.constexpr):
    rows, columns, ks = tl.arange(0, 64)[:, None], tl.arange(0, N)[None, :], tl.arange(0, 16)
    total = tl.zeros((64, N), tl.float32)
    for tile in tl.range(0, tiles, warp_specialize=True):
        x = tl.load(a + tile * 1024 + rows * 16 + ks[None, :])
        y = tl.load(b + (tile * 16 + ks[:, None]) * N + columns)
        if N < 128:
            tl.store(out + tile * 64 * N + rows * N + columns, total)
        total = tl.dot(x, y, total)
    tl.store(out + tiles * 64 * N + rows * N + columns, total)


@pytest.mark.skipif(triton_version() < (3, 4), reason="it has no warp_specialize")
@pytest.mark.parametrize("n", [32, 128], ids=["store_before_the_dot", "wide_dot_in_a_small_block"])
def test_producer_assembles_and_is_captured(n, tmp_path):
    simulated_gpu.use(90)
    a, b = (Tensor(rng.integers(-9, 9, size).astype("f2")) for size in ((3, 64, 16), (3, 16, n)))
    out = Tensor(np.zeros((4, 64, n), "f4"))
    with tt_opt.capture(tmp_path / "launches") as saved:
        kernel = running_sums[(1,)](a, b, out, 3, n, num_stages=2)
    sums = np.cumsum(a.array.astype("f4") @ b.array.astype("f4"), axis=0)
    kept = 3 if n < 128 else 1
    np.testing.assert_array_equal(out.array[-kept:], sums[-kept:])
    assert kernel.metadata.num_warps == 8
    assert json.loads((saved[0] / "launch.json").read_text())["num_warps"] == 4


@triton.jit
def wide_after_narrow(a, b, out, tiles):
    rows, ks = tl.arange(0, 64)[:, None], tl.arange(0, 16)
    total = tl.zeros((64, 16), tl.float32)
    for tile in tl.range(0, tiles, warp_specialize=True):
        x = tl.load(a + tile * 1024 + rows * 16 + ks[None, :])
        total = tl.dot(x, tl.load(b + ks[:, None] * 128 + ks[None, :]), total)
    columns = tl.arange(0, 128)[None, :]
    wide = tl.dot(total.to(tl.float16), tl.load(b + ks[:, None] * 128 + columns))
    tl.store(out + rows * 128 + columns, wide)


@pytest.mark.skipif(triton_version() < (3, 4), reason="it has no warp_specialize")
def test_producer_leaves_registers_for_a_dot_outside_its_loop():
    simulated_gpu.use(90)
    a, b = (Tensor(rng.integers(-2, 3, size).astype("f2")) for size in ((3, 64, 16), (16, 128)))
    out = Tensor(np.zeros((64, 128), "f4"))
    assert wide_after_narrow[(1,)](a, b, out, 3, num_stages=2).metadata.num_warps == 8
    wide = b.array.astype("f4")
    np.testing.assert_array_equal(out.array, a.array.astype("f4").sum(0) @ wide[:, :16] @ wide)


@pytest.mark.skipif(triton_version() < (3, 5), reason="the tool is only a script")
def test_ahead_of_time_tool_gets_the_warps_that_it_launches(tmp_path, monkeypatch):
    from triton.backends.nvidia.driver import ty_to_cpp
    from triton.tools.compile import CompileArgs, compile_kernel

    path = tmp_path / "small.py"
    path.write_text(
        "import triton, triton.language as tl\n"
        "@triton.jit\n"
        "def fill(out): tl.store(out + tl.arange(0, 32), 1)\n"
    )
    made, compile_source = [], triton.compile

    def compile_and_keep(*arguments, **named):
        made.append(compile_source(*arguments, **named))
        return made[-1]

    monkeypatch.setattr(triton, "compile", compile_and_keep)
    driver = triton.runtime.driver.active
    monkeypatch.setattr(driver, "map_python_to_cpp_type", ty_to_cpp, raising=False)
    given = {"signature": "*i32:16", "grid": "1,1,1", "num_warps": 4, "out_path": tmp_path / "out"}
    compile_kernel(CompileArgs(path=str(path), kernel_name="fill", **given))
    free = compile_source(made[0].src, options={"num_warps": 4})
    assert made[0].metadata.num_warps == 4 != free.metadata.num_warps
