"""Options and hints, and what they leave in the compiled kernel."""

import re
import subprocess

import numpy as np
import pytest
import triton
import triton.language as tl
from launching import assert_same, check, each, kernel_of, random, run, since, small


def copy(load="", store="", **options):
    x, y = random("float32", 1024), np.zeros(1024, "f4")
    body = f"i = tl.arange(0, 1024)\ntl.store(y + i, tl.load(x + i, {load}), {store})"
    kernel = run(kernel_of(["x", "y"], body), x, y, **options)
    assert_same(y, x)
    return kernel


@each(cache=[".ca", ".cg"], eviction=["", "evict_first", "evict_last"])
def test_hints_on_a_load(cache, eviction):
    ptx = copy(load=f"cache_modifier={cache!r}, eviction_policy={eviction!r}").asm["ptx"]
    assert f"ld.global{cache}" in ptx


@each(cache=[".wb", ".cg", ".cs", ".wt"])
def test_cache_of_a_store(cache):
    assert f"st.global{cache}.v4.b32" in copy(store=f"cache_modifier={cache!r}").asm["ptx"]


@each(order=["relaxed", "acquire", "release", "acq_rel"])
def test_order_of_an_atomic(order, capability):
    body = f"tl.atomic_max(x, 5, sem={order!r})\ntl.atomic_cas(x + 1, 0, 6, sem={order!r})"
    x = np.zeros(2, "i4")
    ptx = run(kernel_of(["x"], body), x).asm["ptx"]
    assert_same(x, [5, 6])
    order = f".{order}" if capability >= 70 else ""
    assert f"atom.global.gpu{order}.max" in ptx and f"atom.global{order}.gpu.cas" in ptx


@each(hinted=[False, True])
def test_hints_widen_a_load(hinted):
    hint = "i = tl.max_contiguous(tl.multiple_of(i, 1024), 1024)\n" * hinted
    body = f"i = tl.arange(0, 1024) + tl.load(start)\n{hint}tl.store(x + i, -tl.load(x + i))"
    kernel = run(kernel_of(["x", "start"], body), np.zeros(1024, "f4"), np.zeros(1, "i4"))
    assert ("ld.global.v4.b32" in kernel.asm["ptx"]) == hinted


@since(3, 2)
def test_assumption_reaches_llvm():
    x = np.zeros(1, "i4")
    kernel = run(kernel_of(["x", "n"], "tl.assume(n > 8)\ntl.store(x, n // 4)"), x, 39)
    assert x[0] == 9 and "llvm.assume" in kernel.asm["llir"]


@since(3, 5)
@each(loop=["for _ in tl.range(n, disable_licm={})", "while tl.condition(i < n, disable_licm={})"])
def test_loop_that_forbids_hoisting(loop):
    for forbids in (False, True):
        x = np.zeros(3, "i4")
        body = f"i = 0\n{loop.format(forbids)}:\n    tl.store(x + i, n * n)\n    i += 1"
        kernel = run(kernel_of(["x", "n"], body), x, 3)
        assert_same(x, 9)
        assert ("llvm.licm.disable" in kernel.asm["llir"]) == forbids


@each(fuses=[False, True])
def test_fusion(fuses):
    x = np.full(128, 1 + 2**-12, "f4")
    want = np.full(128, 2**-11 + fuses * 2**-24, "f4")
    kernel = check({"x * x - 1": want}, {"x": x}, enable_fp_fusion=fuses)
    assert ("fma.rn.f32" in kernel.asm["ptx"]) == fuses


@since(3, 6)
@each(flushes=[False, True])
def test_subnormal_powers(flushes):
    x, want = np.full(4, -130, "f4"), np.full(4, 0 if flushes else 2.0**-130, "f4")
    check({"tl.exp2(x)": want}, {"x": x}, enable_reflect_ftz=flushes)


@since(3, 6)
@each(flushes=[False, True])
def test_subnormal_weights_of_a_dot(flushes):
    x, tiny = np.full((16, 16), -129, "f4"), np.full((16, 16), 2.0**-130, "f4")
    weighted = "tl.dot(libdevice.exp2(x - 1), x * 0 + 1, input_precision='ieee')"
    expected = {weighted: tiny * (0 if flushes else 16), "libdevice.exp2(x - 1 + x * 0)": tiny}
    check(expected, {"x": x}, enable_reflect_ftz=flushes)


@each(limit=[42, 256])
def test_limit_on_registers(limit):
    assert re.search(rf"\.entry [^{{]*\.maxnreg {min(limit, 255)}", copy(maxnreg=limit).asm["ptx"])


def test_too_many_threads():
    with pytest.raises(triton.runtime.errors.OutOfResources, match="threads"):
        copy(num_warps=64)


@since(3, 3)
def test_older_architecture(request):
    if request.config.getoption("target"):
        pytest.skip("the target is fixed")
    assert '"cuda:60"' in copy(arch="sm60").asm["ttgir"]


@triton.jit(noinline=True)
def negate(x):
    tl.store(x, -tl.load(x))


@triton.jit
def double(x):
    return x + x


@since(3, 4)
def test_source_lines_reach_the_cubin(tmp_path):
    @triton.jit
    def kernel(x, y):
        value = double(tl.load(x + tl.arange(0, 128)))
        tl.store(x + tl.arange(0, 128), value)
        negate(y)

    (tmp_path / "cubin").write_bytes(
        run(kernel, np.zeros(128, "f4"), np.zeros(1, "f4")).asm["cubin"]
    )
    listing = subprocess.check_output([triton.knobs.nvidia.nvdisasm.path, "-g", tmp_path / "cubin"])
    lines = set(map(int, re.findall(rb'test_options.py", line (\d+)', listing)))
    for function, count in ((kernel, 3), (negate, 1), (double, 1)):
        first = function.fn.__code__.co_firstlineno + 2
        assert set(range(first, first + count)) <= lines


@since(3, 3)
@each(stage=["ttir", "ttgir"])
def test_compiling_a_stage_from_its_file(stage, tmp_path):
    x = small("float16", 64, 64)
    want = x.astype("f4") @ x
    file = tmp_path / f"kernel.{stage}"
    file.write_text(check({"tl.dot(x, x)": want}, {"x": x}).asm[stage])
    y = np.zeros((64, 64), "f4")
    run(triton.compile(str(file)), x, y, grid=(1, 1, 1))
    assert_same(y, want)


def test_print(capfd):
    body = "i = tl.arange(0, 2)\ntl.device_print('x', tl.load(x + i))\nprint('i', i - 1)"
    run(kernel_of(["x"], body), np.array([0.5, 3], "f2"))
    assert set(capfd.readouterr().out.splitlines()) == {
        f"pid (0, 0, 0) idx {rest}"
        for rest in ("(0) x: 0.500000", "(1) x: 3.000000", "(0) i: -1", "(1) i: 0")
    }


def test_failed_assertion(request):
    if request.config.getoption("gpu") == "cuda":
        pytest.skip("it would end the context")
    kernel = kernel_of(["x"], "tl.device_assert(tl.load(x + tl.arange(0, 4)) < 3, 'too large')")
    kernel.debug = True
    with pytest.raises(RuntimeError, match="too large"):
        run(kernel, np.arange(4, dtype="i4"))
