"""A Triton driver whose GPU is `tt-run`: `sim` runs a kernel's PTX, and `ref` its IR.

It launches what Triton cached, whichever compiler made that. Tensors are in the host's memory.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from triton.backends.compiler import GPUTarget
from triton.runtime import driver
from triton.runtime.cache import get_cache_manager

from . import _children
from ._compiler import CompileError, describe_target
from ._launch import KernelFaultError, Launch, keeps_descriptors, link_flags
from ._processes import scratch_folder, waiting_for
from ._settings import Settings
from ._targets import SIMULATED_MULTIPROCESSORS, capability_of
from ._tools import program
from ._versions import is_set, triton_version

WARP_SIZE = 32
MAX_THREADS = 1024
# Programs size their grids by these.
PROPERTIES = {
    "multiprocessor_count": SIMULATED_MULTIPROCESSORS,
    "max_num_regs": 65536,
    "warpSize": WARP_SIZE,
    "sm_clock_rate": 1_000_000,
    "mem_clock_rate": 1_000_000,
    "mem_bus_width": 512,
}
REGISTERS = 32  # Only ptxas would know.


def _as_in_ptx(kind: str, value: Any) -> Any:
    """PTX takes a 16-bit float as its bits."""
    import numpy as np

    if kind == "fp16":
        return int(np.float16(value).view("u2"))
    return int(np.float32(value).view("u4") >> 16) if kind == "bf16" else value


def run_kernel_file(*arguments: Any) -> None:
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen(
        ["tt-run", *arguments], executable=program(), encoding="utf-8", errors="replace", **pipes
    )
    with process, waiting_for(process):
        printed, errors = process.communicate()
    sys.stdout.write(printed)
    if process.returncode:
        raise KernelFaultError(errors.rstrip() or f"tt-run ended with status {process.returncode}")


class _Launcher:
    def __init__(self, device: str, source: Any, metadata: Any) -> None:
        if is_set("TRITON_STORE_BINARY_ONLY"):
            raise CompileError(f"{device} cannot run a cubin; unset TRITON_STORE_BINARY_ONLY")
        self._device, self._source, self._name = device, source, metadata.name
        files = {
            path.suffix: path for path in Path(get_cache_manager(metadata.hash).cache_dir).iterdir()
        }
        # Gluon has no TTIR.
        self._code = files[".ptx"] if device == "sim" else files.get(".ttir") or files[".ttgir"]
        self._flags = link_flags(metadata) if device == "ref" else []
        if device == "sim" and ".ttir" in files and hasattr(metadata, "tt_opt_target"):
            self._flags = ["--strict-fences"]  # All of them were ours to place.
        if device == "sim":
            self._keeps_descriptors = bool(getattr(metadata, "tensordesc_meta", None))
        else:
            self._keeps_descriptors = keeps_descriptors(self._code.read_text(encoding="utf-8"))

    def __call__(self, *arguments: Any) -> None:
        """Takes the grid, six handles and hooks, and the kernel's arguments."""
        grid, (described, enter, leave), values = arguments[:3], arguments[6:9], arguments[9:]
        if enter:
            enter(described)
        if 0 not in grid:
            _children.note_launch(self._name)
            convert = _as_in_ptx if self._device == "sim" else lambda kind, value: value
            self._run(grid, Launch(self._source, values, self._keeps_descriptors, convert))
        if leave:
            leave(described)

    def _run(self, grid: tuple[int, ...], launch: Launch) -> None:
        with scratch_folder() as folder:
            description = launch.save(folder, grid)
            options = ["--launch", description, "--device", self._device, "--out", folder / "out"]
            run_kernel_file(self._code, *options, *self._flags)
            launch.load_results(folder, folder / "out")


class Driver:
    def __init__(self, device: str, target: str) -> None:
        self._device, self._capability = device, capability_of(target)
        properties = {**PROPERTIES, "max_shared_mem": describe_target(target)["shared_bytes"]}
        # The module is null, as the real driver may be back by the time that it is unloaded.
        handles = (0, 1, REGISTERS, 0) + (MAX_THREADS,) * (triton_version() >= (3, 4))
        self.utils = SimpleNamespace(
            load_binary=lambda *_: handles,
            unload_module=lambda _: None,
            get_device_properties=lambda _: properties,
            set_printf_fifo_size=lambda _: None,
        )

    def launcher_cls(self, source: Any, metadata: Any) -> _Launcher:
        return _Launcher(self._device, source, metadata)

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: int) -> None:
        pass

    def get_current_stream(self, device: int | None = None) -> int:
        return 0

    def get_current_target(self) -> Any:
        return GPUTarget("cuda", self._capability, WARP_SIZE)

    def get_device_capability(self, device: int | None = None) -> tuple[int, int]:
        return divmod(self._capability, 10)

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cuda", 0)

    # For triton.testing.do_bench, which then times the simulation.

    def get_benchmarker(self) -> Any:
        from triton.testing import do_bench

        return do_bench

    def get_device_interface(self) -> Any:
        import torch

        return torch.cuda

    def get_empty_cache_for_benchmark(self) -> None:
        return None

    def clear_cache(self, cache: None) -> None:
        pass


_replaced: list[Any] = []


def select(settings: Settings | None) -> None:
    """Makes the settings' device Triton's, or puts back the driver that was there."""
    # Up to Triton 3.4 the active driver is a lazy proxy; later, reading it makes one.
    slot = "active" if "active" in vars(driver) else "_active"
    if _replaced:
        driver.set_active(_replaced.pop())
    if settings and settings.device:
        _replaced.append(vars(driver)[slot])
        driver.set_active(Driver(settings.device, describe_target(settings.target)["target"]))
    if limit := getattr(sys.modules["triton.compiler.compiler"], "max_shared_mem", None):
        limit.cache_clear()
