"""Autotuning with all the configurations compiled at once, and timed as they arrive.

Each is timed briefly. Only those that may be the best are timed again, for longer.
"""

from __future__ import annotations

import contextlib
import functools
import math
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass
from typing import Any

from triton.runtime import driver

from . import _workers
from ._autotune_trial import Trial
from ._front_end import Translations
from ._launch import takes_descriptors
from ._patching import copy_with
from ._processes import Jobs, job_count
from ._progress import Progress
from ._timer import Timer

Bench = Callable[..., Any]


@dataclass(frozen=True)
class _Round:
    milliseconds: int  # For each configuration. Triton gives every one 125.
    entrants: int = 0  # The most that are let in...
    margin: float = 0  # ...of those within this factor of the best so far.


# TUNING: chosen so that the rounds of one kernel take less time than its slowest compile.
FIRST_ROUND = _Round(2)
LATER_ROUNDS = (_Round(8, entrants=8, margin=1.15), _Round(25, entrants=3, margin=1.03))
# TUNING: replies that may wait to be timed, for each job; enough to keep the cores busy.
AHEAD_PER_JOB = 4
PROGRESS_SECONDS = 0.25


class _TimedAlready(BaseException):
    """Passes through a timer of the program's, whatever errors that catches."""


@dataclass(eq=False)
class Entrant:
    config: Any
    index: int
    trial: Trial
    launch: Callable[[], Any] | None = None  # With the autotuner's hooks around it.
    twin: Entrant | None = None  # That does the same, and is timed for both.
    timing: Any = None  # The median and then other quantiles, or one number.
    error: Exception | None = None

    @property
    def _has_quantiles(self) -> bool:
        return isinstance(self.timing, (list, tuple))

    @property
    def median(self) -> Any:
        return self.timing[0] if self._has_quantiles else self.timing

    @property
    def low(self) -> Any:
        return min(self.timing) if self._has_quantiles else self.timing

    def raise_median_to(self, floor: float) -> None:
        median, kind = max(self.median, floor), type(self.timing)
        self.timing = kind([median, *self.timing[1:]]) if self._has_quantiles else median


def _work_for_a_warp(entrant: Entrant) -> float:
    """A guess at how long it compiles, so that the longest start first."""
    sizes = [value for value in entrant.config.kwargs.values() if isinstance(value, int) and value]
    return float(abs(math.prod(sizes)) / (entrant.config.num_warps or 1))


def _build_launcher(source: Any) -> None:
    """Up to Triton 3.6, a kernel's first launch waits for a C compiler. It can run beside ours."""
    # Only for descriptors does the C code depend on the metadata. Triton caches what it has built
    # before it reads the rest, and finds that missing.
    if not takes_descriptors(source):
        with contextlib.suppress(Exception):
            driver.active.launcher_cls(source, None)


