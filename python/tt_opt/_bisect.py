"""python -m tt_opt bisect: from a program to the pass of Triton's that breaks it.

The program runs in `ref`, so it gets right answers and outlives a crash of Triton's compiler. That
compiler gets each launch on the side, through `tt-bisect --triton`.
"""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _capture, _children, _script, _switch
from ._launch import Launch, keeps_descriptors, link_flags
from ._output import Output
from ._patching import replaced
from ._processes import scratch_folder
from ._settings import Settings
from ._tools import program

GOOD, BAD, UNJUDGED = 0, 1, 3  # As tt-bisect's statuses.
KERNEL, LAUNCH, REDUCED = "original/kernel.ttir", "original/launch.json", "reduced.ttir"
MOST_SECONDS = 1_000_000  # A wait for a process counts its milliseconds in 31 bits.


class _Found(BaseException):
    """Ends the program, which must not catch it as an error of its own."""


@dataclass
class _Case:
    """A kernel in a folder, with its launch if it had one."""

    name: str
    folder: Path
    flags: list[str]

    def run(self, tool: str, *arguments: str, seconds: float | None = None) -> tuple[int, str]:
        command = [tool, *arguments, "--triton", f"--python={sys.executable}", *self.flags]
        # The tool's Python must find this package, wherever it runs.
        paths = [str(Path(__file__).parent.parent), *map(os.path.abspath, sys.path)]
        # What a tool leaves when its time is up goes with our own scratch folder.
        scratch = dict.fromkeys(("TMPDIR", "TMP"), str(self.folder.parent))
        done = subprocess.run(
            command,
            executable=program(),
            cwd=self.folder,
            env=os.environ | scratch | {"PYTHONPATH": os.pathsep.join(paths)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=seconds,
            check=False,
        )
        return done.returncode, done.stdout.decode(errors="replace")

    def inputs(self) -> list[str]:
        return [f"--launch={LAUNCH}"] if (self.folder / LAUNCH).exists() else []

    def digest(self) -> bytes:
        digest = hashlib.sha256(repr(self.flags).encode())
        for path in sorted((self.folder / KERNEL).parent.iterdir()):
            digest.update(path.read_bytes())
        return digest.digest()


def _flags_of(kernel: Any) -> list[str]:
    from ._backend import registers_flag

    metadata = kernel.metadata
    flags = [f"--target=cuda:{metadata.target.arch}", *link_flags(metadata)]
    if "ttir" in kernel.asm:
        counts = _capture.counts_of(kernel).items()
        flags += [f"--{name.replace('_', '-')}={count}" for name, count in counts]
    if metadata.maxnreg:
        flags.append(registers_flag(metadata.maxnreg))
    return flags + ["--no-fma"] * (not metadata.enable_fp_fusion)


def _save_case(kernel: Any, launch: tuple[Any, tuple[Any, ...]] | None, folder: Path) -> _Case:
    # The front end's own IR, if Triton keeps it, so that its first passes are judged too.
    stages = ("source", "ttir") if "ttir" in kernel.asm else ("ttgir",)
    text = next(kernel.asm[stage] for stage in stages if stage in kernel.asm)
    text = text.decode() if isinstance(text, bytes) else text
    path = folder / KERNEL
    path.parent.mkdir(parents=True)
    path.write_text(text, encoding="utf-8")
    if launch:
        grid, arguments = launch
        Launch(kernel.src, arguments, keeps_descriptors(text)).save(path.parent, grid)
    return _Case(kernel.name, folder, _flags_of(kernel))


class _Search:
    def __init__(self, scratch: Path) -> None:
        self._folder = scratch / "case"
        self._process, self._lock = os.getpid(), threading.Lock()
        self._seen: set[bytes] = set()
        self.unlaunched: dict[str, Any] = {}
        self.unjudged: list[str] = []
        self.judged = 0
        self.found: tuple[_Case, str] | None = None

    def on_launch(self, kernel: Any, grid: Any, arguments: tuple[Any, ...]) -> None:
        if 0 in grid or os.getpid() != self._process:  # What a fork finds would be lost.
            return
        self.unlaunched.pop(kernel.hash, None)
        self.judge(kernel, (grid, arguments))
        # The program may wait for another thread's work, and cannot be ended as it exits.
        main = threading.main_thread()
        if self.found and threading.current_thread() is main and main.is_alive():
            raise _Found

    def judge(self, kernel: Any, launch: tuple[Any, tuple[Any, ...]] | None) -> None:
        with self._lock:
            if not self.found:
                self._judge(kernel, launch)

    def _judge(self, kernel: Any, launch: tuple[Any, tuple[Any, ...]] | None) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        try:
            case = _save_case(kernel, launch, self._folder)
        except ValueError as error:
            self.unjudged.append(f"{kernel.name}: {error}")
            return
        if (digest := case.digest()) not in self._seen:
            self._seen.add(digest)
            self._bisect(case)

    def _bisect(self, case: _Case) -> None:
        status, report = case.run("tt-bisect", KERNEL, *case.inputs(), "--json=finding.json")
        finding = case.folder / "finding.json"
        if finding.exists() and json.loads(finding.read_bytes())["first_bad_pass"]:
            self.found = case, report
        elif status == GOOD:
            self.judged += 1
            print(f"tt_opt: {case.name} is good", file=sys.stderr)
        else:
            self.unjudged.append(f"{case.name}:\n{report.rstrip()}")


@contextlib.contextmanager
def _noting_compiled(kernels: dict[str, Any]) -> Iterator[None]:
    from triton.compiler import CompiledKernel

    original = CompiledKernel.__init__

    def note(kernel: Any, *arguments: Any, **keywords: Any) -> None:
        original(kernel, *arguments, **keywords)
        kernels[kernel.hash] = kernel

    CompiledKernel.__init__ = note
    try:
        yield
    finally:
        CompiledKernel.__init__ = original


def _noting_failed_threads(unjudged: list[str]) -> contextlib.AbstractContextManager[None]:
    show = threading.excepthook

    def note(failure: threading.ExceptHookArgs) -> None:
        if not issubclass(failure.exc_type, SystemExit):
            unjudged.append("whatever follows a thread's exception")
        show(failure)

    return replaced(threading, "excepthook", note)


def _run_program(command: list[str], search: _Search, notes: Path) -> None:
    """Kernels that it compiles and never launches are judged at its end, on generated inputs."""
    _children.listen(notes)
    watching = _capture.on_launch(search.on_launch)
    with watching, _noting_compiled(search.unlaunched), _noting_failed_threads(search.unjudged):
        if status := _script.run_to_its_end(command):
            search.unjudged.append(f"whatever follows the program's exit with {status}")
    for name in _children.launched(notes):
        search.unjudged.append(f"{name}: a child process launched it; launch it in the main one")
    for kernel in list(search.unlaunched.values()):
        search.judge(kernel, None)


def _reduce(case: _Case, seconds: float) -> None:
    """Leaves the test, the IR alone, and the command and the page for that IR."""
    test = case.folder / "test.mlir"
    with contextlib.suppress(subprocess.TimeoutExpired):  # The file has the best so far.
        case.run("tt-reduce", KERNEL, *case.inputs(), "-o", test.name, seconds=seconds)
    subject, inputs = KERNEL, case.inputs()
    if test.exists():
        text = test.read_text(encoding="utf-8").replace(str(case.folder.resolve()), "%S")
        test.write_text(text, encoding="utf-8")
        header, _, module = text.partition("\n\n")
        (case.folder / REDUCED).write_text(module, encoding="utf-8")
        subject, inputs = REDUCED, inputs if "--launch" in header else []
    case.run("tt-bisect", subject, *inputs, "--html=report.html")
    command = shlex.join(["tt-bisect", subject, "--triton", *case.flags, *inputs])
    (case.folder / "command.txt").write_text(command + "\n", encoding="utf-8")


def _present(case: _Case, report: str, folder: Path, seconds: float, output: Output) -> None:
    body, _, conclusion = report.rstrip().rpartition("\n")
    output.write(f"{body}\n\nTriton breaks {case.name}. Reducing it ...\n")
    (case.folder / "report.txt").write_text(report, encoding="utf-8")
    _reduce(case, seconds)
    shutil.copytree(case.folder, folder, dirs_exist_ok=True)
    output.write(f"The files for a report are in {folder}\n{conclusion}\n")


def _conclude(search: _Search, output: Output) -> int:
    for reason in search.unjudged:
        output.write(f"note: not judged: {reason}\n")
    if not search.judged and not search.unjudged:
        output.write("no verdict: the program compiled no Triton kernel\n")
    elif search.unjudged:
        output.write("no verdict: some of the program was not judged\n")
    else:
        output.write("no bad pass\n")
        return GOOD
    return UNJUDGED


def _check_folder(parser: argparse.ArgumentParser, folder: Path) -> None:
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            parser.error(f"{folder} exists already; name a new folder")
        nearest = next(filter(os.path.lexists, (folder, *folder.absolute().parents)))
        os.rmdir(tempfile.mkdtemp(dir=nearest))
    except OSError as error:
        parser.error(f"cannot write {folder}: {error.strerror}")


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m tt_opt bisect",
        usage="%(prog)s [options] (SCRIPT | -m MODULE) [ARGUMENT ...]",
        description="Finds the first launch that crashes Triton's compiler or that it gets wrong, "
        "names the pass, and reduces the kernel. It needs no GPU.",
        allow_abbrev=False,
    )
    parser.add_argument("--target", metavar="sm_NN", help="the GPU to compile for (default: sm_80)")
    parser.add_argument(
        "-o", dest="folder", type=Path, help="a new folder for the report (default: triton-bug-N)"
    )
    parser.add_argument(
        "--reduce-seconds", type=float, default=40, help="the most time to reduce for (default: 40)"
    )
    options, command = _script.parse(parser, arguments)
    options.command = command
    names = (Path(f"triton-bug-{number}") for number in itertools.count(1))
    folder = options.folder or next(name for name in names if not name.exists())
    _check_folder(parser, folder)
    options.folder = folder.absolute()
    if not 0 <= options.reduce_seconds <= MOST_SECONDS:
        parser.error(f"--reduce-seconds takes a number from 0 to {MOST_SECONDS}")
    try:
        options.settings = Settings.checked(options.target, False, "ref")
    except (ValueError, FileNotFoundError) as error:
        parser.error(str(error))
    return options


def main(arguments: list[str]) -> int:
    options = _parse(arguments)
    _switch.switch_to(options.settings)
    # The program's exit handlers would remove a TemporaryDirectory.
    with scratch_folder() as folder:
        scratch, output = folder.absolute(), Output()
        search = _Search(scratch)
        with contextlib.suppress(_Found):
            _run_program(options.command, search, scratch / "children")
        if not search.found:
            return _conclude(search, output)
        _present(*search.found, options.folder, options.reduce_seconds, output)
        return BAD
