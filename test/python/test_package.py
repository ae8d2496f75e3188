"""The package behind whichever Triton is installed, with the simulator as the GPU."""

import importlib.util
import json
import os
import pickle
import runpy
from unittest import mock

import numpy as np
import pytest
import simulated_gpu
import triton
import triton.language as tl
from kernels import (
    bad_assembly,
    copy,
    is_ours,
    matmul,
    parameters,
    rng,
    run_matmul,
    run_scale,
    scale,
    write_script,
)
from simulated_gpu import Tensor

import tt_opt
from tt_opt import _inductor, _targets, _workers
from tt_opt._compiler import describe_target
from tt_opt._device import run_kernel_file
from tt_opt._lazy_stages import NOTE
from tt_opt._targets import TURING_WITHOUT_TENSOR_CORES as NO_TENSOR_CORES
from tt_opt._versions import triton_version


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
    ("options", "uses_tma"), [({}, True), ({"ptx_version": 84}, False), ({"num_ctas": 2}, True)]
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


@tl.core.extern
def triple(x, _semantic=None, _builder=None):
    forms = {(tl.float32,): ("triple", tl.float32)}
    named = {"_semantic": _semantic} if _semantic else {"_builder": _builder}
    return tl.core.extern_elementwise("", "", [x], forms, is_pure=True, **named)


triple.__module__ = tl.__name__  # Triton 3.1 lets a kernel call no other.


@pytest.mark.parametrize("device", ["sim", "ref"])
def test_extern_libs(device, tmp_path):
    @triton.jit
    def apply(x):
        tl.store(x + tl.arange(0, 4), triple(tl.load(x + tl.arange(0, 4))))

    tt_opt.enable(device=device)
    library = tmp_path / "mine.ll"
    library.write_text("define float @triple(float %x) { %y = fmul float %x, 3.0 ret float %y }")
    x = Tensor(np.arange(4, dtype="f4"))
    apply[(1,)](x, extern_libs={"mine": str(library)})
    np.testing.assert_array_equal(x.array, [0, 3, 6, 9])


def test_stages_are_written_only_for_a_reader(tmp_path, monkeypatch):
    def written():
        return [
            path.read_text() for path in tmp_path.glob("cache/*/scale.*") if path.suffix in texts
        ]

    texts = (".ttgir", ".llir")
    lazy = pickle.loads(pickle.dumps(run_scale().asm))
    assert [text.startswith(NOTE) for text in written()] == [True, True]
    assert "#ttg.blocked" in lazy["ttgir"] and "ptx_kernel" in dict(lazy)["llir"]
    monkeypatch.setenv("TRITON_KERNEL_DUMP", "1")
    monkeypatch.setenv("TRITON_DUMP_DIR", str(tmp_path / "dump"))
    monkeypatch.setenv("HOME", str(tmp_path))
    tt_opt.disable()
    tt_opt.enable()
    assert run_scale().asm == lazy and {lazy["ttgir"], lazy["llir"]} < set(written())


@pytest.mark.parametrize("stage", ["ttir", "ttgir"])
def test_stages_of_an_ir_file_are_made_on_demand(stage, tmp_path):
    if stage == "ttgir" and triton_version() < (3, 3):
        pytest.skip("its reader of TTGIR files knows the dialect only as triton_gpu")
    source = tmp_path / f"stored.{stage}"
    source.write_text(run_scale().asm[stage])
    assert "ptx_kernel" in triton.compile(str(source)).asm["llir"]
    written = [path.read_text() for path in tmp_path.glob("cache/*/*.llir")]
    assert [text.startswith(NOTE) for text in written] == [True] * 2


def test_error_has_the_source_line():
    line = bad_assembly.fn.__code__.co_firstlineno + 2
    with pytest.raises(tt_opt.CompileError, match=rf"kernels.py:{line}:.*constraints '=r,q'"):
        bad_assembly[(1,)](Tensor(np.zeros(1, "i4")))


