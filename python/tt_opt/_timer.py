"""Asks an autotuner's timer for a shorter measurement than it would make by itself."""

from __future__ import annotations

from typing import Any
from unittest import mock

from triton.runtime import driver

WARMUP_SHARE = 1 / 4


class Timer:
    """Triton's own timer can be hurried, also inside one of the program's that only wraps it."""

    def __init__(self, tuner: Any) -> None:
        self._tuner = tuner
        self.was_hurried = False

    def __call__(self, launch: Any, quantiles: Any, milliseconds: int) -> Any:
        tritons = driver.active.get_benchmarker()

        def hurried(function: Any, *lengths: Any, **named: Any) -> Any:
            if not lengths and named.keys().isdisjoint(["warmup", "rep"]):
                named.update(warmup=milliseconds * WARMUP_SHARE, rep=milliseconds)
                self.was_hurried = True
            return tritons(function, *lengths, **named)

        if self._tuner.do_bench is tritons:
            return hurried(launch, quantiles=quantiles)
        with mock.patch.object(driver.active, "get_benchmarker", lambda: hurried):
            return self._tuner.do_bench(launch, quantiles=quantiles)
