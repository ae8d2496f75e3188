"""Kernels that Triton compiles while tt_opt is enabled."""

import numpy as np
import pytest
import triton
import triton.language as tl
from kernels import autotuned, copy, is_ours, matmul, run_matmul, run_scale, scale
from simulated_gpu import Tensor

import tt_opt
from tt_opt._versions import triton_version

# An option that makes a kernel fall back, in these tests.
REFUSED = {"maxnreg": 64}


@pytest.fixture(params=["leave", "fallback"])
def handed_over(request, monkeypatch):
    monkeypatch.setattr("tt_opt._backend.REFUSED_OPTIONS", list(REFUSED))
    tt_opt.enable(**{"leave": {"leave": "*"}, "fallback": {"fallback": True}}[request.param])


def test_kernels_are_chosen_by_name():
    tt_opt.disable()
    theirs = run_matmul(BK=32)
    tt_opt.enable(leave=["mat*", "copy"])
    left = run_matmul(BK=32)
    assert not is_ours(left) and left.asm["ptx"] == theirs.asm["ptx"] and is_ours(run_scale())
    assert not is_ours(copy[(1,)](*(Tensor(np.ones(4, "f4")) for _ in range(2))))
    tt_opt.enable(leave="mat")
    assert is_ours(run_matmul(BK=32))
    with pytest.raises(TypeError, match="names of kernels"):
        tt_opt.enable(leave=[matmul])


@pytest.mark.filterwarnings("ignore:tt_opt hands")
@pytest.mark.skipif(triton_version() < (3, 2), reason="its front end has the limit built in")
@pytest.mark.parametrize("is_tuned", [False, True])
def test_dot_that_triton_would_get_wrong(is_tuned, handed_over, timer):
    configs = [triton.Config({}, num_stages=stages, **REFUSED) for stages in (1, 2)]
    kernel, options = (autotuned(matmul, configs), {}) if is_tuned else (matmul, REFUSED)
    with pytest.raises(tt_opt.CompileError, match=r"M, N and K are \(32, 32, 4\)"):
        run_matmul(kernel, "f2", "f4", BK=4, **options)


@pytest.mark.filterwarnings("ignore:tt_opt hands")
def test_type_that_triton_would_abort_on(handed_over):
    @triton.jit
    def rounds(x):
        at = x + tl.arange(0, 4)
        tl.store(at, tl.load(at).to(tl.float8e4nv).to(tl.float32))

    with pytest.raises(tt_opt.CompileError, match="float8e4nv for this GPU"):
        rounds[(1,)](Tensor(np.ones(4, "f4")), **REFUSED)


@pytest.mark.skipif(triton_version() < (3, 4), reason="it has no such option")
def test_override_that_was_saved_from_triton(tmp_path):
    x, y, saved = Tensor(np.ones(64, "f4")), Tensor(np.ones(64, "f4")), tmp_path / "saved.ptx"
    arguments = x, y, 3.0, 64, 1, None, 64
    assert scale[(1,)](*arguments).metadata.num_warps < 4
    tt_opt.disable()
    saved.write_text(scale[(1,)](*arguments).asm["ptx"])
    tt_opt.enable()
    y.array[:] = 1
    kernel = scale[(1,)](*arguments, ir_override=str(saved))
    assert kernel.metadata.num_warps == 4 and not is_ours(kernel) and not y.array.any()