@pytest.mark.skipif(os.name != "posix", reason="its compiler is a shell script")
def test_crash_is_an_exception_or_a_fallback(tmp_path):
    crashes = tmp_path / "crashes"
    crashes.write_text("#!/bin/sh\nkill -SEGV $$\n")
    crashes.chmod(0o755)
    _workers.dismiss()
    with mock.patch("tt_opt._workers.program", lambda: crashes):
        tt_opt.enable(fallback=True)
        with pytest.warns(UserWarning, match="hands this kernel to Triton"):
            assert not is_ours(run_scale())
        assert not list(tmp_path.glob("tt_opt-*"))
        tt_opt.enable()
        with pytest.raises(tt_opt.CompileError, match="signal 11"):
            run_scale()
        assert list(tmp_path.glob("tt_opt-*/input.ttir"))
    assert is_ours(run_scale())


def test_one_process_compiles_many_kernels_and_may_be_killed():
    run_scale()
    (worker,) = _workers._idle_workers(os.getpid())
    run_matmul(BK=32)
    assert _workers._idle_workers(os.getpid()) == [worker]
    worker.process.kill()
    worker.process.wait()
    run_matmul(BK=64)


def test_tile_that_only_a_cluster_holds():
    simulated_gpu.use(90)
    tensors = [Tensor(np.zeros(1, dtype)) for dtype in ("f2", "f2", "f4")]
    tile = {"K": 256, "M": 256, "N": 256, "BK": 256, "grid": (1,), "num_warps": 8}
    with pytest.raises(triton.runtime.errors.OutOfResources, match="Required: 262144"):
        matmul.warmup(*tensors, **tile)
    assert is_ours(matmul.warmup(*tensors, **tile, num_ctas=4))


@pytest.mark.skipif(triton_version() < (3, 4), reason="it has no descriptor parameters")
@pytest.mark.parametrize("gpu", [80, 90])
def test_unrolled_loop_that_never_runs(gpu):
    from triton.tools.tensor_descriptor import TensorDescriptor

    @triton.jit
    def count(source, y, start, end):
        total = tl.zeros((16,), tl.float32)
        for _ in tl.range(start, end, loop_unroll_factor=4):
            total += source.load([0])
        tl.store(y + tl.arange(0, 16), total)

    simulated_gpu.use(gpu)
    x, y = Tensor(np.ones(16, "f4")), Tensor(np.ones(16, "f4"))
    for start, end in [(7, 2), (5, 3), (2, 9)]:
        count[(1,)](TensorDescriptor(x, [16], [1], [16]), y, start, end)
        np.testing.assert_array_equal(y.array, max(end - start, 0))


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_sum_of_products_stays_exact(axis):
    @triton.jit
    def sums(a, b, c, AXIS: tl.constexpr):
        at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
        tl.store(c + at, tl.sum(tl.load(a + at)[:, :, None] * tl.load(b + at)[None, :, :], AXIS))

    a, b, c = (Tensor(rng.random((16, 16), "f4")) for _ in range(3))
    sums[(1,)](a, b, c, axis)
    np.testing.assert_allclose(c.array, (a.array[:, :, None] * b.array).sum(axis), rtol=2e-6)


def test_kernel_that_only_moved_is_not_compiled_again(tmp_path, monkeypatch):
    def launch(text):
        kernel = runpy.run_path(str(write_script(tmp_path, text)))["kernel"]
        return kernel[(1,)](Tensor(np.ones(4, "f4"))).asm

    text = """import triton, triton.language as tl
{}@triton.jit
def kernel(x):
    {}y = tl.sum(tl.load(x + tl.arange(0, 4)))
    tl.store(x, {}y * {})
"""
    launch(text.format("", "", "", 2))
    edited = text.format("\n" * 100, "# Sums.\n    ", "   ", 2)
    with mock.patch("tt_opt._line_edits.compile_ir", side_effect=AssertionError("compiled")):
        moved = launch(edited)
        with pytest.raises(AssertionError, match="compiled"):
            launch(text.format("", "", "", 3))
    monkeypatch.setenv("TRITON_ALWAYS_COMPILE", "1")
    assert launch(edited) == moved


