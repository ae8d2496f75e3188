"""The memory that a launch can reach: saved, put back, and compared between two runs.

The copies are in the host's memory, since a program may have filled the GPU's.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._launch import bytes_of, parameters, tensor_behind
from ._rounding import TOLERANCES, largest_error

ELEMENT_TYPE = re.compile(r"(?:\*k?|tensordesc\w*<)([a-z]+(\d+)\w*)")
CHUNK = 1 << 22  # The most elements that are widened at once, and that share a scale.

View = tuple[str, str, Any]  # A parameter's name, its type and its tensor.


@dataclass
class Difference:
    buffer: str
    elements: int  # That differ...
    written: int  # ...of those that either run changed.
    error: float | None  # The largest, over its element's scale. None where only equality counts.
    is_rounding: bool


@dataclass
class _Part:
    """The bytes of a storage that are compared as one parameter's elements."""

    name: str
    element: str
    width: int
    start: int
    end: int

    def difference(self, *contents: Any) -> Difference | None:
        """Takes our bytes of the storage, Triton's, and those from before."""
        arrays = [each[self.start : self.end].view(f"u{self.width}") for each in contents]
        if np.array_equal(*arrays[:2]):
            return None
        elements = written = 0
        error = 0.0 if self.element in TOLERANCES else math.inf
        chunks = math.ceil(len(arrays[0]) / CHUNK)
        for got, expected, before in zip(*(np.array_split(each, chunks) for each in arrays)):
            changed = (got != before) | (expected != before)
            elements += int(np.count_nonzero(got != expected))
            written += int(np.count_nonzero(changed))
            if error < math.inf:
                error = max(error, largest_error(got[changed], expected[changed], self.element))
        if error == math.inf:
            return Difference(self.name, elements, written, None, False)
        return Difference(self.name, elements, written, error, error <= TOLERANCES[self.element])


def _span(tensor: Any) -> tuple[int, int]:
    start = tensor.data_ptr() - tensor.untyped_storage().data_ptr()
    last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride()))
    return start, start + (last + 1) * tensor.element_size()


def _parts(views: list[View], size: int) -> list[_Part]:
    """Bytes that several views span are compared as each, and those that none spans as the view
    before them."""
    parts = []
    for name, kind, tensor in sorted(views, key=lambda view: view[2].data_ptr()):
        found = ELEMENT_TYPE.match(kind)
        element, width = (found[1], max(int(found[2]) // 8, 1)) if found else ("u8", 1)
        start, end = _span(tensor) if len(views) > 1 else (0, size)
        parts.append(_Part(name, element, width, start, end))
    parts[0].start, furthest = 0, parts[0]
    for part in parts[1:]:
        furthest.end = max(furthest.end, part.start)
        furthest = part if part.end >= furthest.end else furthest
    furthest.end = size
    return parts


def _in_whole_elements(part: _Part, address: int) -> Iterator[_Part]:
    start = part.start + -(address + part.start) % part.width
    end = part.end - (part.end - start) % part.width
    yield replace(part, start=start, end=end)
    for odd_bytes in ((part.start, start), (end, part.end)):
        yield _Part(part.name, "u8", 1, *odd_bytes)


class Buffer:
    """A whole storage, since a kernel may reach past the tensors that view it."""

    def __init__(self, storage: Any, views: list[View]) -> None:
        self.storage = storage
        self._parts = [
            piece
            for part in _parts(views, storage.nbytes())
            for piece in _in_whole_elements(part, storage.data_ptr())
        ]
        self.before = self.read()

    def read(self) -> Any:
        host = self.storage.cpu()
        return host.clone() if host is self.storage else host

    def restore(self) -> None:
        self.storage.copy_(self.before)

    def if_changed(self) -> Any:
        """The contents, which are `before` itself if they are the same."""
        now = self.read()
        words = (
            bytes_of(each).view(f"u{math.gcd(now.nbytes(), 8)}") for each in (now, self.before)
        )
        return self.before if np.array_equal(*words) else now

    def differences(self, got: Any, expected: Any) -> list[Difference]:
        if got is expected:
            return []
        contents = [bytes_of(each) for each in (got, expected, self.before)]
        return list(filter(None, (part.difference(*contents) for part in self._parts)))


def buffers_of(source: Any, arguments: tuple[Any, ...]) -> list[Buffer]:
    """Raises ValueError, with the reason, if some memory cannot be found."""
    by_range: dict[tuple[int, int], list[View]] = {}
    for name, kind, value in parameters(source, arguments):
        if hasattr(value, "data_ptr") or kind.startswith("tensordesc"):
            tensor = tensor_behind(value)
            where = tensor.untyped_storage().data_ptr(), tensor.untyped_storage().nbytes()
            if all(where) and tensor.data_ptr():  # Or it is empty.
                by_range.setdefault(where, []).append((name, kind, tensor))
        elif kind.startswith("*") and value:
            raise ValueError(f"{name} is a pointer that was passed as a number")
    return [Buffer(views[0][2].untyped_storage(), views) for views in by_range.values()]
