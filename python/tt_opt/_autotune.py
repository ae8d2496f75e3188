"""Steps into Triton's autotuner, which prunes its configurations and then asks for each one's time.

Triton's own `run` asks for all. So its first question is answered by running the whole contest, and
the others from the results. Any other caller may pass over some, which must then not be launched:
they are only compiled ahead, a few at a time.
"""

from __future__ import annotations

import contextlib
import functools
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.autotuner import Autotuner
from triton.runtime.errors import OutOfResources

from ._autotune_rounds import Bench, Contest, Entrant
from ._autotune_trial import StandIn, Trial, can_start_ahead
from ._patching import copy_with
from ._processes import job_count
from ._settings import Settings

UNTIMED = [math.inf] * 3


@dataclass
class _Tuning:
    """Lasts from one pruning to the last question about its configurations."""

    unasked: list[Any]
    asks_for_all: bool
    results: dict[Any, Entrant] = field(default_factory=dict)
    trials: dict[Any, Trial] = field(default_factory=dict)
    has_chosen: bool = False

    def time(self, contest: Contest, config: Any) -> Any:
        if not self.asks_for_all:
            if config not in self.trials:
                others = [each for each in self.unasked if each not in self.trials]
                self.trials |= contest.compile_only([config, *others][: job_count()])
            return contest.time_alone(config, self.trials.pop(config))
        self.results = self.results or contest.run([config, *self.unasked])
        if (entrant := self.results.pop(config)).error:
            self.unasked, self.results = [], {}
            raise entrant.error
        return entrant.timing


def _tuning_of(tuner: Any, config: Any) -> _Tuning | None:
    tuning: _Tuning | None = vars(tuner).get("_tt_opt_tuning")
    if not tuning or config not in tuning.unasked:
        return None
    tuning.unasked.remove(config)
    return tuning


def _take_first_to_fit(tuner: Any, tuning: _Tuning, config: Any, arguments: Any, named: Any) -> Any:
    """For a device whose times mean nothing."""
    if tuning.has_chosen:
        return UNTIMED
    named = {**named, **config.all_kwargs()}
    if config.pre_hook:
        config.pre_hook({**tuner.nargs, **named})
    try:
        kernel = tuner.fn.run(*arguments, **{**named, "warmup": True})
        (kernel.result() if hasattr(kernel, "result") else kernel)._init_handles()
    except (OutOfResources, CompileTimeAssertionFailure):
        return UNTIMED
    tuning.has_chosen = True
    return [0.0] * len(UNTIMED)


def _warm_up_those_that_fit(tuner: Any, warmup: Any, arguments: Any, named: Any) -> list[Any]:
    """Triton finds that a kernel is too large only as it loads it."""

    def warm_up_one(*given: Any, **options: Any) -> Any:
        with contextlib.suppress(OutOfResources):
            return tuner.fn.warmup(*given, **options)

    lenient = copy_with(tuner, fn=StandIn(tuner.fn, warmup=warm_up_one))
    return [kernel for kernel in warmup(lenient, *arguments, **named) if kernel]


@functools.cache
def install(current_settings: Callable[[], Settings | None]) -> None:
    """Wraps the methods of Triton's class, once. With tt_opt disabled the wrappers do nothing."""
    prune_configs, warmup = Autotuner.prune_configs, Autotuner.warmup
    bench: Bench = Autotuner._bench
    check_disk_cache: Any = getattr(Autotuner, "check_disk_cache", None)

    @functools.wraps(prune_configs)
    def prune_and_remember(tuner: Any, *arguments: Any, **named: Any) -> Any:
        configs = prune_configs(tuner, *arguments, **named)
        if current_settings():
            configs = list(configs)
            is_tritons_run = sys._getframe(1).f_code.co_filename == bench.__code__.co_filename
            has_tritons_bench = getattr(tuner._bench, "__func__", None) is time_config
            tuner._tt_opt_tuning = _Tuning(
                list(dict.fromkeys(configs)), is_tritons_run and has_tritons_bench
            )
        return configs

    @functools.wraps(bench)
    def time_config(tuner: Any, /, *arguments: Any, config: Any, **named: Any) -> Any:
        settings, tuning = current_settings(), _tuning_of(tuner, config)
        if settings and settings.device:
            return _take_first_to_fit(tuner, tuning or _Tuning([], False), config, arguments, named)
        if settings and tuning and can_start_ahead(tuner.fn):
            return tuning.time(Contest(tuner, bench, arguments, named), config)
        return bench(tuner, *arguments, config=config, **named)

    @functools.wraps(warmup)
    def warm_up(tuner: Any, /, *arguments: Any, **named: Any) -> Any:
        if current_settings():
            return _warm_up_those_that_fit(tuner, warmup, arguments, named)
        return warmup(tuner, *arguments, **named)

    def keep_only_real_timings(tuner: Any, key: Any, *rest: Any) -> Any:
        settings = current_settings()
        # Triton keeps nothing on disk for an empty key.
        return check_disk_cache(tuner, () if settings and settings.device else key, *rest)

    Autotuner.prune_configs, Autotuner._bench = prune_and_remember, time_config
    Autotuner.warmup = warm_up
    if check_disk_cache:
        Autotuner.check_disk_cache = keep_only_real_timings
