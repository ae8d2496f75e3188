"""A launch as tt-run and tt-bisect read it: launch.json and .npy buffers."""

from __future__ import annotations

import ctypes
import json
import math
import os
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._versions import spread_descriptor

NUMPY_TYPES = {"bool", "float16", "float32", "float64", "int8", "int16", "int32", "int64"}
ALIGNMENT = 16  # The most that Triton assumes of a pointer.


class KernelFaultError(RuntimeError):
    """`sim` or `ref` stopped a kernel. The message has the source line and the cause."""

    __module__ = "tt_opt"


def takes_descriptors(source: Any) -> bool:
    return any("tensordesc" in str(kind) for kind in source.signature.values())


def keeps_descriptors(ir: str) -> bool:
    """Triton's passes turn either all of a kernel's descriptors into pointers, or none."""
    return "!tt.tensordesc" in ir


def link_flags(options: Any) -> list[str]:
    """For the `extern_libs` other than libdevice, of a kernel's options or metadata."""
    libraries = dict(options.extern_libs).items()
    return [f"--link={os.path.abspath(path)}" for name, path in libraries if name != "libdevice"]


def _flatten(kind: Any, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(kind, tuple):
        for pair in zip(kind, value):
            yield from _flatten(*pair)
    elif kind != "constexpr":
        yield kind, value


def parameters(source: Any, arguments: tuple[Any, ...]) -> Iterator[tuple[str, str, Any]]:
    """The name, type and value of each argument that is not compiled in."""
    # Before Triton 3.3, the signature does not mark the arguments that are 1 or None, and its keys
    # may be positions.
    constants = getattr(source, "constants", {})
    for (key, kind), value in zip(source.signature.items(), arguments):
        if key not in constants:
            name = source.fn.arg_names[key] if type(key) is int and hasattr(source, "fn") else key
            yield from ((str(name), *part) for part in _flatten(kind, value))


def tensor_behind(value: Any) -> Any:
    """Descriptors and triton.reinterpret keep theirs as `base`, and triton_kernels as `data`."""
    while not hasattr(value, "untyped_storage"):
        inner = getattr(value, "base", getattr(value, "data", None))
        if inner is None:
            raise ValueError(f"a {type(value).__name__} hides the tensor behind its pointer")
        value = inner
    return value


def bytes_of(storage: Any) -> Any:
    """A NumPy view of a storage in the host's memory."""
    import numpy as np

    return np.frombuffer((ctypes.c_char * storage.nbytes()).from_address(storage.data_ptr()), "u1")


def _as_launched(kind: str, value: Any) -> Any:
    """Triton's launcher cuts an f32 down to a bf16, where tt-run would round."""
    if kind != "bf16":
        return value
    (bits,) = struct.unpack("I", ctypes.c_float(value))
    return struct.unpack("f", struct.pack("I", bits & 0xFFFF0000))[0]


View = tuple[Any, dict[str, Any]]  # A tensor, and its entry in the launch file.


@dataclass
class _Region:
    """The addresses of storages that overlap, as those from DLPack or NumPy can."""

    start: int
    end: int
    views: list[View]

    def storages(self) -> Iterator[tuple[Any, slice]]:
        """Each one once, with its bytes of the region."""
        storages = (tensor.untyped_storage() for tensor, _ in self.views)
        by_range = {(each.data_ptr() - self.start, each.nbytes()): each for each in storages}
        return ((storage, slice(at, at + size)) for (at, size), storage in by_range.items())

    def element_type(self) -> str:
        """The views' type if NumPy has it, or else unsigned integers."""
        tensors = [tensor for tensor, _ in self.views]
        names = {str(tensor.dtype).rpartition(".")[2] for tensor in tensors}
        width, edges = tensors[0].element_size(), [self.end, *(each.data_ptr() for each in tensors)]
        if len(names) > 1 or any((edge - self.start) % width for edge in edges):
            return "u1"
        name = names.pop()
        return name if name in NUMPY_TYPES else f"u{width}"


def _regions(views: list[View]) -> list[_Region]:
    """In the order of the arguments."""
    regions: list[_Region] = []
    for view in sorted(views, key=lambda view: view[0].untyped_storage().data_ptr()):
        storage = view[0].untyped_storage()
        if not regions or storage.data_ptr() >= regions[-1].end:
            regions.append(_Region(storage.data_ptr(), 0, []))
        regions[-1].end = max(regions[-1].end, storage.data_ptr() + storage.nbytes())
        regions[-1].views.append(view)
    for region in regions:  # tt-run aligns a file's start, and each view must stay as aligned.
        region.start -= region.start % max(
            math.gcd(tensor.data_ptr(), ALIGNMENT) for tensor, _ in region.views
        )
    order = [id(view) for view in views]
    return sorted(regions, key=lambda region: min(order.index(id(view)) for view in region.views))


class Launch:
    """A launch's arguments. Tensors whose storages overlap share a file, as they share memory."""

    def __init__(
        self,
        source: Any,
        arguments: tuple[Any, ...],
        keeps_descriptors: bool,
        convert: Callable[[str, Any], Any] = lambda kind, value: value,
    ) -> None:
        self.entries: list[Any] = []
        self.addresses: list[int] = []
        self._views: list[View] = []
        for _, kind, value in parameters(source, arguments):
            if not kind.startswith("tensordesc"):
                self._add(convert(kind, _as_launched(kind, value)), is_pointer=kind.startswith("*"))
            elif keeps_descriptors:
                self._add_descriptor(value)
            else:
                for part in spread_descriptor(value):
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

    def _add_tensor(self, value: Any) -> None:
        tensor = tensor_behind(value)
        if not tensor.data_ptr():  # It is empty.
            self.entries.append(0)
            return
        self.entries.append({})
        self.addresses.append(tensor.data_ptr())
        self._views.append((tensor, self.entries[-1]))

    def _add_descriptor(self, descriptor: Any) -> None:
        shape, strides = list(descriptor.shape), list(descriptor.strides)
        padding = getattr(descriptor, "padding", "zero")
        self._add_tensor(descriptor.base)
        if self.entries[-1] == 0:
            raise ValueError("a descriptor's tensor is empty")
        self.entries[-1]["descriptor"] = {"shape": shape, "strides": strides, "padding": padding}
        self.entries += shape + strides

    def save(self, folder: Path, grid: Any, **counts: int) -> Path:
        """Gives the launch file."""
        import numpy as np

        for index, region in enumerate(_regions(self._views)):
            contents = np.zeros(region.end - region.start, "u1")
            for storage, place in region.storages():
                on_host = storage.cpu()
                contents[place] = bytes_of(on_host)
            contents = contents.view(region.element_type())
            np.save(folder / f"buffer{index}.npy", contents)
            for tensor, entry in region.views:
                entry["file"] = f"buffer{index}.npy"
                if offset := (tensor.data_ptr() - region.start) // contents.itemsize:
                    entry["offset"] = offset
        description = {"grid": [int(size) for size in grid], **counts, "args": self.entries}
        (folder / "launch.json").write_text(json.dumps(description) + "\n", encoding="utf-8")
        return folder / "launch.json"

    def load_results(self, saved: Path, results: Path) -> None:
        """Into tensors in the host's memory. Only bytes that changed are written, since a tensor
        may be read-only, or another thread may have written the rest."""
        import numpy as np

        for index, region in enumerate(_regions(self._views)):
            before, after = (
                np.load(folder / f"buffer{index}.npy").view("u1") for folder in (saved, results)
            )
            for storage, place in region.storages():
                np.copyto(bytes_of(storage), after[place], where=after[place] != before[place])
