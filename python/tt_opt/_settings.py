from __future__ import annotations

import hashlib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ._compiler import build_stamp, describe_target

DEVICES = ("sim", "ref")


@dataclass(frozen=True)
class Settings:
    target: str | None = None
    fallback: bool = False
    device: str | None = None  # One of DEVICES, in place of a GPU.
    ours: bool = True  # Or the device runs what Triton's compiler makes.
    leave: tuple[str, ...] = ()  # Patterns for the names of kernels that Triton compiles.
    remarks: bool = False

    @staticmethod
    def checked(
        target: str | None, fallback: bool, device: str | None = None, **others: Any
    ) -> Settings:
        if device not in (None, *DEVICES):
            raise ValueError(f"unknown device {device!r}; the devices are {' and '.join(DEVICES)}")
        if target is not None or device:
            target = describe_target(None if target is None else str(target))["target"]
        if not all(isinstance(pattern, str) for pattern in others.get("leave", ())):
            raise TypeError("`leave` takes the names of kernels, as strings")
        return Settings(target, fallback, device, **others)

    def leaves(self, kernel_name: str) -> bool:
        return any(fnmatchcase(kernel_name, pattern) for pattern in self.leave)

    def cache_key(self) -> str:
        """Differs for each build of the compiler, and for each way of using it."""
        return f"tt_opt-{hashlib.sha256(repr((self, build_stamp())).encode()).hexdigest()[:16]}"
