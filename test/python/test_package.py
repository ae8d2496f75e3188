"""The package behind whichever Triton is installed, with the simulator as the GPU."""

import json
import os
import re
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
import simulated_gpu
import triton
import triton.language as tl
from simulated_gpu import Tensor, run_tool

import tt_opt
from tt_opt._versions import triton_version

rng = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def enabled(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    simulated_gpu.use(80)
    tt_opt.enable()
    yield
    tt_opt.disable()


@triton.jit
def scale(x, y, factor, n, stride, unused, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, tl.log(tl.load(x + i * stride, i < n)) * factor, i < n)


@triton.jit
def matmul(a, b, c, K, M: tl.constexpr, N: tl.constexpr, BK: tl.constexpr):
    rows, columns, ks = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :], tl.arange(0, BK)
    total = tl.zeros((M, N), c.dtype.element_ty)
    for k in range(0, K, BK):
        x, y = tl.load(a + rows * K + k + ks[None, :]), tl.load(b + (k + ks[:, None]) * N + columns)
        total += tl.dot(x, y, out_dtype=c.dtype.element_ty)
    tl.store(c + rows * N + columns, total)


@triton.jit
def copy(x, y):
    i = tl.arange(0, 4)
    tl.store(y + i, tl.load(x + i).to(y.dtype.element_ty))


@triton.jit
def bad_assembly(x):
    value = tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,q", [tl.load(x)], tl.int32, True, 1)
    tl.store(x, value)


def is_ours(kernel):
    return hasattr(kernel.metadata, "tt_opt_target")


def parameters(kernel):
    """The sizes of the entry's parameters, and the scratch that launchers look for."""
    header = re.search(r"\.entry \w+\((.*?)\)", kernel.asm["ptx"], re.DOTALL)[1]
    sizes = re.findall(r"\.param (?:\.align \d+ )?\.[a-z](\d+)[^,\[]*(\[\d+\])?", header)
    return sizes, {key for key in kernel.metadata._fields if "scratch" in key}


def run_scale():
    x, y = Tensor(rng.uniform(1, 9, 200).astype("f4")), Tensor(np.zeros(200, "f4"))
    kernel = scale[(2,)](x, y, 3.0, 200, 1, None, BLOCK=128)
    np.testing.assert_allclose(y.array, np.log(x.array) * 3, rtol=1e-5)
    return kernel


def run_matmul(kernel=matmul, dtype="i1", result="i4", shape=(32, 32, 64), **blocks):
    m, n, k = shape
    a, b = (Tensor(rng.integers(-9, 9, size).astype(dtype)) for size in ((m, k), (k, n)))
    c = Tensor(np.zeros((m, n), result))
    compiled = kernel[(1,)](a, b, c, k, m, n, **blocks)
    np.testing.assert_array_equal(c.array, a.array.astype(result) @ b.array.astype(result))
    return compiled


def test_same_parameters_as_triton_and_no_shared_cache_entry():
    ours = run_scale()
    assert is_ours(ours) and {"ttir", "ttgir", "llir", "ptx", "cubin"} <= set(ours.asm)
    tt_opt.disable()
    theirs = run_scale()
    assert not is_ours(theirs) and theirs.hash != ours.hash
    assert parameters(ours) == parameters(theirs)
    tt_opt.enable()
    assert run_scale().hash == ours.hash


@pytest.mark.parametrize(
    ("gpu", "target", "instruction"),
    [(61, None, "dp4a"), (75, None, "m8n8k16"), (80, None, "m16n8k32"), (90, "sm_61", "dp4a")],
)
def test_int8_dot(gpu, target, instruction):
    simulated_gpu.use(gpu)
    tt_opt.enable(target)
    assert instruction in run_matmul(BK=32).asm["ptx"]


@pytest.mark.parametrize("gpu", [70, 86, 90])
def test_f16_dot(gpu):
    simulated_gpu.use(gpu)
    assert "mma" in run_matmul(dtype="f2", result="f4", shape=(64, 32, 64), BK=32).asm["ptx"]


