"""The doctor, told of GPUs, PyTorches and assemblers that are not here."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tt_opt import _doctor, _small_dot
from tt_opt._doctor import Gpu
from tt_opt._tools import program

GTX_1080 = Gpu("GTX 1080", 61, (12, 9))
CUDA_12_TORCH, CUDA_13_TORCH = ["sm_50", "sm_60", "sm_70", "sm_90"], ["sm_75", "compute_120"]


@pytest.fixture
def examine(monkeypatch, capsys):
    def examine(gpu, torch_code=CUDA_12_TORCH, is_right=True):
        cuda = SimpleNamespace(is_available=lambda: True, get_arch_list=lambda: torch_code)
        torch = SimpleNamespace(cuda=cuda, __version__="2.9") if torch_code else None
        with monkeypatch.context() as patch:
            patch.setitem(sys.modules, "torch", torch)
            patch.setattr(_doctor, "_ask_driver", lambda: gpu)
            patch.setattr(_small_dot, "run", lambda: is_right)
            return _doctor.main([]), capsys.readouterr().out

    return examine


def test_without_a_gpu():
    done = subprocess.run(
        [sys.executable, "-m", "tt_opt", "doctor", "--target", "sm_86"],
        env={**os.environ, "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    subjects = [line.split()[0] for line in done.stdout.splitlines()]
    assert subjects == ["GPU", "Driver", "tt-opt", "Triton", "Target", "ptxas", "Compile", "Run"]
    assert done.returncode == 0 and "sm_86" in done.stdout and "not tried" in done.stdout


def test_asks_the_driver(monkeypatch):
    mock = program().parents[1] / "test" / "mock" / "libcuda.so.1"
    if not mock.exists():
        pytest.skip("`make test` builds the mock driver")
    monkeypatch.setattr(_doctor, "DRIVER_LIBRARY", str(mock))
    monkeypatch.setenv("MOCK_GPU", "61")
    assert _doctor._ask_driver() == Gpu("Mock GPU", 61, (12, 9))
    monkeypatch.setenv("MOCK_GPU", "0")
    with pytest.raises(OSError, match="CUDA_ERROR_NO_DEVICE"):
        _doctor._ask_driver()


@pytest.mark.parametrize("is_right", [True, False])
def test_the_answer_decides(examine, is_right):
    status, printed = examine(Gpu("H100", 90, (13, 0)), is_right=is_right)
    assert "sm_90a" in printed and ("wrong answer" not in printed) == is_right == (status == 0)


@pytest.mark.parametrize("torch_code", [None, CUDA_13_TORCH])
def test_pascal_needs_a_pytorch_from_cuda_12(examine, torch_code):
    status, printed = examine(GTX_1080, torch_code)
    assert status == 1 and "install a PyTorch that is built for CUDA 12" in printed


@pytest.mark.parametrize(
    ("gpu", "remedy"),
    [(GTX_1080, "nvidia-cuda-nvcc-cu12"), (Gpu("H100", 90, (12, 4)), "a driver for CUDA 13")],
)
def test_a_ptxas_that_is_too_new(examine, monkeypatch, gpu, remedy):
    monkeypatch.setattr(subprocess, "check_output", lambda *_, **__: "release 13.0, V13.0.88")
    monkeypatch.setattr(_doctor, "_tritons_ptxas", lambda _: "ptxas")
    status, printed = examine(gpu)
    assert status == 1 and remedy in printed and "Compile" not in printed


def test_without_triton(examine, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "triton", None)
        status, printed = examine(GTX_1080)
    assert status == 1 and 'pip install "triton' in printed
