from __future__ import annotations

import hashlib
from dataclasses import dataclass

from ._compiler import build_stamp, describe_target

DEVICES = ("sim", "ref")


@dataclass(frozen=True)
class Settings:
    target: str | None = None
    fallback: bool = False
    device: str | None = None  # One of DEVICES, in place of a GPU.
    ours: bool = True  # Or the device runs what Triton's compiler makes.

    @staticmethod
    def checked(target: str | None, fallback: bool, device: str | None = None) -> Settings:
        if device not in (None, *DEVICES):
            raise ValueError(f"unknown device {device!r}; the devices are {' and '.join(DEVICES)}")
        if target is not None or device:
            target = describe_target(None if target is None else str(target))["target"]
        return Settings(target, fallback, device)

    def cache_key(self) -> str:
        """Differs for each build of the compiler, and for each way of using it."""
        return f"tt_opt-{hashlib.sha256(repr((self, build_stamp())).encode()).hexdigest()[:16]}"
