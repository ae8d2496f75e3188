"""What `compare` finds, and its three forms: text, JSON and a page."""

from __future__ import annotations

import dataclasses
import json
import math
import os
import statistics
import textwrap
from dataclasses import dataclass, field
from html import escape
from typing import Any

from ._buffers import Difference

# From the least to the most alarming.
VERDICTS = ("same", "close", "varies", "not run", "refused", "differs", "faults")
FAILURES = VERDICTS[-3:]
HEADS = ("kernel", "grid", "answer", "Triton us", "tt-opt us", "speedup")
LONGEST_BAR = 2.0  # A ratio. Longer bars are cut; their numbers are not.
STYLE = """
body { font: 14px sans-serif; margin: 2em }
table { border-collapse: collapse }
th, td { padding: .3em .8em; text-align: left; vertical-align: top }
tr.kernel { border-top: 1px solid #ddd }
tr.failed { color: #b00020; font-weight: bold }
td.note { color: #555; padding: 0 0 .2em 2em; white-space: pre-wrap }
td:nth-child(n + 4), th:nth-child(n + 4) { text-align: right }
"""


@dataclass
class Row:
    name: str
    grid: list[int]
    configurations: int = 1
    verdict: str = "not run"
    reason: str | None = None
    triton_us: float | None = None
    tt_opt_us: float | None = None
    differences: list[Difference] = field(default_factory=list)
    remarks: list[dict[str, Any]] = field(default_factory=list)

    def conclude(self, verdict: str, reason: object) -> None:
        self.verdict, self.reason = verdict, str(reason)

    @property
    def speedup(self) -> float | None:
        return self.triton_us / self.tt_opt_us if self.triton_us and self.tt_opt_us else None


def best_against_best(rows: list[Row]) -> Row:
    """An autotuner's configurations as one row: each compiler's best time, and the worst answer."""
    fastest = min(rows, key=lambda row: row.tt_opt_us or math.inf)
    worst = max(rows, key=lambda row: VERDICTS.index(row.verdict))
    return dataclasses.replace(
        fastest,
        configurations=len(rows),
        triton_us=min((row.triton_us for row in rows if row.triton_us), default=None),
        verdict=worst.verdict,
        reason=worst.reason,
        differences=worst.differences,
    )


def _cells(row: Row) -> list[str]:
    name = row.name + f" (best of {row.configurations})" * (row.configurations > 1)
    grid = "x".join(map(str, row.grid)).removesuffix("x1").removesuffix("x1")
    times = [f"{time:.1f}" if time else "-" for time in (row.triton_us, row.tt_opt_us)]
    return [name, grid, row.verdict, *times, f"{row.speedup:.2f}" if row.speedup else "-"]


def _notes(row: Row) -> list[str]:
    notes = [row.reason] if row.reason else []
    for each in row.differences:
        size = "" if each.error is None else f", by up to {each.error:.2g} of their scale"
        notes.append(f"{each.buffer}: {each.elements} of {each.written} elements differ{size}")
    for remark in row.remarks:
        place = f"{os.path.basename(remark['file'])}:{remark['line']}: " if remark["file"] else ""
        notes.append(place + remark["message"])
    return list(dict.fromkeys(notes))


def _mean_speedup(rows: list[Row]) -> float | None:
    speedups = [row.speedup for row in rows if row.speedup]
    return statistics.geometric_mean(speedups) if speedups else None


def _summary(rows: list[Row]) -> str:
    if not rows:
        return "The program launched no Triton kernel in this process."
    verdicts = [row.verdict for row in rows]
    counts = ", ".join(f"{verdicts.count(each)} {each}" for each in VERDICTS if each in verdicts)
    if not (mean := _mean_speedup(rows)):
        return f"Answers: {counts}."
    least = min(row.speedup for row in rows if row.speedup)
    return f"Answers: {counts}. Speedup over Triton: geometric mean {mean:.2f}, least {least:.2f}."


def as_text(rows: list[Row]) -> str:
    table = [list(HEADS), *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*table)]
    lines = []
    for cells, notes in zip(table, [[], *map(_notes, rows)]) if rows else []:
        lines.append("  ".join(map("{:{}{}}".format, cells, "<<<>>>", widths)))
        lines += [textwrap.indent(note, "    ") for note in notes]
    return "\n".join([*lines, _summary(rows)]) + "\n"


def as_json(rows: list[Row]) -> str:
    kernels = [{**dataclasses.asdict(row), "speedup": row.speedup} for row in rows]
    return json.dumps({"speedup": _mean_speedup(rows), "kernels": kernels}, indent=2) + "\n"


def _bar(speedup: float | None) -> str:
    """With a line where the two are equal."""
    if not speedup:
        return ""
    length, colour = min(speedup / LONGEST_BAR, 1), "#2b7bba" if speedup >= 1 else "#d9822b"
    return (
        f'<svg width="240" height="16"><rect width="{length:.1%}" y="2" height="12" '
        f'fill="{colour}"/><rect x="{1 / LONGEST_BAR:.0%}" width="1" height="16"/></svg>'
    )


def as_html(rows: list[Row]) -> str:
    lines = ["<tr>" + "".join(f"<th>{head}" for head in HEADS)]
    for row in rows:
        cells = "".join(f"<td>{escape(cell)}" for cell in _cells(row))
        kind = "kernel failed" if row.verdict in FAILURES else "kernel"
        lines.append(f'<tr class="{kind}">{cells}<td>{_bar(row.speedup)}')
        lines += [f'<tr><td class="note" colspan="7">{escape(note)}</td>' for note in _notes(row)]
    return (
        f'<!DOCTYPE html>\n<meta charset="utf-8"><title>tt-opt beside Triton</title>\n'
        f"<style>{STYLE}</style>\n<h1>tt-opt beside Triton</h1>\n<p>{_summary(rows)}</p>\n"
        + "\n".join(["<table>", *lines, "</table>\n"])
    )