@pytest.mark.parametrize(
    ("capability", "cards", "target"),
    [
        (75, ["NVIDIA GeForce GTX 1660 Ti, 7.5", "NVIDIA T600, 7.5"], NO_TENSOR_CORES),
        (75, ["NVIDIA GeForce MX450, 7.5", "NVIDIA A100, 8.0"], NO_TENSOR_CORES),
        (75, ["Tesla T4, 7.5"], "sm_75"),
        (75, ["NVIDIA GeForce RTX 2080, 7.5"], "sm_75"),
        (89, [], "sm_89"),
        *((number, [], f"sm_{number}a") for number in (90, 100, 103, 120)),
    ],
)
def test_target_for_a_card(capability, cards, target, monkeypatch):
    monkeypatch.setattr(_targets, "_card_names", lambda: cards)
    assert describe_target(_targets.own_target(capability))["target"] == target


@pytest.mark.skipif(triton_version() < (3, 4), reason="it has no descriptor parameters")
@pytest.mark.parametrize("target", [None, "sm_80"])
def test_cpp_wrapper_gets_tensor_maps_or_an_error(target):
    from triton.tools.tensor_descriptor import TensorDescriptor

    @triton.jit
    def first(source, y):
        tl.store(y + tl.arange(0, 256), source.load([0, 0]).reshape(256))

    simulated_gpu.use(90)
    x, y = Tensor(np.ones((16, 16), "f4")), Tensor(np.ones(256, "f4"))
    arguments = TensorDescriptor(x, [16, 16], [16, 1], [16, 16]), y
    tt_opt.enable(target)
    ours = first[(1,)](*arguments)
    assert not _inductor.fills_shared_memory(ours)
    if target:
        with pytest.raises(tt_opt.CompileError, match="passes tensor maps to first"):
            _inductor.check_for_cpp_wrapper(ours)
        return
    _inductor.check_for_cpp_wrapper(ours)
    tt_opt.disable()
    assert parameters(ours) == parameters(first.warmup(*arguments, grid=(1,)))


@pytest.mark.parametrize("suffix", [".0+git1a2b3c", ".0.dev20260101", "+vendor", "rc1", ".0a0+nv"])
def test_other_builds_of_a_known_triton(suffix, monkeypatch):
    version = triton_version()
    monkeypatch.setattr(triton, "__version__", "{}.{}".format(*version) + suffix)
    assert triton_version() == version


def test_captured_floats_that_json_lacks(tmp_path):
    x, y = Tensor(np.full(8, 9, "f4")), Tensor(np.zeros(8, "f4"))
    with tt_opt.capture(tmp_path / "launches") as saved:
        for factor in (-np.inf, np.nan):
            scale[(1,)](x, y, factor, 8, 1, None, BLOCK=8)
    for folder, factor in zip(saved, (-np.inf, np.nan), strict=True):
        run_kernel_file(
            folder / "kernel.ttir", "--launch", folder / "launch.json", "--out", tmp_path
        )
        np.testing.assert_array_equal(np.load(tmp_path / "buffer1.npy"), factor)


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
    run_kernel_file(folder / "kernel.ttir", "--launch", folder / "launch.json", "--out", tmp_path)
    np.testing.assert_allclose(np.load(tmp_path / "buffer0.npy"), both.array, rtol=1e-5)


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="it needs PyTorch")
def test_full_shared_memory_is_kept_from_pytorchs_launcher():
    heuristics = importlib.import_module(_inductor.HEURISTICS)
    kernel = run_scale()
    choose = heuristics.StaticTritonCompileResult.can_statically_launch
    # PyTorch's own function would raise this for a kernel that is not in its cache.
    with heuristics.torch._inductor.config.patch(strict_static_cuda_launcher=True):
        with pytest.raises(heuristics.CannotStaticallyLaunchKernel):
            choose(kernel, {}, {}, None)
        kernel.metadata = kernel.metadata._replace(shared=163 * 1024)
        assert choose(kernel, {}, {}, None) is None
