"""Tells a process which kernels the processes under it launch without a GPU."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

LISTENER = "TT_OPT_LISTENER"  # Its process number, a colon, and the file that it reads.


def listen(file: Path) -> None:
    file.touch()
    os.environ[LISTENER] = f"{os.getpid()}:{file}"


def note_launch(kernel_name: str) -> None:
    process, _, file = os.environ.get(LISTENER, "").partition(":")
    if file and int(process) != os.getpid():
        # A child may outlive the listener's folder.
        with contextlib.suppress(FileNotFoundError), open(file, "a", encoding="utf-8") as notes:
            notes.write(kernel_name + "\n")


def launched(file: Path) -> list[str]:
    return sorted(set(file.read_text(encoding="utf-8").splitlines()))
