"""The memory that a launch can reach: saved, put back, and compared between two runs.

The copies are in the host's memory, since a program may have filled the GPU's.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._launch import bytes_of, parameters, tensor_behind

# TUNING: the largest error, as a share of the largest value, that another order of a sum explains.
# It is a unit or two in the last place: for fp32 and fp16, of a bf16 that was rounded on the way.
TOLERANCES = {
    "fp64": 1e-9,
    "fp32": 2**-7,
    "fp16": 2**-7,
    "bf16": 2**-6,
    "fp8e4nv": 2**-3,
    "fp8e5": 2**-2,
}
ELEMENT_TYPE = re.compile(r"(?:\*k?|tensordesc\w*<)([a-z]+(\d+)\w*)")
CHUNK = 1 << 22  # Elements that are widened at once.


@dataclass
class Difference:
    buffer: str
    elements: int  # That differ...
    written: int  # ...of those that either run changed.
    error: float | None  # The largest, over the largest value. None where only equality counts.
    is_rounding: bool


def _as_numbers(bits: Any, element: str) -> Any:
    if element == "bf16":
        return (bits.astype("u4") << 16).view("f4").astype("f8")
    if element.startswith("fp8"):
        wide = bits.astype("u2")
        if element == "fp8e5":
            return (wide << 8).view("f2").astype("f8")
        # An e4m3 has the bits of the f16 that is 256 times smaller.
        numbers = ((wide & 0x80) << 8 | (wide & 0x7F) << 7).view("f2").astype("f8") * 256
        return np.where(wide & 0x7F == 0x7F, np.nan, numbers)
    return bits.view(f"f{bits.itemsize}").astype("f8")


def _largest_error(got: Any, expected: Any) -> float:
    """Infinite if only one of a pair is a NaN or an infinity."""
    agree = (got == expected) | (np.isnan(got) & np.isnan(expected))
    errors = np.abs(got[~agree] - expected[~agree])
    return float(np.where(np.isnan(errors), np.inf, errors).max(initial=0))


class Buffer:
    """A whole storage, since a kernel may reach past the tensor that views it."""

    def __init__(self, name: str, kind: str, storage: Any) -> None:
        self.name, self.storage = name, storage
        found = ELEMENT_TYPE.match(kind)
        width = max(int(found[2]) // 8, 1) if found else 1
        fits = found and storage.nbytes() % width == 0
        self._element, self._width = (found[1], width) if found and fits else ("u8", 1)
        self.before = self.read()

    def read(self) -> Any:
        host = self.storage.cpu()
        return host.clone() if host is self.storage else host

    def restore(self) -> None:
        self.storage.copy_(self.before)

    def if_changed(self) -> Any:
        """The contents, which are `before` itself if they are the same."""
        now = self.read()
        return self.before if np.array_equal(self._bits(now), self._bits(self.before)) else now

    def _bits(self, contents: Any) -> Any:
        return bytes_of(contents).view(f"u{self._width}")

    def difference(self, got: Any, expected: Any) -> Difference | None:
        arrays = [self._bits(each) for each in (got, expected, self.before)]
        if got is expected or np.array_equal(*arrays[:2]):
            return None
        elements = written = 0
        error = largest = 0.0
        for start in range(0, len(arrays[0]), CHUNK):
            a, b, before = (each[start : start + CHUNK] for each in arrays)
            changed = (a != before) | (b != before)
            elements += int(np.count_nonzero(a != b))
            written += int(np.count_nonzero(changed))
            if self._element in TOLERANCES:
                with np.errstate(all="ignore"):
                    a, b = (_as_numbers(each[changed], self._element) for each in (a, b))
                    error = max(error, _largest_error(a, b))
                largest = max(largest, float(np.abs(b[np.isfinite(b)]).max(initial=0)))
        if self._element not in TOLERANCES or error == np.inf or (error and not largest):
            return Difference(self.name, elements, written, None, False)
        share = error and error / largest
        return Difference(self.name, elements, written, share, share <= TOLERANCES[self._element])


def buffers_of(source: Any, arguments: tuple[Any, ...]) -> list[Buffer]:
    """Raises ValueError, with the reason, if some memory cannot be found."""
    by_range: dict[tuple[int, int], Buffer] = {}
    for name, kind, value in parameters(source, arguments):
        if hasattr(value, "data_ptr") or kind.startswith("tensordesc"):
            storage = tensor_behind(value).untyped_storage()
            where = storage.data_ptr(), storage.nbytes()
            if all(where) and where not in by_range:
                by_range[where] = Buffer(name, kind, storage)
        elif kind.startswith("*") and value:
            raise ValueError(f"{name} is a pointer that was passed as a number")
    return list(by_range.values())
