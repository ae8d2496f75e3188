"""Triton's language, through the JIT and the package, against NumPy.

    pytest test/language [--gpu NN|cuda] [--target sm_NN] [--triton] [--every N]

Needs Triton, NumPy and ml_dtypes; on a real GPU, PyTorch too.
"""

import os
import sys
import zlib
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[1] / "python"))

import launching  # noqa: E402

import tt_opt  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--gpu", default="90", help="a capability to simulate, or cuda")
    parser.addoption("--target", help="take an older GPU's code path")
    parser.addoption("--triton", action="store_true", help="try the tests on Triton's compiler")
    parser.addoption("--every", type=int, default=1, help="run one in N of each test's cases")


def pytest_collection_modifyitems(config, items):
    def is_chosen(item):
        return zlib.crc32(item.name.encode()) % config.getoption("every") == 0

    firsts = {item.function: item for item in reversed(items)}
    items[:] = [item for item in items if firsts[item.function] is item or is_chosen(item)]


def pytest_configure(config):
    launching.use(config.getoption("gpu"))
    if not config.getoption("triton"):
        tt_opt.enable(config.getoption("target"))


@pytest.fixture
def capability(request):
    """Of the code that is made."""
    target = request.config.getoption("target")
    return int(target.strip("sm_a")) if target else launching.present_capability()


@pytest.fixture(autouse=True)
def same_numbers():
    launching.rng.bit_generator.state = launching.FIRST_STATE


@pytest.fixture(autouse=True)
def usable_context(request):
    """A fault spoils every later launch of its process. Under `-n`, pytest starts another."""
    yield
    if request.config.getoption("gpu") == "cuda":
        import torch

        try:
            torch.cuda.synchronize()
        except RuntimeError:
            os._exit(1)
