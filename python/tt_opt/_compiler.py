"""Asks the compiler for a kernel's stages, and turns its diagnostics into exceptions."""

from __future__ import annotations

import functools
import hashlib
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _workers
from ._tools import program
from ._workers import Message

STAGES = ("ttgir", "llir", "ptx")


class CompileError(RuntimeError):
    """tt-opt cannot compile a kernel. The message is the compiler's, with the source line."""


@functools.cache
def build_stamp() -> str:
    """Differs for each build of the compiler and of this package."""
    files = [program(), *sorted(Path(__file__).parent.glob("*.py"))]
    stamps = [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]
    return hashlib.sha256(repr(stamps).encode()).hexdigest()


@functools.cache
def describe_target(name: str | None) -> dict[str, Any]:
    """Its `target`, which is the canonical name, and its `shared_bytes`. None is the default."""
    flags = [] if name is None else [f"--target={name}"]
    reply = _workers.ask({"name": "empty.ttir", "source": "", "flags": flags, "want": ["summary"]})
    if not reply["ok"]:
        raise ValueError(reply["diagnostics"][0]["message"])
    return dict(reply["artifacts"]["summary"])


@dataclass(frozen=True)
class Request:
    text: str
    stage: str  # That the text is at: ttir or ttgir.
    flags: tuple[str, ...]
    context: str  # Stands for what the flags only name, such as the contents of libdevice.
    wanted: tuple[str, ...]  # Some of the STAGES.

    def save_for_a_report(self) -> str:
        """Gives the command that compiles the saved input."""
        source = Path(tempfile.mkdtemp(prefix="tt_opt-")) / f"input.{self.stage}"
        source.write_text(self.text, encoding="utf-8")
        join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
        return join(["tt-compile", str(source), *self.flags])


@dataclass(frozen=True)
class Reply:
    """`artifacts` has the wanted stages, the `metadata` and the input's `summary`, if `ok`."""

    ok: bool
    artifacts: dict[str, Any]
    diagnostics: list[Message]

    def message(self) -> str:
        return "\n".join(diagnostic["text"].rstrip() for diagnostic in self.diagnostics)

    def error(self, kind: str) -> Message | None:
        errors = (each for each in self.diagnostics if each["severity"] == "error")
        return next((error for error in errors if error["kind"] == kind), None)


def compile_ir(request: Request) -> Reply:
    message = {
        "name": f"input.{request.stage}",
        "source": request.text,
        "flags": request.flags,
        "want": [*request.wanted, "metadata", "summary"],
    }
    try:
        reply = _workers.ask(message)
    except _workers.WorkerEndedError as error:
        return Reply(False, {}, [{"severity": "error", "kind": "crash", "text": str(error)}])
    return Reply(reply["ok"], reply.get("artifacts", {}), reply["diagnostics"])
