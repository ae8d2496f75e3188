"""Prints a report after a program has run, whatever that did to its standard output."""

from __future__ import annotations

import contextlib
import os
import sys


def flush_programs() -> None:
    for stream in filter(None, (sys.__stdout__, sys.stdout, sys.stderr)):
        with contextlib.suppress(OSError, ValueError):  # It is closed, or detached.
            stream.flush()


class Output:
    """Standard output as it is now."""

    def __init__(self) -> None:
        self._descriptor, self._encoding = os.dup(sys.stdout.fileno()), sys.stdout.encoding

    def write(self, text: str) -> None:
        flush_programs()
        data = text.encode(self._encoding, "backslashreplace")
        with contextlib.suppress(BrokenPipeError):
            while data:
                data = data[os.write(self._descriptor, data) :]
