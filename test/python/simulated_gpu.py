"""A Triton driver whose GPU is `tt-run --device sim`, and NumPy-backed tensors for it.

It launches the PTX and the metadata that Triton cached, whichever compiler made them. PyTorch's CPU
tensors work too.
"""

import ctypes
import json
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.cache import get_cache_manager

from tt_opt._capture import Launch
from tt_opt._tools import program
from tt_opt._versions import triton_version

ALIGNMENT = 256


def run_tool(name, *arguments):
    done = subprocess.run([name, *arguments], executable=program(), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    print(done.stdout, end="")


class Storage:
    def __init__(self, size):
        padded = np.zeros(size + ALIGNMENT, np.uint8)
        start = -padded.ctypes.data % ALIGNMENT
        self.bytes = padded[start : start + size]

    def data_ptr(self):
        return self.bytes.ctypes.data

    def nbytes(self):
        return self.bytes.size

    def cpu(self):
        return self


class DataType(str):
    """As much of torch.dtype as Triton reads."""

    def __new__(cls, array, name=None):
        self = super().__new__(cls, name or f"torch.{array.dtype}")
        self.itemsize, self.is_floating_point = array.itemsize, "float" in self
        return self


class Tensor:
    """As much of torch.Tensor as Triton and tt_opt use."""

    def __init__(self, array, dtype=None, storage=None):
        self.storage = storage or Storage(array.nbytes)
        self.array = array if storage else self.storage.bytes.view(array.dtype).reshape(array.shape)
        self.array[...] = array
        self.dtype = DataType(array, dtype)

    def __getitem__(self, index):
        return Tensor(self.array[index], self.dtype, self.storage)

    def data_ptr(self):
        return self.array.ctypes.data

    def element_size(self):
        return self.array.itemsize

    def untyped_storage(self):
        return self.storage


def as_in_ptx(kind, value):
    """PTX takes a 16-bit float as its bits."""
    if kind == "fp16":
        return int(np.float16(value).view("u2"))
    return int(np.float32(value).view("u4") >> 16) if kind == "bf16" else value


class Launcher:
    def __init__(self, source, metadata):
        self.source, self.metadata = source, metadata

    def __call__(self, x, y, z, stream, function, packed, described, enter, leave, *arguments):
        if x * y * z == 0:
            return
        arguments = tuple(map(as_in_ptx, self.source.signature.values(), arguments))
        launch = Launch(self.source, arguments, bool(getattr(self.metadata, "tensordesc_meta", 0)))
        (ptx,) = Path(get_cache_manager(self.metadata.hash).cache_dir).glob("*.ptx")
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            launch.save_buffers(folder)
            description = folder / "launch.json"
            description.write_text(json.dumps({"grid": [x, y, z], "args": launch.entries}))
            run_tool(
                "tt-run", ptx, "--launch", description, "--device=sim", "--out", folder / "out"
            )
            for address, views in launch.views.items():
                result = np.load(folder / "out" / views[0][1]["file"])
                ctypes.memmove(address, result.ctypes.data, result.nbytes)


class Driver:
    launcher_cls = Launcher

    def __init__(self, capability):
        self.capability = capability
        handles = (1, 1, 0, 0) + (1024,) * (triton_version() >= (3, 4))
        self.utils = SimpleNamespace(
            load_binary=lambda *_: handles,
            unload_module=lambda _: None,
            get_device_properties=lambda _: {"max_shared_mem": 227 << 10},
        )

    def get_current_device(self):
        return self.capability  # Triton keeps kernels apart by device.

    def get_current_stream(self, device=None):
        return 0

    def get_current_target(self):
        return GPUTarget("cuda", self.capability, 32)

    def get_benchmarker(self):
        return lambda run, quantiles=None, **_: (run(), [1.0] * 3 if quantiles else 1.0)[1]


def use(capability):
    triton.runtime.driver.set_active(Driver(capability))
