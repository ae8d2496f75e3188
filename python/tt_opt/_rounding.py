"""Tells floats that differ by rounding from a wrong answer."""

from __future__ import annotations

from typing import Any

import numpy as np

# TUNING: the largest error, as a share of an element's scale, that another order of a sum explains.
# It is a unit or two in the last place: for fp32 and fp16, of a bf16 that was rounded on the way.
TOLERANCES = {
    "fp64": 1e-9,
    "fp32": 2**-7,
    "fp16": 2**-7,
    "bf16": 2**-6,
    "fp8e4nv": 2**-3,
    "fp8e5": 2**-2,
}
# TUNING: a value more than this many times the median is an outlier. The first rows of causal
# attention over 4,096 tokens, and their errors, are about that much larger than the rest.
OUTLIER = 32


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


def _common_scale(values: Any) -> float:
    """A sum that cancels has the error of its terms, whose size only the other results show."""
    sizes = np.sort(np.abs(values[np.isfinite(values) & (values != 0)]))
    if not sizes.size:
        return 0
    ordinary = sizes[sizes <= OUTLIER * sizes[(sizes.size - 1) // 2]]
    return float(ordinary[-2:][0])  # The second largest, so that no one value sets it.


def largest_error(got_bits: Any, expected_bits: Any, element: str) -> float:
    """As a share of its element's scale. Infinite if only one of a pair is a NaN or an infinity."""
    with np.errstate(all="ignore"):
        got, expected = _as_numbers(got_bits, element), _as_numbers(expected_bits, element)
        differ = (got != expected) & ~(np.isnan(got) & np.isnan(expected))
        scales = np.maximum(np.abs(expected[differ]), _common_scale(expected))
        errors = np.abs(got[differ] - expected[differ]) / scales
    return float(np.where(np.isnan(errors), np.inf, errors).max(initial=0))
