"""Steps into Triton's autotuner, which prunes its configurations and then asks for each one's time.

Its first question is answered by running the whole contest, and the others from the results.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.autotuner import Autotuner
from triton.runtime.errors import OutOfResources

from ._contest import Bench, Contest
from ._settings import Settings
from ._trial import can_start_ahead

UNTIMED = [math.inf] * 3


def _is_plain(tuner: Any) -> bool:
    """A subclass that prunes or times in its own way may pass over some configurations."""
    methods = ("prune_configs", "_bench")
    return all(
        getattr(getattr(tuner, name), "__func__", None) is getattr(Autotuner, name)
        for name in methods
    )


def _time_in_contest(tuner: Any, bench: Bench, config: Any, arguments: Any, named: Any) -> Any:
    configs = vars(tuner).pop("_tt_opt_pruned", [])
    if config in configs and _is_plain(tuner) and can_start_ahead(tuner.fn):
        tuner._tt_opt_results = Contest(tuner, bench, arguments, named).run(configs)
    entrant = getattr(tuner, "_tt_opt_results", {}).pop(config, None)
    if not entrant:
        return bench(tuner, *arguments, config=config, **named)
    if entrant.error:
        tuner._tt_opt_results = {}
        raise entrant.error
    return entrant.timing


def _take_first_to_fit(tuner: Any, config: Any, arguments: Any, named: Any) -> Any:
    """For a device whose times mean nothing."""
    if vars(tuner).pop("_tt_opt_pruned", None):
        tuner._tt_opt_has_chosen = False
    if getattr(tuner, "_tt_opt_has_chosen", False):
        return UNTIMED
    named = {**named, **config.all_kwargs()}
    if config.pre_hook:
        config.pre_hook({**tuner.nargs, **named})
    try:
        tuner.fn.run(*arguments, **{**named, "warmup": True})._init_handles()
    except (OutOfResources, CompileTimeAssertionFailure):
        return UNTIMED
    tuner._tt_opt_has_chosen = True
    return [0.0] * len(UNTIMED)


@functools.cache
def install(current_settings: Callable[[], Settings | None]) -> None:
    """Wraps the methods of Triton's class, once. With tt_opt disabled the wrappers do nothing."""
    prune_configs, bench = Autotuner.prune_configs, Autotuner._bench
    check_disk_cache: Any = getattr(Autotuner, "check_disk_cache", None)

    @functools.wraps(prune_configs)
    def prune_and_remember(tuner: Any, *arguments: Any, **named: Any) -> Any:
        configs = prune_configs(tuner, *arguments, **named)
        if current_settings():
            configs = tuner._tt_opt_pruned = list(configs)
            tuner._tt_opt_results = {}
        return configs

    @functools.wraps(bench)
    def time_config(tuner: Any, /, *arguments: Any, config: Any, **named: Any) -> Any:
        if not (settings := current_settings()):
            return bench(tuner, *arguments, config=config, **named)
        if settings.device:
            return _take_first_to_fit(tuner, config, arguments, named)
        return _time_in_contest(tuner, bench, config, arguments, named)

    def keep_only_real_timings(tuner: Any, key: Any, *rest: Any) -> Any:
        settings = current_settings()
        # Triton keeps nothing on disk for an empty key.
        return check_disk_cache(tuner, () if settings and settings.device else key, *rest)

    Autotuner.prune_configs, Autotuner._bench = prune_and_remember, time_config
    if check_disk_cache:
        Autotuner.check_disk_cache = keep_only_real_timings
