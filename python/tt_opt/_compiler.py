"""Runs tt-compile, in a process of its own so that no fault of its can end the program."""

from __future__ import annotations

import hashlib
import json
import logging
import re
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ._tools import program


class CompileError(RuntimeError):
    """tt-opt cannot compile a kernel. The message is the compiler's, with the source line."""


@dataclass(frozen=True)
class Settings:
    target: str | None
    fallback: bool

    @staticmethod
    def checked(target: str | None, fallback: bool) -> Settings:
        if target is None:
            return Settings(None, fallback)
        done = _run(["-", "--target", str(target), "--print-pipeline"])
        found = re.search(r"--target=(\S+)", done.stdout)
        if not found:
            raise ValueError(done.stderr.partition("error: ")[2].partition("\n")[0])
        return Settings(found[1], fallback)

    def cache_key(self) -> str:
        """Differs for each build of the compiler, and for each way of using it."""
        files = [program(), *sorted(Path(__file__).parent.glob("*.py"))]
        stamps = [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]
        return f"tt_opt-{hashlib.sha256(repr((self, stamps)).encode()).hexdigest()[:16]}"


@dataclass(frozen=True)
class Compiled:
    stages: dict[str, str]  # By Triton's names: ttgir, llir and ptx.
    metadata: dict[str, Any]


def _run(arguments: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        ["tt-compile", *arguments],
        executable=program(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def _out_of_resources(message: str) -> Exception | None:
    """Triton's own exception, which makes an autotuner go on to the next configuration."""
    from triton.runtime.errors import OutOfResources

    found = re.search(r"needs (\d+) bytes of shared memory, but \S+ has (\d+)", message)
    return OutOfResources(int(found[1]), int(found[2]), "shared memory") if found else None


def compile_ir(text: str, stage: str, flags: list[str]) -> Compiled:
    """Compiles TTIR or TTGIR to PTX. An input that is refused stays on disk, for a bug report."""
    folder = Path(tempfile.mkdtemp(prefix="tt_opt-"))
    source = folder / f"input.{stage}"
    source.write_text(text, encoding="utf-8")
    done = _run([str(source), *flags, "--save-stages", str(folder)])
    message = done.stderr.rstrip()
    too_large = _out_of_resources(message) if done.returncode else None
    if done.returncode and not too_large:
        if done.returncode < 0:
            message += f"\ntt-compile was ended by signal {-done.returncode}"
        command = shlex.join(["tt-compile", str(source), *flags])
        raise CompileError(f"{message.lstrip()}\nThis repeats the failure: {command}")
    try:
        if too_large:
            raise too_large from CompileError(message)
        if message:
            logging.getLogger("tt_opt").info("%s", message)
        stages = {
            name: (folder / f"kernel.{name}").read_text(encoding="utf-8", errors="replace")
            for name in ("ttgir", "llir", "ptx")
        }
        return Compiled(stages, json.loads((folder / "kernel.json").read_text(encoding="utf-8")))
    finally:
        shutil.rmtree(folder)
