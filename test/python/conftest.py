import collections

import numpy as np
import pytest
import simulated_gpu
from simulated_gpu import Tensor

import tt_opt
from tt_opt import _ptxas


@pytest.fixture(autouse=True)
def enabled(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    simulated_gpu.use(80)
    tt_opt.enable()
    yield
    tt_opt.disable()


class Timer:
    """Gives as a launch's time what the kernel stored."""

    def __init__(self):
        self.out = Tensor(np.zeros(1, "f4"))
        self.milliseconds = collections.Counter()

    def __call__(self, launch, quantiles, rep=100, **_):
        launch()
        self.milliseconds[float(self.out.array[0])] += rep
        return [float(self.out.array[0])] * len(quantiles)


@pytest.fixture
def timer(monkeypatch):
    timer = Timer()
    monkeypatch.setattr(simulated_gpu.Driver, "get_benchmarker", lambda _: timer)
    monkeypatch.setattr("triton.runtime.autotuner.do_bench", timer, raising=False)
    monkeypatch.setenv("TT_OPT_JOBS", "2")
    _ptxas._assembly.cache_clear()
    return timer