@pytest.mark.parametrize("blocks", [2, 4])
def test_cluster(blocks):
    simulated_gpu.use(90)
    kernel = run_matmul(dtype="f2", result="f4", shape=(64, 64, 64), BK=32, num_ctas=blocks)
    assert f".reqnctapercluster {blocks}" in kernel.asm["ptx"]
    assert (kernel.metadata.num_ctas, kernel.metadata.num_warps) == (blocks, 4)


def test_fp8_on_pascal():
    simulated_gpu.use(61)
    codes = Tensor(np.array([0x38, 0xC0, 0x7E, 0x01], "u1"), "torch.float8_e4m3fn")
    values = Tensor(np.zeros(4, "f4"))
    copy[(1,)](codes, values)
    np.testing.assert_array_equal(values.array, [1, -2, 448, 2**-9])


@pytest.mark.skipif(triton_version() < (3, 2), reason="its front end has the limit built in")
def test_small_dot():
    run_matmul(dtype="f2", result="f4", shape=(2, 4, 8), BK=4)


@pytest.mark.skipif(triton_version() < (3, 4), reason="it has no descriptor parameters")
@pytest.mark.parametrize(("gpu", "target"), [(80, None), (90, None), (90, "sm_75")])
def test_descriptor_from_the_host(gpu, target):
    from triton.tools.tensor_descriptor import TensorDescriptor

    @triton.jit
    def tile(source, y):
        rows, columns = tl.arange(0, 16)[:, None], tl.arange(0, 32)[None, :]
        tl.store(y + rows * 32 + columns, source.load([8, 0]))

    simulated_gpu.use(gpu)
    tt_opt.enable(target)
    x, y = Tensor(rng.random((20, 32), "f4")), Tensor(np.ones((16, 32), "f4"))
    tile[(1,)](TensorDescriptor(x, [20, 32], [32, 1], [16, 32]), y)
    np.testing.assert_array_equal(y.array, np.pad(x.array[8:], ((0, 4), (0, 0))))


@pytest.mark.skipif(triton_version() < (3, 4), reason="it has no tl.make_tensor_descriptor")
@pytest.mark.parametrize(
    ("options", "uses_tma"), [({}, True), ({"ptx_version": 84}, False), ({"num_ctas": 2}, False)]
)
def test_descriptor_from_the_kernel(options, uses_tma):
    @triton.jit
    def tile(x, y):
        source = tl.make_tensor_descriptor(x, [20, 32], [32, 1], [16, 32])
        tl.make_tensor_descriptor(y, [16, 32], [32, 1], [16, 32]).store([0, 0], source.load([8, 0]))

    simulated_gpu.use(90)
    x, y = Tensor(rng.random((20, 32), "f4")), Tensor(np.ones((16, 32), "f4"))
    kernel = tile[(1,)](x, y, **options)
    np.testing.assert_array_equal(y.array, np.pad(x.array[8:], ((0, 4), (0, 0))))
    assert ("cp.async.bulk.tensor" in kernel.asm["ptx"]) == uses_tma


def test_autotuning_passes_over_a_tile_that_does_not_fit():
    problem = {"dtype": "f2", "result": "f4", "shape": (32, 32, 2048)}
    with pytest.raises(triton.runtime.errors.OutOfResources, match="Required: 262144"):
        run_matmul(**problem, BK=2048)
    configurations = [triton.Config({"BK": 2048}), triton.Config({"BK": 32})]
    with mock.patch.dict(sys.modules, torch=mock.Mock()):  # Triton 3.1 imports it, for nothing.
        tuned = triton.autotune(configurations, [])(matmul)
    bench = simulated_gpu.Driver(80).get_benchmarker()
    with mock.patch("triton.runtime.autotuner.do_bench", bench, create=True):
        run_matmul(tuned, **problem)
    assert tuned.best_config.kwargs == {"BK": 32}


@pytest.mark.skipif(triton_version() != (3, 6), reason="the TTGIR is in 3.6's syntax")
def test_ttgir_whose_buffer_does_not_fit(tmp_path):
    (tmp_path / "big.ttgir").write_text("""
        #shared = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
        module attributes {"ttg.num-warps" = 4 : i32} {
          tt.func public @big() {
            %0 = ttg.local_alloc
                : () -> !ttg.memdesc<65536xf32, #shared, #ttg.shared_memory, mutable>
            tt.return
          }
        }""")
    with pytest.raises(
        triton.runtime.errors.OutOfResources, match="262144, Hardware limit: 166912"
    ):
        triton.compile(str(tmp_path / "big.ttgir"))


