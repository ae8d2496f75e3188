"""Long-lived `tt-compile --serve` processes: no kernel waits for one to start, and no fault of the
compiler's can end the program."""

from __future__ import annotations

import atexit
import contextlib
import functools
import json
import os
import subprocess
import tempfile
from typing import IO, Any, cast

from ._processes import waiting_for
from ._tools import program

Message = dict[str, Any]


class WorkerEndedError(RuntimeError):
    """The message is what the worker printed last, and how it ended."""


class _Worker:
    def __init__(self) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            ["tt-compile", "--serve"],
            executable=program(),
            cwd=program().parent,  # So that it keeps no folder of the program's in use.
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
        )
        self._requests = cast(IO[bytes], self.process.stdin)
        self._replies = cast(IO[bytes], self.process.stdout)

    def ask(self, request: Message) -> Message:
        body = json.dumps(request).encode()
        with waiting_for(self.process):
            try:
                self._requests.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
                self._requests.flush()
                size = int(self._replies.readline().partition(b":")[2])
                self._replies.readline()
                return cast(Message, json.loads(self._replies.read(size).decode(errors="replace")))
            except (OSError, ValueError):
                raise WorkerEndedError(self._last_words()) from None

    def _last_words(self) -> str:
        with contextlib.suppress(OSError):
            self._requests.close()
        status = self.process.wait()
        how = f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
        self._errors.seek(0)
        return f"{self._errors.read().decode(errors='replace')}tt-compile {how}"

    def close(self) -> None:
        self.process.kill()
        with contextlib.suppress(OSError), self._errors, self.process:
            pass


@functools.cache
def _idle_workers(process_id: int) -> list[_Worker]:
    """By process, since a forked child must not talk to its parent's."""
    return []


def _take() -> _Worker:
    with contextlib.suppress(IndexError):
        # Ctrl-C at a prompt reaches the idle workers too.
        while (worker := _idle_workers(os.getpid()).pop()).process.poll() is not None:
            worker.close()
        return worker
    return _Worker()


def ask(request: Message) -> Message:
    worker = _take()
    is_sound = False
    try:
        reply = worker.ask(request)
        is_sound = all(diagnostic["kind"] != "backend" for diagnostic in reply["diagnostics"])
        return reply
    finally:
        if is_sound:
            _idle_workers(os.getpid()).append(worker)
        else:
            worker.close()


@atexit.register
def dismiss(keep: int = 0) -> None:
    """Ends idle workers, for their memory."""
    with contextlib.suppress(IndexError):
        while True:
            _idle_workers(os.getpid()).pop(keep).close()
