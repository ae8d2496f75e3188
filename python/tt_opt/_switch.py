"""Turns our back end on and off, in this process and in the Python processes that it starts.

A new interpreter learns the settings from the environment, through startup/sitecustomize.py.
"""

from __future__ import annotations

import dataclasses
import gc
import multiprocessing
import sys
from collections.abc import Iterator
from typing import Any

from . import _environment, _inductor
from ._imports import once_imported
from ._settings import Settings
from ._versions import triton_version


@dataclasses.dataclass
class _State:
    settings: Settings | None = None
    tritons_backend: Any = None
    # In later Tritons a kernel that is freed unloads its code, which a CUDA graph may still launch.
    forgotten: list[Any] = dataclasses.field(default_factory=list)


_state = _State()


def current_settings() -> Settings | None:
    return _state.settings


def _all_objects() -> Iterator[Any]:
    objects = gc.get_objects()
    yield from objects
    if any(each is sys.modules for each in objects):
        return
    # The collector does not list what gc.freeze() has set aside, but it still follows references.
    found = [sys.modules, *objects]
    for frame in sys._current_frames().values():
        while frame:
            found.append(frame.f_locals)
            frame = frame.f_back  # type: ignore[assignment]
    seen = {id(each): each for each in found}
    while found:
        reached = {id(each): each for each in filter(gc.is_tracked, gc.get_referents(*found))}
        found = [reached[key] for key in reached.keys() - seen.keys()]
        seen.update(reached)
        yield from found


def _forget_kernels() -> None:
    """Drops what the other compiler left in memory. On disk, the two have different keys."""
    from triton.runtime.autotuner import Autotuner
    from triton.runtime.jit import JITFunction

    # Not isinstance, which would wake lazy proxies by asking for their class.
    for item in [
        each for each in _all_objects() if issubclass(type(each), (JITFunction, Autotuner))
    ]:
        cache = item.device_caches if hasattr(item, "device_caches") else item.cache
        if isinstance(cache, dict):  # A subclass may keep its choices in a database.
            _state.forgotten += cache.values()
            cache.clear()


def backend_class(settings: Settings | None) -> Any:
    from triton.backends.nvidia.compiler import CUDABackend

    from ._backend import Backend

    if not (settings and settings.ours):
        return CUDABackend
    return type("Backend", (Backend,), {"settings": settings, "__module__": Backend.__module__})


def _install() -> None:
    """Makes Triton's back end and driver follow the settings."""
    triton_version()
    from triton.backends import backends

    from . import _autotune, _device, _l1_cache, _lazy_stages

    settings = _state.settings
    theirs = _state.tritons_backend = _state.tritons_backend or backends["nvidia"]
    ours = dataclasses.replace(theirs, compiler=backend_class(settings))
    backends["nvidia"] = ours if settings and settings.ours else theirs
    _autotune.install(current_settings)
    _l1_cache.install()
    _lazy_stages.install()
    _device.select(settings)


def _stand_in_for_cuda() -> None:
    from . import _torch_on_cpu

    _torch_on_cpu.select(_state.settings)


class _Heirloom:
    """multiprocessing pickles this for each child. One that comes from a fork server has the
    environment that the server started with, and would not hear of a later switch."""

    def __reduce__(self) -> Any:
        return _inherit, (_state.settings,)


def _inherit(settings: Settings | None) -> _Heirloom:
    switch_to(settings)
    return _Heirloom()


def _apply(settings: Settings | None) -> None:
    has_device = any(each and each.device for each in (settings, _state.settings))
    if "triton" in sys.modules:
        _forget_kernels()
    _state.settings = settings
    once_imported("triton", _install)
    if has_device:
        once_imported("torch", _stand_in_for_cuda)
    _inductor.install()
    _inductor.refresh(settings.cache_key() if settings else "")
    multiprocessing.current_process()._config["tt_opt"] = _Heirloom()  # type: ignore[attr-defined]


def switch_to(settings: Settings | None) -> None:
    """None goes back to Triton's compiler."""
    if settings != _state.settings:
        _environment.withdraw()
        if settings:
            _environment.export(settings)
        _apply(settings)


def follow_parent() -> None:
    _apply(_environment.inherited())
