"""What Triton's loader prefers for a kernel with much shared memory is withdrawn."""

from types import SimpleNamespace

import pytest
import triton
from kernels import matmul, run_matmul

from tt_opt import _l1_cache


@pytest.mark.parametrize("side, preferences", [(32, []), (128, [_l1_cache.PREFER_NONE])])
def test_only_above_48_kb_and_only_once(side, preferences, monkeypatch):
    made = []
    driver = SimpleNamespace(cuFuncSetCacheConfig=lambda _, preference: made.append(preference))
    monkeypatch.setattr(_l1_cache, "_loads_onto_gpu", lambda: True)
    monkeypatch.setattr(_l1_cache.ctypes, "CDLL", lambda _: driver)
    settings = {"dtype": "f2", "result": "f4", "shape": (side, side, 256), "BK": 64}
    kernel = run_matmul(triton.jit(matmul.fn), **settings, num_stages=4)
    kernel._init_handles()
    assert (kernel.metadata.shared > 48 * 1024) == bool(preferences)
    assert made == preferences
