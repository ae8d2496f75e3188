"""Assembles PTX with Triton's own function, which knows its version's flags, but only once for each
text, and in a process that we can stop."""

from __future__ import annotations

import functools
import hashlib
import os
import re
import subprocess
import tempfile
import threading
import types
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from triton._C.libtriton import get_cache_invalidating_env_vars

from ._front_end import fixed_options
from ._occupancy import spills_little, with_more_blocks, without_costly_block
from ._patching import with_other_globals
from ._processes import scratch_folder, waiting_for

# TUNING: more than an autotuner has in flight; a cubin is some 100 KB.
REMEMBERED_CUBINS = 256
# TUNING: a heap that grows in large pages took ptxas from 59 to 33 ms for a softmax. Only glibc
# reads this.
LARGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=134217728"}
REGISTER_LIMIT = re.compile(r"\n\.maxnreg \d+")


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
    log: str = ""
    lock: threading.Lock = field(default_factory=threading.Lock)

    def _run_and_keep_log(self, command: Any, **options: Any) -> None:
        _run(command, **options)
        if log := options.get("stderr"):
            self.log = Path(log.name).read_text(errors="replace")

    def make(self, make_cubin: Callable[..., bytes], *arguments: Any) -> None:
        self.printed.clear()
        with scratch_folder() as folder:
            in_folder = functools.partial(tempfile.NamedTemporaryFile, dir=folder)
            contained = with_other_globals(
                make_cubin,
                print=self.printed.append,
                subprocess=types.SimpleNamespace(
                    **{**vars(subprocess), "run": self._run_and_keep_log}
                ),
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


def _assemble_once(
    make_cubin: Callable[..., bytes], ptx: str, options: Any, capability: int
) -> Assembly:
    variables = sorted(get_cache_invalidating_env_vars().items())
    ptxas = os.environ.get("TRITON_PTXAS_PATH")
    described = f"{ptx}{fixed_options(options)}{capability}{variables}{ptxas}"
    assembly = _assembly(os.getpid(), hashlib.sha256(described.encode()).digest())
    with assembly.lock:
        if assembly.cubin is None:
            assembly.make(make_cubin, ptx, {}, options, capability)
    return assembly


def assemble(
    make_cubin: Callable[..., bytes], ptx: str, options: Any, capability: int, most_blocks: int
) -> Assembly:
    """`most_blocks` is how many a multiprocessor has shared memory for."""
    first = _assemble_once(make_cubin, ptx, options, capability)
    # One instruction may need more registers than `maxnreg`, where Triton would use a smaller one.
    if first.cubin is None and options.maxnreg and "setmaxnreg" not in ptx:
        return _assemble_once(make_cubin, REGISTER_LIMIT.sub("", ptx), options, capability)
    if most_blocks > 1 and (looser := without_costly_block(ptx, first.log)):
        return _assemble_once(make_cubin, looser, options, capability)
    if tighter := with_more_blocks(ptx, first.log, most_blocks):
        second = _assemble_once(make_cubin, tighter, options, capability)
        if second.cubin and spills_little(second.log):
            return second
    return first
