"""Threads that each wait for one child process at a time, and can all be stopped at once."""

from __future__ import annotations

import contextlib
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

Result = TypeVar("Result")

# TUNING: a compile that spills takes some 100 MB, so this bounds the memory to a few GB.
MOST_JOBS = 32

_this_thread = threading.local()


def job_count() -> int:
    if given := os.environ.get("TT_OPT_JOBS"):
        if not given.isdecimal() or int(given) < 1:
            raise ValueError(f"TT_OPT_JOBS must be a positive number, not {given!r}")
        return int(given)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # The ranks that torchrun starts on one machine tune at the same time.
    ranks = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return min(max((cores or 1) // ranks, 1), MOST_JOBS)


class Jobs:
    """Leaving its `with` block drops the jobs that are left, and ends their processes."""

    def __init__(self, count: int) -> None:
        self._threads = ThreadPoolExecutor(count, "tt_opt", setattr, (_this_thread, "jobs", self))
        self.processes: set[subprocess.Popen[Any]] = set()
        self.is_stopped = False

    def submit(self, job: Callable[[], Result]) -> Future[Result]:
        return self._threads.submit(job)

    def __enter__(self) -> Jobs:
        return self

    def __exit__(self, *_: Any) -> None:
        self.is_stopped = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self.processes.copy():
            process.kill()
        self._threads.shutdown()


@contextlib.contextmanager
def waiting_for(process: subprocess.Popen[Any]) -> Iterator[None]:
    """Ends the process if the block is interrupted, or if this thread's jobs are stopped."""
    jobs: Jobs | None = getattr(_this_thread, "jobs", None)
    watched = jobs.processes if jobs else set()
    try:
        watched.add(process)
        if jobs and jobs.is_stopped:
            raise CancelledError
        yield
    except BaseException:
        process.kill()
        process.wait()
        raise
    finally:
        watched.discard(process)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """For a process's files. On Windows a virus scanner may still hold one as it is removed."""
    folder = tempfile.mkdtemp(prefix="tt_opt-")
    try:
        yield Path(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
