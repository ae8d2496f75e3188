"""One launch, run as each compiler makes it. Its buffers end as they began."""

from __future__ import annotations

import dataclasses
import functools
import re
import statistics
from collections.abc import Callable
from typing import Any

from triton.backends.nvidia.compiler import CUDAOptions
from triton.compiler import compiler
from triton.runtime import driver

from . import _switch
from ._buffers import Buffer, Difference, buffers_of
from ._capture import own_warps
from ._compare_report import Row
from ._patching import with_other_globals
from ._settings import Settings

Call = Callable[[], Any]

# What running a kernel again would do that putting its arguments back does not undo.
UNREPEATABLE = {
    re.compile(r"\btt\.int_to_ptr\b|ptr<!tt\.ptr"): "it finds its pointers in memory or in numbers",
    re.compile(r"\btt\.print\b"): "it prints",
}
# TUNING: as triton.testing.do_bench. Clearing it also keeps the GPU busy while a launch is queued.
CACHE_BYTES = 256 << 20
# TUNING: chosen so that timing a kernel takes less than compiling it.
ROUNDS, FEWEST_ROUNDS, MICROSECONDS = 15, 3, 100_000


class Gpu:
    @property
    def _torch(self) -> Any:
        import torch

        return torch

    def is_recording_a_graph(self) -> bool:
        return bool(self._torch.cuda.is_current_stream_capturing())

    def synchronize(self) -> None:
        self._torch.cuda.synchronize()

    def _measure(self, calls: list[Call], prepare: Call) -> list[float]:
        cache = self._torch.empty(CACHE_BYTES // 4, dtype=self._torch.int32, device="cuda")
        events = [[self._torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in calls]
        for call, (start, end) in zip(calls, events):
            prepare()
            cache.zero_()
            start.record()
            call()
            end.record()
        self.synchronize()
        return [1000 * start.elapsed_time(end) for start, end in events]

    def time(self, calls: list[Call], prepare: Call) -> list[float]:
        """Each one's median, in microseconds. They take turns, so a drifting clock meets all."""
        fit = int(MICROSECONDS / (sum(self._measure(calls, prepare)) + 1))
        times = self._measure(calls * min(max(fit, FEWEST_ROUNDS), ROUNDS), prepare)
        return [statistics.median(times[index :: len(calls)]) for index in range(len(calls))]


def _options_of(kernel: Any) -> dict[str, Any]:
    names = (field.name for field in dataclasses.fields(CUDAOptions))
    options = {name: getattr(kernel.metadata, name) for name in names}
    options["num_warps"] = own_warps(kernel)
    return {name: tuple(it) if isinstance(it, list) else it for name, it in options.items()}


def _compile_again(kernel: Any, settings: Settings | None) -> Any:
    backend = _switch.backend_class(settings)
    compile_with = with_other_globals(compiler.compile, make_backend=backend)
    source = getattr(kernel.src, "path", kernel.src)
    made = compile_with(source, kernel.metadata.target, _options_of(kernel))
    made._init_handles()
    return made


class Duel:
    """`gpu` is None in the simulator, whose times mean nothing."""

    def __init__(self, grid: list[int], arguments: tuple[Any, ...], gpu: Gpu | None) -> None:
        self._grid, self._arguments, self._gpu = grid, arguments, gpu
        self._buffers: list[Buffer] = []

    def hold(self, row: Row, kernel: Any, settings: Settings) -> None:
        """Fills in the row, as far as it gets."""
        is_ours = hasattr(kernel.metadata, "tt_opt_target")
        try:
            ours = _compile_again(kernel, settings)
        except Exception as error:
            row.conclude("refused", error)
            return
        row.remarks = [
            {key: remark[key] for key in ("file", "line", "message")}
            for remark in ours.metadata.tt_opt_remarks
        ]
        try:
            theirs = _compile_again(kernel, None) if is_ours else kernel
            theirs._init_handles()
            self._save_buffers(theirs)
        except Exception as error:
            row.conclude("not run", error)
            return
        try:
            self._run_both(row, theirs, ours)
        finally:
            for buffer in self._buffers:
                buffer.restore()
            self._synchronize()

    def _synchronize(self) -> None:
        if self._gpu:
            self._gpu.synchronize()

    def _save_buffers(self, kernel: Any) -> None:
        text = kernel.asm.get("ttir") or kernel.asm.get("ttgir")
        if not text:
            raise ValueError("Triton kept none of its IR")
        for pattern, reason in UNREPEATABLE.items():
            if pattern.search(text):
                raise ValueError(reason)
        self._synchronize()
        self._buffers = buffers_of(kernel.src, self._arguments)

    def _launch(self, kernel: Any) -> None:
        stream = driver.active.get_current_stream(driver.active.get_current_device())
        handles = stream, kernel.function, kernel.packed_metadata
        kernel.run(*self._grid, *handles, None, None, None, *self._arguments)

    def _answer_of(self, kernel: Any) -> list[Any]:
        self._launch(kernel)
        self._synchronize()
        answer = [buffer.if_changed() for buffer in self._buffers]
        for buffer in self._written(answer):
            buffer.restore()
        return answer

    def _written(self, *answers: list[Any]) -> list[Buffer]:
        return [
            buffer
            for buffer, *contents in zip(self._buffers, *answers)
            if any(each is not buffer.before for each in contents)
        ]

    def _differences(self, got: list[Any], expected: list[Any]) -> list[Difference]:
        runs = zip(self._buffers, got, expected)
        return [each for buffer, *pair in runs for each in buffer.differences(*pair)]

    def _run_both(self, row: Row, theirs: Any, ours: Any) -> None:
        verdict_on_error = "not run"
        try:
            expected = self._answer_of(theirs)
            verdict_on_error = "faults"
            got = self._answer_of(ours)
        except Exception as error:
            row.conclude(verdict_on_error, error)
            return
        row.differences = self._differences(got, expected)
        row.verdict = "close" if row.differences else "same"
        if not all(each.is_rounding for each in row.differences):
            again = self._differences(self._answer_of(theirs), expected)
            row.verdict = "differs" if all(each.is_rounding for each in again) else "varies"
        if self._gpu:
            self._time(row, self._gpu, [theirs, ours], self._written(got, expected))

    def _time(self, row: Row, gpu: Gpu, kernels: list[Any], written: list[Buffer]) -> None:
        """Every run starts from the same contents, which may be counters or locks."""

        def prepare() -> None:
            for buffer, copy in zip(written, copies):
                buffer.storage.copy_(copy)

        calls: list[Call] = [functools.partial(self._launch, kernel) for kernel in kernels]
        try:
            copies = [buffer.storage.clone() for buffer in written]
            row.triton_us, row.tt_opt_us = gpu.time(calls, prepare)
        except RuntimeError as error:  # As when the GPU's memory is full.
            row.reason = f"not timed: {error}"