class Contest:
    def __init__(
        self, tuner: Any, bench: Bench, arguments: tuple[Any, ...], named: dict[str, Any]
    ) -> None:
        self.tuner, self.bench, self.arguments, self.named = tuner, bench, arguments, named
        self.timer = Timer(tuner)
        self.by_identity: dict[Any, Entrant] = {}
        self.quantiles: Any = None
        self.first_error = math.inf

    def run(self, configs: list[Any]) -> dict[Any, Entrant]:
        entrants = self._entrants(configs)
        try:
            self._compile(entrants, self._enter)
            if self.timer.was_hurried and self.first_error == math.inf:
                self._run_later_rounds()
        finally:
            for entrant in entrants:
                entrant.launch = None  # It holds the program's tensors, in a cycle.
        return {entrant.config: entrant.twin or entrant for entrant in entrants}

    def compile_only(self, configs: list[Any]) -> dict[Any, Trial]:
        entrants = self._entrants(configs)
        self._compile(entrants, lambda _: None)
        return {entrant.config: entrant.trial for entrant in entrants}

    def time_alone(self, config: Any, trial: Trial, **replaced: Any) -> Any:
        """Triton's own method runs the hooks, and knows which errors only rule one out."""
        tuner = copy_with(self.tuner, fn=trial.function, **replaced)
        return self.bench(tuner, *self.arguments, config=config, **self.named)

    def _entrants(self, configs: list[Any]) -> list[Entrant]:
        translations = Translations()
        return [
            Entrant(config, index, Trial(self.tuner.fn, translations))
            for index, config in enumerate(configs)
        ]

    def _compile(self, entrants: list[Entrant], on_ready: Callable[[Entrant], None]) -> None:
        try:
            with Jobs(job_count()) as jobs, Progress(self.tuner.base_fn, len(entrants)) as progress:
                for entrant in self._as_compiled(entrants, jobs, progress):
                    on_ready(entrant)
                    progress.advance()
        finally:
            _workers.dismiss(keep=1)

    def _as_compiled(
        self, entrants: list[Entrant], jobs: Jobs, progress: Progress
    ) -> Iterator[Entrant]:
        waiting = deque(sorted(entrants, key=_work_for_a_warp, reverse=True))
        started: list[Entrant] = []
        launcher = None
        while waiting or started:
            while waiting and len(started) < AHEAD_PER_JOB * job_count():
                started.append(entrant := self._start(waiting.popleft(), jobs))
                if not launcher and entrant.trial.reply:
                    launcher = jobs.submit(functools.partial(_build_launcher, entrant.trial.source))
            if launcher:
                launcher.result()
            replies = {entrant: entrant.trial.reply for entrant in started}
            ready = next((each for each, it in replies.items() if not it or it.done()), None)
            if ready:
                started.remove(ready)
                yield ready
            else:
                wait(filter(None, replies.values()), PROGRESS_SECONDS, FIRST_COMPLETED)
                progress.show()
            # Triton stops at the first error in the list's order.
            waiting = deque(entrant for entrant in waiting if entrant.index < self.first_error)
            started = [entrant for entrant in started if entrant.index < self.first_error]

    def _start(self, entrant: Entrant, jobs: Jobs) -> Entrant:
        named = {**self.named, **entrant.config.all_kwargs()}
        with contextlib.suppress(Exception):
            # This hook may change an argument's type, as by setting a descriptor's block shape.
            if entrant.config.pre_hook:
                entrant.config.pre_hook({**self.tuner.nargs, **named})
            entrant.trial.start(jobs, self.arguments, named)
        return entrant

    def _enter(self, entrant: Entrant) -> None:
        first_round = functools.partial(self._run_first_round, entrant)
        try:
            entrant.timing = self.time_alone(entrant.config, entrant.trial, do_bench=first_round)
        except Exception as error:
            entrant.error = error
            self.first_error = min(self.first_error, entrant.index)

    def _identity(self, entrant: Entrant) -> Any:
        config = entrant.config
        sees_config = config.pre_hook or getattr(self.tuner, "user_defined_pre_hook", False)
        hooks = (id(config.pre_hook), repr(config.kwargs)) if sees_config else None
        return entrant.trial.launch_identity, hooks

    def _run_first_round(self, entrant: Entrant, launch: Callable[[], Any], quantiles: Any) -> Any:
        # A timer may watch what the first launch does to the GPU, so that too is left to it.
        def launch_unless_timed() -> None:
            is_first = not entrant.trial.launch_identity
            launch()
            if is_first and self._identity(entrant) in self.by_identity:
                raise _TimedAlready

        try:
            timing = self.timer(launch_unless_timed, quantiles, FIRST_ROUND.milliseconds)
        except _TimedAlready:
            entrant.twin = twin = self.by_identity[self._identity(entrant)]
            return twin.timing
        entrant.launch, self.quantiles = launch, quantiles
        self.by_identity[self._identity(entrant)] = entrant
        return timing

    def _run_later_rounds(self) -> None:
        everyone = left = list(self.by_identity.values())
        for this in LATER_ROUNDS:
            # By the low quantile, which the compilers that ran meanwhile disturb least.
            left = sorted(left, key=lambda entrant: entrant.low)[: this.entrants]
            left = [each for each in left if each.low <= left[0].median * this.margin]
            for entrant in left if len(left) > 1 else []:
                entrant.timing = self.timer(entrant.launch, self.quantiles, this.milliseconds)
        # A brief run meets a cooler GPU, so one that dropped out may seem to beat the winner.
        floor = math.nextafter(min((entrant.median for entrant in left), default=0), math.inf)
        for entrant in set(everyone) - set(left):
            entrant.raise_median_to(floor)
