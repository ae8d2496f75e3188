"""Assembles PTX with Triton's own function, which knows its version's flags, but only once for each
text, and in a process that we can stop."""

from __future__ import annotations

import functools
import hashlib
import os
import subprocess
import tempfile
import threading
import types
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from triton._C.libtriton import get_cache_invalidating_env_vars

from ._front_end import fixed_options
from ._patching import with_other_globals
from ._processes import waiting_for

# TUNING: more than an autotuner has in flight; a cubin is some 100 KB.
REMEMBERED_CUBINS = 256
# TUNING: a heap that grows in large pages took ptxas from 59 to 33 ms for a softmax. Only glibc
# reads this.
LARGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216"}


def _run(command: Any, check: bool = False, **options: Any) -> None:
    options["env"] = {**LARGE_PAGES, **(options.get("env") or os.environ)}
    with subprocess.Popen(command, **options) as process, waiting_for(process):
        status = process.wait()
    if status and check:
        raise subprocess.CalledProcessError(status, command)


@dataclass
class Assembly:
    """No cubin means that ptxas failed, which Triton's function reports if it is called itself."""

    cubin: bytes | None = None
    printed: list[str] = field(default_factory=list)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def make(self, make_cubin: Callable[..., bytes], *arguments: Any) -> None:
        self.printed.clear()
        with tempfile.TemporaryDirectory(prefix="tt_opt-") as folder:
            in_folder = functools.partial(tempfile.NamedTemporaryFile, dir=folder)
            contained = with_other_globals(
                make_cubin,
                print=self.printed.append,
                subprocess=types.SimpleNamespace(**{**vars(subprocess), "run": _run}),
                tempfile=types.SimpleNamespace(
                    **{**vars(tempfile), "NamedTemporaryFile": in_folder}
                ),
            )
            try:
                self.cubin = contained(*arguments)
            except Exception:
                self.cubin = None


@functools.lru_cache(REMEMBERED_CUBINS)
def _assembly(process_id: int, digest: bytes) -> Assembly:
    return Assembly()


def assemble(make_cubin: Callable[..., bytes], ptx: str, options: Any, capability: int) -> Assembly:
    variables = sorted(get_cache_invalidating_env_vars().items())
    described = f"{ptx}{fixed_options(options)}{capability}{variables}"
    assembly = _assembly(os.getpid(), hashlib.sha256(described.encode()).digest())
    with assembly.lock:
        if assembly.cubin is None:
            assembly.make(make_cubin, ptx, {}, options, capability)
    return assembly
