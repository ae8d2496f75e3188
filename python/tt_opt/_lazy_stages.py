"""Writes a kernel's TTGIR and LLVM IR only for those who read them.

In Triton's cache, each has a note in its place. `kernel.asm` compiles the kernel again when it is
first asked for one.
"""

from __future__ import annotations

import functools
import json
import sys
from collections import UserDict
from typing import Any

from ._compiler import STAGES, CompileError, Request, compile_ir
from ._versions import is_set

NOTE = "tt_opt makes this stage on demand: read kernel.asm, or set TRITON_KERNEL_DUMP=1.\n"


def are_watched() -> bool:
    """Whether something of Triton's shows or replaces the stages as it compiles."""
    knobs: Any = sys.modules.get("triton.knobs")
    hooks = (
        [(knobs.runtime, "add_stages_inspection_hook"), (knobs.compilation, "listener")]
        if knobs
        else []
    )
    return (
        is_set("TRITON_KERNEL_DUMP")
        or is_set("TRITON_KERNEL_OVERRIDE")
        or any(getattr(owner, name, None) for owner, name in hooks)
    )


def note_for(request: Request, is_input_kept: bool) -> str:
    """Holds the input too, unless `kernel.asm` will."""
    text = None if is_input_kept else request.text
    return NOTE + json.dumps([request.stage, request.flags, text])


def _is_note(text: Any) -> bool:
    return isinstance(text, str) and text.startswith(NOTE)


class _Stages(UserDict[str, Any]):
    def __getitem__(self, stage: str) -> Any:
        if _is_note(note := self.data[stage]):
            first, flags, text = json.loads(note[len(NOTE) :])
            reply = compile_ir(Request(text or self.data[first], first, flags, "", STAGES))
            if not reply.ok:
                raise CompileError(reply.message())
            for name in STAGES:
                if _is_note(self.data.get(name)):
                    self.data[name] = reply.artifacts[name]
        return self.data[stage]

    def keys(self) -> Any:
        """As a dict's, which print without the values."""
        return self.data.keys()


@functools.cache
def install() -> None:
    """Wraps the constructor of Triton's kernels, once. Triton's own are left as they are."""
    from triton.compiler import CompiledKernel

    construct = CompiledKernel.__init__

    @functools.wraps(construct)
    def construct_lazily(kernel: Any, *arguments: Any, **named: Any) -> None:
        construct(kernel, *arguments, **named)
        if _is_note(kernel.asm.get("llir")):
            stages = _Stages()
            stages.data, kernel.asm = kernel.asm, stages

    CompiledKernel.__init__ = construct_lazily