@pytest.mark.skipif(triton_version() < (3, 6), reason="it has no such hook")
def test_hook_that_wraps_a_stage(monkeypatch):
    seen = []

    def hook(backend=None, stages=None, *_):
        if stages:
            make = stages["ttgir"]
            stages["ttgir"] = lambda *arguments: seen.append(make(*arguments)) or seen[-1]
        return "key", "hash"

    monkeypatch.setattr(triton.knobs.runtime, "add_stages_inspection_hook", hook)
    kernel = run_scale()
    assert is_ours(kernel) and seen == [kernel.asm["ttgir"]]


def test_other_libraries_are_refused_by_name():
    with pytest.raises(tt_opt.CompileError, match="links only libdevice, not mine"):
        run_matmul(BK=32, extern_libs={"mine": __file__})


def test_error_has_the_source_line():
    line = bad_assembly.fn.__code__.co_firstlineno + 2
    with pytest.raises(tt_opt.CompileError, match=rf"test_package.py:{line}:.*constraints '=r,q'"):
        bad_assembly[(1,)](Tensor(np.zeros(1, "i4")))


def test_crash_is_an_exception_or_a_fallback(tmp_path):
    crashes = tmp_path / "crashes"
    crashes.write_text("#!/bin/sh\nkill -SEGV $$\n")
    crashes.chmod(0o755)
    with mock.patch("tt_opt._compiler.program", lambda: crashes):
        with pytest.raises(tt_opt.CompileError, match="signal 11"):
            run_scale()
        tt_opt.enable(fallback=True)
        with pytest.warns(UserWarning, match="hands this kernel to Triton"):
            assert not is_ours(run_scale())


def test_wrong_targets():
    with pytest.raises(ValueError, match="unknown target 'sm_35'"):
        tt_opt.enable("sm_35")
    tt_opt.enable("sm_89")
    with pytest.raises(tt_opt.CompileError, match="sm_89 cannot run on this GPU, which is sm_80"):
        run_scale()


def test_unknown_triton(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(triton, "__version__", "4.0.0")
        with pytest.raises(tt_opt.UnsupportedTritonError, match=r"3\.1 to .* this is 4\.0\.0"):
            tt_opt.enable()


@pytest.mark.parametrize("switch", [tt_opt.enable, tt_opt.disable])
def test_capture(switch, tmp_path):
    switch()
    both = Tensor(rng.uniform(1, 9, 256).astype("f4"))
    before = both.array.copy()
    with tt_opt.capture(tmp_path / "launches") as saved:
        for _ in range(2):
            scale[(1,)](both[:100], both[128:], 0.5, 100, 1, None, BLOCK=128, num_warps=2)
    (folder,) = saved
    launch = json.loads((folder / "launch.json").read_text())
    file = {"file": "buffer0.npy"}
    assert launch["args"] == [file, {**file, "offset": 128}, 0.5, 100] and launch["num_warps"] == 2
    np.testing.assert_array_equal(np.load(folder / "buffer0.npy"), before)
    run_tool(
        "tt-run", folder / "kernel.ttir", "--launch", folder / "launch.json", "--out", tmp_path
    )
    np.testing.assert_allclose(np.load(tmp_path / "buffer0.npy"), both.array, rtol=1e-5)


def test_module_reaches_a_script_and_its_children(tmp_path):
    tt_opt.disable()
    script = tmp_path / "script.py"
    script.write_text(
        "import subprocess, sys\n"
        "assert 'triton' not in sys.modules\n"
        "from triton.backends import backends\n"
        "print(sys.argv[1:], backends['nvidia'].compiler.settings.target, flush=True)\n"
        "if sys.argv[1:]:\n"
        "    subprocess.run([sys.executable, __file__], check=True)\n"
    )
    command = [sys.executable, "-m", "tt_opt", "--target", "70", script, "-m", "--target"]
    assert "TT_OPT_SETTINGS" not in os.environ
    printed = subprocess.check_output(command, text=True)
    assert printed.splitlines() == ["['-m', '--target'] sm_70", "[] sm_70"]
