"""python -m tt_opt doctor: shows what will be used, tries it, and says what to install."""

from __future__ import annotations

import argparse
import ctypes
import inspect
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import _switch
from ._compiler import describe_target
from ._l1_cache import DRIVER_LIBRARY
from ._settings import Settings
from ._targets import capability_of, check_target, own_target
from ._tools import program
from ._versions import NEWEST, UnsupportedTritonError, triton_version

IS_WINDOWS = sys.platform == "win32"
TRITON_PACKAGE = "triton-windows" if IS_WINDOWS else "triton"
CAPABILITY_ATTRIBUTES = (75, 76)
OLDEST_GPU_OF_CUDA_13 = 75


class MissingError(Exception):
    """Something is missing or unfit, and `remedy` says what to do about it."""

    def __init__(self, subject: str, finding: object, remedy: str) -> None:
        super().__init__(finding)
        self.subject, self.remedy = subject, remedy


@dataclass(frozen=True)
class Gpu:
    name: str
    capability: int
    cuda: tuple[int, int]  # The newest that its driver supports.


def _show(subject: str, finding: object) -> None:
    print(f"{subject:10}{finding}".replace("\n", "\n" + " " * 10), flush=True)


def _ask_driver() -> Gpu:
    """The first GPU that CUDA shows. Raises OSError if there is none."""
    driver = ctypes.CDLL(DRIVER_LIBRARY)

    def number(function: Any, *arguments: int) -> int:
        answer = ctypes.c_int()
        function(ctypes.byref(answer), *arguments)
        return answer.value

    if status := driver.cuInit(0):
        text = ctypes.c_char_p()
        driver.cuGetErrorName(status, ctypes.byref(text))
        raise OSError(f"the driver reports {(text.value or b'an unknown error').decode()}")
    device = number(driver.cuDeviceGet, 0)
    name = ctypes.create_string_buffer(256)
    driver.cuDeviceGetName(name, len(name), device)
    major, minor = (number(driver.cuDeviceGetAttribute, x, device) for x in CAPABILITY_ATTRIBUTES)
    cuda = number(driver.cuDriverGetVersion)
    return Gpu(name.value.decode(), 10 * major + minor, (cuda // 1000, cuda % 1000 // 10))


def _check_gpu() -> Gpu | None:
    try:
        gpu = _ask_driver()
    except OSError as error:
        _show("GPU", f"none ({error})")
        _show("Driver", "install NVIDIA's to use a GPU; --device sim runs kernels without one")
        return None
    _show("GPU", f"{gpu.name}, capability {gpu.capability / 10}")
    _show("Driver", "for CUDA up to {}.{}".format(*gpu.cuda))
    return gpu


def _check_compiler() -> None:
    try:
        _show("tt-opt", program())
        describe_target(None)
    except (OSError, RuntimeError) as error:
        raise MissingError("tt-opt", error, "install the wheel for this system again") from error


def _check_triton() -> None:
    try:
        triton_version()
    except UnsupportedTritonError as error:
        remedy = f'pip install "{TRITON_PACKAGE}<{NEWEST[0]}.{NEWEST[1] + 1}"'
        raise MissingError("Triton", error, f"{remedy}, or the one that PyTorch pins") from error
    _show("Triton", sys.modules["triton"].__version__)


def _check_target(asked: str | None, gpu: Gpu | None) -> str:
    try:
        target: str = describe_target(asked or (own_target(gpu.capability) if gpu else None))[
            "target"
        ]
        if gpu:
            check_target(target, gpu.capability)
    except (ValueError, RuntimeError) as error:
        remedy = "name another with --target" if asked else "tt-opt has no code for this GPU"
        raise MissingError("Target", error, remedy) from error
    _show("Target", target)
    return target


def _tritons_ptxas(capability: int) -> str:
    from triton.backends.nvidia import compiler

    if not hasattr(compiler, "get_ptxas"):  # Triton 3.1 and 3.2.
        return str(compiler._path_to_binary("ptxas")[0])
    takes_capability = bool(inspect.signature(compiler.get_ptxas).parameters)
    tool = compiler.get_ptxas(capability) if takes_capability else compiler.get_ptxas()
    return str(tool.path if hasattr(tool, "path") else tool[0])


def _check_ptxas(capability: int, gpu: Gpu | None) -> None:
    cuda_12 = (
        "pip install nvidia-cuda-nvcc-cu12, and set TRITON_PTXAS_PATH to the "
        "nvidia/cuda_nvcc/bin/ptxas that it puts in site-packages"
    )
    try:
        path = _tritons_ptxas(capability)
        printed = subprocess.check_output([path, "--version"], text=True, errors="replace")
    except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
        raise MissingError("ptxas", error, cuda_12) from error
    major, minor = map(int, re.findall(r"release (\d+)\.(\d+)", printed)[0])
    found = f"{path}, from CUDA {major}.{minor}"
    if major >= 13 and capability < OLDEST_GPU_OF_CUDA_13:
        raise MissingError("ptxas", f"{found}, which dropped Pascal and Volta", cuda_12)
    if gpu and major > gpu.cuda[0]:
        remedy = f"install a driver for CUDA {major}" + (f", or {cuda_12}" if major > 12 else "")
        raise MissingError("ptxas", f"{found}, whose code this driver cannot load", remedy)
    _show("ptxas", found)


def _has_code_for(built: list[str], capability: int) -> bool:
    """Machine code serves its own generation, from its capability on; PTX serves any later one."""
    return any(
        capability_of(arch) <= capability
        and (arch.startswith("compute") or capability_of(arch) // 10 == capability // 10)
        for arch in built
    )


def _check_torch(gpu: Gpu) -> None:
    wanted = "CUDA 12.6" if gpu.capability < OLDEST_GPU_OF_CUDA_13 else f"CUDA {gpu.cuda[0]}"
    remedy = f"install a PyTorch that is built for {wanted}"
    try:
        import torch
    except (ImportError, OSError) as error:
        raise MissingError("PyTorch", error, remedy) from error
    if not torch.cuda.is_available():
        raise MissingError("PyTorch", f"{torch.__version__}, which cannot use the GPU", remedy)
    if not _has_code_for(torch.cuda.get_arch_list(), gpu.capability):
        raise MissingError("PyTorch", f"{torch.__version__}, with no code for this GPU", remedy)
    _show("PyTorch", torch.__version__)


def _check_compiling(capability: int) -> None:
    from . import _small_dot

    try:
        cubin = _small_dot.compile_for(capability)
    except Exception as error:
        raise MissingError("Compile", error, "report this, with the lines above") from error
    _show("Compile", f"a small dot became {len(cubin)} bytes of machine code")


def _check_running() -> None:
    from . import _small_dot

    try:
        is_right = _small_dot.run()
    except Exception as error:
        remedy = "Triton builds its launcher, so it needs a C compiler and Python's headers"
        raise MissingError("Run", error, remedy) from error
    if not is_right:
        raise MissingError(
            "Run", "the dot gave a wrong answer", "report this, with the lines above"
        )
    _show("Run", "the dot gave the right answer on the GPU")


def _passes(check: Callable[..., None], *arguments: Any) -> bool:
    try:
        check(*arguments)
    except MissingError as error:
        _show(error.subject, f"PROBLEM: {error}\nTo fix it: {error.remedy}")
        return False
    return True


def _check_kernel(asked: str | None, gpu: Gpu | None) -> None:
    target = _check_target(asked, gpu)
    capability = gpu.capability if gpu else capability_of(target)
    _check_ptxas(capability, gpu)
    _switch.switch_to(Settings.checked(asked, fallback=False))
    _check_compiling(capability)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="python -m tt_opt doctor", description="Checks that tt-opt can work here."
    )
    parser.add_argument("--target", metavar="sm_NN", help="check this GPU's code path")
    asked = parser.parse_args(arguments).target
    gpu = _check_gpu()
    # An empty cache, so that what is tried is really done. Windows cannot delete a loaded launcher.
    os.environ["TRITON_CACHE_DIR"] = cache = tempfile.mkdtemp(prefix="tt_opt-")
    try:
        found = [_passes(_check_compiler), _passes(_check_triton)]
        has_torch = gpu is None or _passes(_check_torch, gpu)
        works = all(found) and _passes(_check_kernel, asked, gpu) and has_torch
        works = works and (gpu is None or _passes(_check_running))
    finally:
        shutil.rmtree(cache, ignore_errors=True)
    if works and not gpu:
        _show("Run", "not tried, without a GPU")
    return 0 if works else 1
