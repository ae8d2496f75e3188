"""Finds the program that holds all the tt-* tools, which acts on the name it is started under."""

from __future__ import annotations

import functools
import os
import shutil
import signal
import sys
from pathlib import Path


@functools.cache
def program() -> Path:
    """The wheel's own copy; in a checkout, the one on PATH or else in build/."""
    package = Path(__file__).parent
    candidates = [
        package / "bin/tt-opt",
        shutil.which("tt-opt"),
        package / "../../build/bin/tt-opt",
    ]
    for candidate in candidates:
        if candidate and os.access(candidate, os.X_OK):
            return Path(candidate).resolve()
    raise FileNotFoundError("tt_opt cannot find its compiler; run `make`, or `pip install .`")


def main() -> None:
    """The entry point of each tt-* command."""
    # Python ignores these, and the tool would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(program(), sys.argv)
