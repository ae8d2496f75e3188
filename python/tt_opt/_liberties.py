"""What we let Triton's front end admit, though its back end would compile it wrongly, or abort."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

from ._compiler import CompileError

LeastDot = Callable[[Any, Any], tuple[int, int, int]]  # M, N and K, for the operands' types.


def has_fp8(options: Any) -> bool:
    types = getattr(options, "supported_fp8_dtypes", ())
    return bool(getattr(options, "allow_fp8e4nv", False)) or "fp8e4nv" in types


def with_fp8(options: Any) -> Any:
    if hasattr(options, "allow_fp8e4nv"):
        return dataclasses.replace(options, allow_fp8e4nv=True)
    types = tuple(sorted({*options.supported_fp8_dtypes, "fp8e4nv"}))
    return dataclasses.replace(options, supported_fp8_dtypes=types)


class Liberties:
    """Those that one kernel takes."""

    def __init__(self) -> None:
        self._taken: list[str] = []

    def any_dot_size(self, tritons: LeastDot) -> LeastDot:
        def note_and_admit(lhs: Any, rhs: Any) -> tuple[int, int, int]:
            sizes = tuple(map(int, (lhs.shape[-2], rhs.shape[-1], lhs.shape[-1])))
            least = tritons(lhs, rhs)
            if any(size < limit for size, limit in zip(sizes, least)):
                self._taken.append(f"a dot whose M, N and K are {sizes}, under {least}")
            return 1, 1, 1

        return note_and_admit

    def check_none_taken(self, module: Any, tritons_options: Any) -> None:
        if not has_fp8(tritons_options) and "f8E4M3FN" in str(module):
            self._taken.append("float8e4nv for this GPU")
        if self._taken:
            raise CompileError(f"this kernel goes to Triton, which cannot compile {self._taken[0]}")
