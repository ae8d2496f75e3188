"""One line on a terminal that says what a long autotuning is doing."""

from __future__ import annotations

import shutil
import sys
import time
from typing import Any

from ._versions import is_set

# Of autotuning in all, since a first step is long through its many kernels.
QUIET_SECONDS = 1.0


class Progress:
    _earlier_seconds = 0.0

    def __init__(self, kernel: Any, total: int) -> None:
        self._name, self._total, self._done = kernel.__name__, total, 0
        self._start = time.monotonic()
        self._width = 0
        is_terminal = getattr(sys.stderr, "isatty", bool)()
        self._is_wanted = is_terminal and not is_set("TRITON_PRINT_AUTOTUNING")

    def _seconds(self) -> float:
        return Progress._earlier_seconds + time.monotonic() - self._start

    def _write(self, line: str) -> None:
        line = line[: shutil.get_terminal_size().columns - 1]
        print(f"\r{line:{self._width or 1}}\r", end="", file=sys.stderr, flush=True)
        self._width = len(line)

    def advance(self) -> None:
        self._done += 1
        self.show()

    def show(self) -> None:
        if self._is_wanted and self._seconds() >= QUIET_SECONDS:
            count = f"{self._done} of {self._total} configurations"
            self._write(f"tt-opt, {self._seconds():.0f} s: tuned {count} of {self._name}")

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: Any) -> None:
        Progress._earlier_seconds = self._seconds()
        if self._width:
            self._write("")
