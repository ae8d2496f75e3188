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
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _capture, _script, _switch
from ._launch import Launch, keeps_descriptors, link_flags
from ._settings import Settings
from ._tools import program

GOOD, BAD, UNJUDGED = 0, 1, 3  # As tt-bisect's statuses.
KERNEL, LAUNCH, REDUCED = "original/kernel.ttir", "original/launch.json", "reduced.ttir"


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
    metadata = kernel.metadata
    flags = [f"--target=cuda:{metadata.target.arch}", *link_flags(metadata)]
    if "ttir" in kernel.asm:
        counts = _capture.counts_of(kernel).items()
        flags += [f"--{name.replace('_', '-')}={count}" for name, count in counts]
    return _Case(kernel.name, folder, flags + ["--no-fma"] * (not metadata.enable_fp_fusion))


class _Search:
    def __init__(self, scratch: Path) -> None:
        self._folder = scratch / "case"
        self._seen: set[bytes] = set()
        self.unlaunched: dict[str, Any] = {}
        self.unjudged: list[str] = []
        self.judged = 0
        self.found: tuple[_Case, str] | None = None

    def on_launch(self, kernel: Any, grid: Any, arguments: tuple[Any, ...]) -> None:
        if 0 not in grid:
            self.unlaunched.pop(kernel.hash, None)
            self.judge(kernel, (grid, arguments))

    def judge(self, kernel: Any, launch: tuple[Any, tuple[Any, ...]] | None) -> None:
        if self.found:
            raise _Found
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
            raise _Found
        if status == GOOD:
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


def _run_program(command: list[str], search: _Search) -> None:
    """Kernels that it compiles and never launches are judged at its end, on generated inputs."""
    try:
        with _capture.on_launch(search.on_launch), _noting_compiled(search.unlaunched):
            _script.run(command)
    except SystemExit as end:
        if end.code:
            search.unjudged.append(f"whatever follows the program's exit with {end.code}")
    except Exception:
        traceback.print_exc()
        search.unjudged.append("whatever follows the program's exception")
    for kernel in search.unlaunched.values():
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


def _present(case: _Case, report: str, folder: Path, seconds: float) -> None:
    body, _, conclusion = report.rstrip().rpartition("\n")
    print(f"{body}\n\nTriton breaks {case.name}. Reducing it ...", flush=True)
    (case.folder / "report.txt").write_text(report, encoding="utf-8")
    _reduce(case, seconds)
    shutil.copytree(case.folder, folder, dirs_exist_ok=True)
    print(f"The files for a report are in {folder}\n{conclusion}")


def _conclude(search: _Search) -> int:
    for reason in search.unjudged:
        print(f"note: not judged: {reason}")
    if not search.judged and not search.unjudged:
        print("no verdict: the program compiled no Triton kernel")
    elif search.unjudged:
        print("no verdict: some of the program was not judged")
    else:
        print("no bad pass")
        return GOOD
    return UNJUDGED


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
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        parser.error(f"{folder} exists already; name a new folder")
    options.folder = folder.absolute()
    try:
        options.settings = Settings.checked(options.target, False, "ref")
    except (ValueError, FileNotFoundError) as error:
        parser.error(str(error))
    return options


def main(arguments: list[str]) -> int:
    options = _parse(arguments)
    _switch.switch_to(options.settings)
    with tempfile.TemporaryDirectory(prefix="tt_opt-") as scratch:
        search = _Search(Path(scratch))
        with contextlib.suppress(_Found):
            _run_program(options.command, search)
        if not search.found:
            return _conclude(search)
        _present(*search.found, options.folder, options.reduce_seconds)
    return BAD
