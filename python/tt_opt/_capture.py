"""Saves launches as tt-run and tt-bisect read them: kernel.ttir, launch.json and .npy buffers.

Every version of Triton calls CompiledKernel.launch_metadata with the grid and the arguments just
before a launch, whichever compiler made the kernel, so that is where this looks.
"""

from __future__ import annotations

import contextlib
import ctypes
import inspect
import json
import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ._versions import triton_version

MAX_NAME_LENGTH = 100
NUMPY_TYPES = {"bool", "float16", "float32", "float64", "int8", "int16", "int32", "int64"}


def _flatten(kind: Any, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(kind, tuple):
        for pair in zip(kind, value):
            yield from _flatten(*pair)
    elif kind != "constexpr":
        yield kind, value


def _parameters(source: Any, arguments: tuple[Any, ...]) -> Iterator[tuple[str, Any]]:
    """The type and value of each argument that is not compiled in."""
    # Before Triton 3.3, the signature does not mark the arguments that are 1 or None.
    constants = getattr(source, "constants", {})
    for (key, kind), value in zip(source.signature.items(), arguments):
        if key not in constants:
            yield from _flatten(kind, value)


def _spread_descriptor(descriptor: Any) -> list[Any]:
    """The arguments that the launcher passes for a descriptor that is not a tensor map."""
    from triton.backends.nvidia.driver import make_tensordesc_arg

    unused = [None] * (len(inspect.signature(make_tensordesc_arg).parameters) - 1)
    return list(make_tensordesc_arg(descriptor, *unused))


class Launch:
    """A launch's arguments. Tensors that view one storage share a file, as they share memory."""

    def __init__(self, source: Any, arguments: tuple[Any, ...], keeps_descriptors: bool) -> None:
        self.entries: list[Any] = []
        self.views: dict[int, list[tuple[Any, dict[str, Any]]]] = {}
        self.addresses: list[int] = []
        for kind, value in _parameters(source, arguments):
            if not kind.startswith("tensordesc"):
                self._add(value, is_pointer=kind.startswith("*"))
            elif keeps_descriptors:
                self._add_descriptor(value)
            else:
                for part in _spread_descriptor(value):
                    self._add(part)

    def _add(self, value: Any, is_pointer: bool = False) -> None:
        if hasattr(value, "data_ptr"):
            self._add_tensor(value)
        elif is_pointer and value:
            raise ValueError("a pointer was passed as a number")
        elif isinstance(value, (bool, int, float)) or value is None:
            self.entries.append(0 if value is None else value)
        else:
            raise ValueError(f"an argument is a {type(value).__name__}")

    def _add_tensor(self, tensor: Any) -> None:
        if not hasattr(tensor, "untyped_storage"):
            tensor = tensor.base  # From triton.reinterpret.
        self.entries.append({})
        self.addresses.append(tensor.data_ptr())
        views = self.views.setdefault(tensor.untyped_storage().data_ptr(), [])
        views.append((tensor, self.entries[-1]))

    def _add_descriptor(self, descriptor: Any) -> None:
        shape, strides = list(descriptor.shape), list(descriptor.strides)
        padding = getattr(descriptor, "padding", "zero")
        self._add_tensor(descriptor.base)
        self.entries[-1]["descriptor"] = {"shape": shape, "strides": strides, "padding": padding}
        self.entries += shape + strides

    def save_buffers(self, folder: Path) -> None:
        import numpy as np

        for index, (address, views) in enumerate(self.views.items()):
            contents = _storage_contents([tensor for tensor, _ in views])
            np.save(folder / f"buffer{index}.npy", contents)
            for tensor, entry in views:
                entry["file"] = f"buffer{index}.npy"
                if offset := (tensor.data_ptr() - address) // contents.itemsize:
                    entry["offset"] = offset


def _storage_contents(views: list[Any]) -> Any:
    """As a NumPy array: of the views' type if NumPy has it, else of unsigned integers."""
    import numpy as np

    storage = views[0].untyped_storage().cpu()
    size = storage.nbytes()
    data = np.frombuffer((ctypes.c_char * size).from_address(storage.data_ptr()), np.uint8).copy()
    names = {str(view.dtype).rpartition(".")[2] for view in views}
    if len(names) > 1 or size % views[0].element_size():
        return data
    name = names.pop()
    return data.view(name if name in NUMPY_TYPES else f"u{views[0].element_size()}")


class _Recorder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.seen: set[str] = set()
        self.saved: list[Path] = []

    def record(self, kernel: Any, grid: Any, arguments: tuple[Any, ...]) -> None:
        try:
            launch = Launch(kernel.src, arguments, "!tt.tensordesc" in kernel.asm["ttir"])
        except (KeyError, ValueError) as error:
            reason = "it has no TTIR" if isinstance(error, KeyError) else error
            warnings.warn(f"tt_opt cannot capture {kernel.name}: {reason}", stacklevel=1)
            return
        grid = [int(size) for size in grid]
        identity = repr((kernel.hash, grid, launch.entries, launch.addresses))
        if identity in self.seen or 0 in grid:
            return
        self.seen.add(identity)
        folder = self._new_folder(kernel.name)
        launch.save_buffers(folder)
        (folder / "kernel.ttir").write_text(kernel.asm["ttir"], encoding="utf-8")
        counts = {
            key: max(getattr(kernel.metadata, key), 1)
            for key in ("num_warps", "num_stages", "num_ctas")
        }
        description = {"grid": grid, **counts, "args": launch.entries}
        (folder / "launch.json").write_text(json.dumps(description) + "\n", encoding="utf-8")
        self.saved.append(folder)

    def _new_folder(self, name: str) -> Path:
        """Numbered after whatever is there, so that nothing is overwritten."""
        number = len(os.listdir(self.folder))
        while True:
            folder = self.folder / f"{number:03}_{name[:MAX_NAME_LENGTH]}"
            try:
                folder.mkdir()
                return folder
            except FileExistsError:
                number += 1


def _through_tritons_launcher() -> contextlib.AbstractContextManager[Any]:
    """torch.compile has a launcher of its own, which it can be told not to use."""
    if "torch" in sys.modules:
        from torch._inductor import config

        if hasattr(config, "use_static_cuda_launcher"):
            patched: contextlib.AbstractContextManager[Any]
            patched = config.patch(use_static_cuda_launcher=False)
            return patched
    return contextlib.nullcontext()


@contextlib.contextmanager
def capture(folder: str | os.PathLike[str]) -> Iterator[list[Path]]:
    """Saves each launch in the block to a folder of its own, with its buffers as they were before.

    A launch that repeats an earlier one with the same addresses and scalars, as an autotuner's do,
    is left out. Gives the list of the folders, which grows as they are written.
    """
    triton_version()
    from triton.compiler import CompiledKernel

    recorder = _Recorder(Path(folder))
    recorder.folder.mkdir(parents=True, exist_ok=True)
    original = CompiledKernel.launch_metadata

    def launch_metadata(kernel: Any, grid: Any, stream: Any, *arguments: Any) -> Any:
        recorder.record(kernel, grid, arguments)
        return original(kernel, grid, stream, *arguments)

    CompiledKernel.launch_metadata = launch_metadata
    try:
        with _through_tritons_launcher():
            yield recorder.saved
    finally:
        CompiledKernel.launch_metadata = original
