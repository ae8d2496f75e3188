"""Asks an autotuner's timer for a shorter measurement than it would make by itself."""

from __future__ import annotations

import functools
from contextvars import ContextVar
from typing import Any

from triton.runtime import driver

WARMUP_SHARE = 1 / 4

# Each thread has its own, since several may tune at once.
_hurry: ContextVar[tuple[Timer, int] | None] = ContextVar("hurry", default=None)


def _hurried(benchmarker: Any, function: Any, *lengths: Any, **named: Any) -> Any:
    if (hurry := _hurry.get()) and not lengths and named.keys().isdisjoint(["warmup", "rep"]):
        timer, milliseconds = hurry
        named.update(warmup=milliseconds * WARMUP_SHARE, rep=milliseconds)
        timer.was_hurried = True
    return benchmarker(function, *lengths, **named)


def _intercept_benchmarker() -> None:
    """For good, but it changes nothing outside a Timer."""
    get_tritons = driver.active.get_benchmarker

    def get_benchmarker() -> Any:
        return functools.partial(_hurried, get_tritons()) if _hurry.get() else get_tritons()

    if getattr(get_tritons, "__code__", None) is not get_benchmarker.__code__:
        driver.active.get_benchmarker = get_benchmarker


class Timer:
    """Triton's own timer can be hurried, also inside one of the program's that only wraps it."""

    def __init__(self, tuner: Any) -> None:
        self._tuner = tuner
        self.was_hurried = False

    def __call__(self, launch: Any, quantiles: Any, milliseconds: int) -> Any:
        measure = self._tuner.do_bench
        if measure is driver.active.get_benchmarker():
            measure = functools.partial(_hurried, measure)
        else:
            _intercept_benchmarker()
        before = _hurry.set((self, milliseconds))
        try:
            return measure(launch, quantiles=quantiles)
        finally:
            _hurry.reset(before)
