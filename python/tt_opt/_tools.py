"""Finds the program that holds all the tt-* tools, which acts on the name it is started under."""

from __future__ import annotations

import functools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

PROGRAM = "tt-opt.exe" if sys.platform == "win32" else "tt-opt"


@functools.cache
def program() -> Path:
    """The wheel's own copy; in a checkout, the one on PATH or else in build/."""
    package = Path(__file__).parent
    candidates = [
        package / "bin" / PROGRAM,
        shutil.which(PROGRAM),
        package / "../../build/bin" / PROGRAM,
    ]
    for candidate in candidates:
        if candidate and os.access(candidate, os.X_OK):
            return Path(candidate).resolve()
    raise FileNotFoundError("tt_opt cannot find its compiler; run `make`, or `pip install .`")


def main() -> None:
    """The entry point of each tt-* command."""
    if sys.platform == "win32":
        # There is no exec. Ctrl-C reaches the tool by itself, and we wait for what it makes of it.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        command = [Path(sys.argv[0]).name.lower(), *sys.argv[1:]]
        sys.exit(subprocess.call(command, executable=program()))
    # Python ignores these, and the tool would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(program(), sys.argv)
