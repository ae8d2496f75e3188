"""One configuration of an autotuned kernel, compiled in two steps.

`start` launches the kernel as far as its request to the compiler, hands that to another thread, and
breaks off. The autotuner's first real launch then goes the whole way, and finds the reply waiting.
So Triton's hooks, errors and cache entries come once, on the program's own thread.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import types
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from triton.runtime.autotuner import Heuristics
from triton.runtime.jit import JITFunction

from ._backend import Scheduler, scheduler
from ._compiler import Reply, Request
from ._front_end import Translations
from ._patching import copy_with
from ._processes import Jobs


class _BreakOffError(Exception):
    pass


def innermost(function: Any) -> Any:
    return innermost(function.fn) if type(function) is Heuristics else function


def can_start_ahead(function: Any) -> bool:
    """Not behind a wrapper, a hook or a mode that would see the launch that is broken off."""
    knobs = sys.modules.get("triton.knobs")
    modes = sys.modules.get("triton.runtime._async_compile")
    return (
        getattr(innermost(function).run, "__func__", None) is JITFunction.run
        and not (knobs and getattr(knobs.runtime, "add_stages_inspection_hook", None))
        and not (modes and modes.active_mode.get())
    )


def _ending_in(function: Any, run: Callable[..., Any]) -> Any:
    """The same heuristics, around another `run`."""
    if type(function) is not Heuristics:
        return types.SimpleNamespace(run=run)
    return copy_with(function, fn=_ending_in(function.fn, run))


def _argument_identity(value: Any) -> Any:
    if value is None or isinstance(value, (int, float)):
        return value
    return value.data_ptr() if hasattr(value, "data_ptr") else object()


def _key(source: Any, options: dict[str, Any]) -> str:
    return f"{source.hash()}{options}"


class StandIn:
    """Takes a JITFunction's place in its own methods, with some attributes replaced."""

    def __init__(self, function: Any, **replaced: Any) -> None:
        self._function = function
        vars(self).update(replaced)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._function, name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For `super()` in a subclass's methods."""
        return type(self._function)

    def ASTSource(self, _: Any, *arguments: Any, **named: Any) -> Any:
        return self._function.ASTSource(self._function, *arguments, **named)

    def _do_compile(self, *arguments: Any, **named: Any) -> Any:
        return type(self._function)._do_compile(self, *arguments, **named)


class Trial:
    def __init__(self, function: Any, translations: Translations) -> None:
        self._function = innermost(function)
        self._heuristics = function
        self._translations = translations
        self._request: Request | None = None
        self._cached_kernels: dict[str, Any] = {}
        self.source: Any = None
        self.reply: Future[Reply] | None = None
        self.function = _ending_in(function, self._launch)
        # Equal for trials whose launches do the same. It is known after the first.
        self.launch_identity: Any = None

    def start(self, jobs: Jobs, arguments: tuple[Any, ...], named: dict[str, Any]) -> None:
        def submit(request: Request, job: Callable[[], Reply]) -> Reply:
            self._request, self.reply = request, jobs.submit(job)
            raise _BreakOffError

        def compile_ahead(source: Any, **options: Any) -> None:
            self.source = source
            self._cached_kernels[_key(source, options)] = self._compile(submit, source, **options)
            raise _BreakOffError

        silent = StandIn(
            self._function,
            compile=compile_ahead,
            pre_run_hooks=[],
            _call_hook=lambda *_, **__: None,
        )
        function = _ending_in(self._heuristics, functools.partial(JITFunction.run, silent))
        # The real launch meets the same error, and raises it.
        with contextlib.suppress(Exception):
            function.run(*arguments, **{**named, "warmup": True})

    def _compile(self, schedule: Scheduler, source: Any, **options: Any) -> Any:
        # Gluon's stages, and USE_IR_LOC, need a module of their own.
        if source.ext == "ttir" and not os.environ.get("USE_IR_LOC"):
            source.make_ir = functools.partial(self._translations.make_ir, source)
        before = scheduler.set(schedule)
        try:
            return self._function.compile(source, **options)
        finally:
            scheduler.reset(before)
            vars(source).pop("make_ir", None)

    def _collect(self, request: Request, job: Callable[[], Reply]) -> Reply:
        started, self.reply = self.reply, None
        is_started, self._request = request == self._request, None
        return started.result() if started and is_started else job()

    def _finish(self, source: Any, **options: Any) -> Any:
        """A hook that `start` did not run may have changed what is asked for."""
        kernel = self._cached_kernels.get(_key(source, options))
        return kernel or self._compile(self._collect, source, **options)

    def _launch(self, *arguments: Any, grid: Any, **named: Any) -> Any:
        if self.launch_identity:
            return self._function.run(*arguments, grid=grid, **named)
        grids = []

        def note_grid(bound: Any) -> Any:
            grids.append(tuple(grid(bound) if callable(grid) else grid))
            return grids[-1]

        stand_in = StandIn(self._function, compile=self._finish)
        kernel = JITFunction.run(stand_in, *arguments, grid=note_grid, **named)
        if kernel:
            passed = [each.name for each in self._function.params if not each.is_constexpr]
            values = [_argument_identity(named.get(name)) for name in passed]
            self.launch_identity = (kernel.kernel, kernel.metadata.shared, *grids, *values)
        return kernel
