"""Spares the compiler a kernel that has only moved in its file.

Triton's cache misses after any edit above or inside a kernel, even to a comment. Ours is keyed by
the IR with its positions numbered in order, `loc("k.py":12:4)` as `loc("k.py":0)`, and holds the
stages with the positions that they were made for. A hit rewrites those to the present ones.
"""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import replace
from pathlib import Path

from triton.runtime.cache import get_cache_manager

from ._compiler import Reply, Request, build_stamp, compile_ir
from ._versions import is_set

FILE = "tt_opt.stages"
IR_POSITION = re.compile(r'(":)(\d+)(:)(\d+)')
# In each, groups 2 and 4 are a line and a column.
POSITIONS = {
    "ttgir": IR_POSITION,
    "llir": re.compile(r"(DILocation\(line: )(\d+)((?:, column: )?)(\d*)"),
    "ptx": re.compile(r"(\.loc\s+\d+ )(\d+)( )(\d+)"),
}
FUNCTION_LINE = re.compile(r"(?<=line: )(\d+)(, type: !\d+, scopeLine: )\d+")

Position = tuple[str, str]


def _without_positions(text: str) -> tuple[str, list[Position]]:
    numbers: dict[Position, int] = {}
    numbered = IR_POSITION.sub(
        lambda found: f'":{numbers.setdefault((found[2], found[4]), len(numbers))}', text
    )
    return numbered, list(numbers)


def _move(stages: dict[str, str], moves: dict[Position, Position]) -> None:
    # A function's position is the first that the IR names, and loses its column in LLVM.
    lines = {old[0]: new[0] for old, new in reversed(moves.items())}

    def moved(found: re.Match[str]) -> str:
        old = found[2], found[4] or "0"
        line, column = moves.get(old) or (lines.get(old[0], old[0]), old[1])
        return f"{found[1]}{line}{found[3]}{column if found[3] else ''}"

    for stage in POSITIONS.keys() & stages.keys():
        stages[stage] = POSITIONS[stage].sub(moved, stages[stage])
    if "llir" in stages:
        stages["llir"] = FUNCTION_LINE.sub(
            lambda found: found[2].join([lines.get(found[1], found[1])] * 2), stages["llir"]
        )


def compile_or_move(request: Request) -> Reply:
    if is_set("TRITON_ALWAYS_COMPILE"):
        return compile_ir(request)
    numbered, positions = _without_positions(request.text)
    key = hashlib.sha256(f"{replace(request, text=numbered)}{build_stamp()}".encode())
    cache = get_cache_manager(key.hexdigest())
    if path := cache.get_file(FILE):
        artifacts, old_positions = json.loads(Path(path).read_bytes())
        _move(artifacts, dict(zip(map(tuple, old_positions), positions)))
        return Reply(True, artifacts, [])
    reply = compile_ir(request)
    # Messages and assertions hold their lines in other ways.
    if reply.ok and not reply.diagnostics and "__assertfail" not in reply.artifacts["ptx"]:
        cache.put(json.dumps([reply.artifacts, positions]).encode(), FILE)
    return reply
