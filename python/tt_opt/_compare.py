"""python -m tt_opt compare: both compilers' answers and times, for each kernel of a program.

The program runs on Triton's compiler, and goes on from Triton's answers. Ours gets each kernel on
the side, just before its launch.
"""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import math
import os
import sys
import threading
from collections.abc import Hashable
from pathlib import Path
from typing import Any

from . import _capture, _compare_report, _inductor, _script, _switch
from ._compare_report import FAILURES, Row, best_against_best
from ._imports import once_imported
from ._output import Output
from ._patching import replaced
from ._settings import Settings

# So that torch.compile keeps each kernel's source in this process, and launches it through Triton.
INDUCTOR_SETTINGS = {
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
    "TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER": "0",
}
# TUNING: a kernel is compared again on a grid this many times larger, since programs often warm up
# on small inputs. It bounds the rows of one kernel to 16.
GROWTH = 4
FORMS = {"json": _compare_report.as_json, "html": _compare_report.as_html}


class Comparer(contextlib.ExitStack):
    """Watches launches while it is entered."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self._lock = threading.Lock()
        self._this_thread = threading.local()
        self._most_programs: dict[str, int] = {}  # By a kernel's hash.
        # The rows that are shown as one, by their kernel's hash.
        self._groups: dict[Hashable, dict[str, Row]] = {}

    def __enter__(self) -> Comparer:
        once_imported("triton", self._watch_triton)
        once_imported(_inductor.HEURISTICS, self._watch_inductor)
        return self

    def rows(self) -> list[Row]:
        return [best_against_best(list(rows.values())) for rows in self._groups.values()]

    def _watch_triton(self) -> None:
        from triton.runtime.autotuner import Autotuner

        self.enter_context(_capture.on_launch(self._on_launch))
        self._watch_tuning(Autotuner, "_bench")

    def _watch_inductor(self) -> None:
        self._watch_tuning(sys.modules[_inductor.HEURISTICS].CachingAutotuner, "bench")

    def _watch_tuning(self, owner: Any, method: str) -> None:
        bench = getattr(owner, method)

        def bench_in_group(tuner: Any, /, *arguments: Any, **named: Any) -> Any:
            # Each choice that Triton's tuner makes adds to its cache.
            self._this_thread.tuning = tuner, len(getattr(tuner, "cache", ()))
            try:
                return bench(tuner, *arguments, **named)
            finally:
                self._this_thread.tuning = None

        self.enter_context(replaced(owner, method, bench_in_group))

    def _on_launch(self, kernel: Any, grid: Any, arguments: tuple[Any, ...]) -> None:
        grid = [*map(int, grid), 1, 1][:3]
        with self._lock:
            tuning = getattr(self._this_thread, "tuning", None)
            programs, most = math.prod(grid), self._most_programs.get(kernel.hash, 0)
            if tuning:
                is_new = kernel.hash not in self._groups.get(tuning, ())
            else:
                is_new = programs >= most * GROWTH
            if programs and is_new:
                row = Row(kernel.name, grid)
                self._groups.setdefault(tuning or (kernel.hash, most), {})[kernel.hash] = row
                if self._examine(row, kernel, arguments):
                    self._most_programs[kernel.hash] = max(programs, most)

    def _examine(self, row: Row, kernel: Any, arguments: tuple[Any, ...]) -> bool:
        """False if a later launch should take this one's place."""
        from ._compare_launch import Duel, Gpu

        gpu = None if self._settings.device else Gpu()
        if gpu and gpu.is_recording_a_graph():
            row.conclude("not run", "it was launched only into a CUDA graph")
            return False
        Duel(row.grid, arguments, gpu).hold(row, kernel, self._settings)
        return True


def _check_output(parser: argparse.ArgumentParser, path: Path, others: list[str]) -> None:
    is_misplaced = path.is_dir() or not path.parent.is_dir()
    if is_misplaced or not os.access(path if path.exists() else path.parent, os.W_OK):
        parser.error(f"cannot write {path}")
    if any(os.path.realpath(other) == os.path.realpath(path) for other in others):
        parser.error(f"{path} is also named as something else; it would be overwritten")


def _parse(arguments: list[str]) -> tuple[Settings, dict[str, Path], list[str]]:
    parser = argparse.ArgumentParser(
        prog="python -m tt_opt compare",
        usage="%(prog)s [options] (SCRIPT | -m MODULE | -c CODE) [ARGUMENT ...]",
        description="Runs a program, and says for each kernel whether tt-opt and Triton agree, how "
        "long each takes, and what tt-opt could not optimize. The program's results do not change.",
        allow_abbrev=False,
    )
    parser.add_argument("--json", metavar="FILE", help="also write the results as JSON")
    parser.add_argument("--html", metavar="FILE", help="also write a page with a chart")
    parser.add_argument(
        "--target", metavar="sm_NN", help="take an older GPU's code path, or simulate this GPU"
    )
    parser.add_argument("--device", choices=["sim"], help="run without a GPU, and time nothing")
    options, command = _script.parse(parser, arguments)
    outputs: dict[str, Path] = {}
    for form in FORMS:
        if name := getattr(options, form):
            _check_output(parser, Path(name), [*command, *map(str, outputs.values())])
            outputs[form] = Path(name).absolute()
    try:
        settings = Settings.checked(options.target, False, options.device, remarks=True)
    except (ValueError, FileNotFoundError) as error:
        parser.error(str(error))
    return settings, outputs, command


def _report(rows: list[Row], files: dict[str, Path], output: Output) -> None:
    try:
        for form, path in files.items():
            path.write_text(FORMS[form](rows), encoding="utf-8")
    finally:
        output.write(f"\n{_compare_report.as_text(rows)}")


def main(arguments: list[str]) -> int:
    settings, outputs, command = _parse(arguments)
    _switch.switch_to(dataclasses.replace(settings, ours=False) if settings.device else None)
    os.environ.update(INDUCTOR_SETTINGS)
    comparer, output = Comparer(settings), Output()
    try:
        with _script.hidden_from_tracebacks(), comparer:
            status = _script.run_to_its_end(command)
    finally:
        rows = comparer.rows()
        _report(rows, outputs, output)
    return status or int(any(row.verdict in FAILURES for row in rows))
