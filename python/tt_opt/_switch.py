"""Turns our back end on and off, in this process and in the Python processes that it starts.

A child learns the settings from the environment, through startup/sitecustomize.py. Triton reads its
own settings when it is imported, so the back end goes in only once the program has imported it.
"""

from __future__ import annotations

import dataclasses
import gc
import getpass
import importlib.util
import json
import os
import sys
import tempfile
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

from ._compiler import Settings
from ._versions import triton_version

VARIABLE = "TT_OPT_SETTINGS"
CACHE_FOLDER = "TORCHINDUCTOR_CACHE_DIR"
CACHE_TAG = "TORCH_COMPILE_CACHE_KEY_TAG"
STARTUP_FOLDER = str(Path(__file__).parent / "startup")


@dataclasses.dataclass
class _State:
    settings: Settings | None = None
    tritons_backend: Any = None
    # What the variables that we set held before; None for those that were not set.
    environment: dict[str, str | None] = dataclasses.field(default_factory=dict)


_state = _State()


class _AfterImportingTriton:
    """An import hook that finds nothing itself, and acts once."""

    @classmethod
    def find_spec(cls, name: str, *_: Any) -> ModuleSpec | None:
        if name != "triton":
            return None
        sys.meta_path.remove(cls)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            sys.meta_path.insert(0, cls)
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_install(module: ModuleType) -> None:
                execute(module)
                _install()

            spec.loader.exec_module = execute_and_install  # type: ignore[method-assign]
        return spec


def _forget_kernels() -> None:
    """Drops what the other compiler left in memory. On disk, the two have different keys."""
    from triton.runtime.autotuner import Autotuner
    from triton.runtime.jit import JITFunction

    for item in gc.get_objects():
        # Not isinstance, which would wake lazy proxies by asking for their class.
        if issubclass(type(item), (JITFunction, Autotuner)):
            (item.device_caches if hasattr(item, "device_caches") else item.cache).clear()


def _install() -> None:
    """Makes Triton's table of back ends follow the settings."""
    triton_version()
    from triton.backends import backends

    from ._backend import Backend

    theirs = _state.tritons_backend = _state.tritons_backend or backends["nvidia"]
    ours = type("Backend", (Backend,), {"settings": _state.settings})
    backends["nvidia"] = dataclasses.replace(theirs, compiler=ours) if _state.settings else theirs


def _refresh_torch() -> None:
    """torch.compile remembers the back end, and its workers were started with the old one."""
    for name in ("triton_backend", "triton_hash_with_backend"):
        if cached := getattr(sys.modules.get("torch.utils._triton"), name, None):
            cached.cache_clear()
    if workers := sys.modules.get("torch._inductor.async_compile"):
        workers.shutdown_compile_workers()
    config: Any = sys.modules.get("torch.compiler.config")
    if hasattr(config, "cache_key_tag"):
        config.cache_key_tag = os.environ.get(CACHE_TAG, "")


def _apply(settings: Settings | None) -> None:
    _state.settings = settings
    if "triton" in sys.modules:
        _install()
        _forget_kernels()
        _refresh_torch()
    elif _AfterImportingTriton not in sys.meta_path:
        sys.meta_path.insert(0, _AfterImportingTriton)


def _restore_environment() -> None:
    for name, value in _state.environment.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _export(settings: Settings) -> None:
    # torch.compile stores cubins with its graphs, under keys that do not name Triton's back end.
    # Only newer versions read the tag.
    key = settings.cache_key()
    folder = os.environ.get(CACHE_FOLDER) or os.path.join(
        tempfile.gettempdir(), f"torchinductor_{getpass.getuser()}"
    )
    changes = {
        CACHE_FOLDER: os.path.join(folder, key),
        CACHE_TAG: os.environ.get(CACHE_TAG, "") + key,
        "PYTHONPATH": os.pathsep.join(filter(None, [STARTUP_FOLDER, os.environ.get("PYTHONPATH")])),
    }
    _state.environment = {name: os.environ.get(name) for name in changes}
    inherited = {"settings": dataclasses.asdict(settings), "environment": _state.environment}
    os.environ.update(changes, **{VARIABLE: json.dumps(inherited)})
    # torch gives its workers sys.path as their PYTHONPATH. The script's own folder stays first.
    if STARTUP_FOLDER not in sys.path:
        sys.path.insert(1, STARTUP_FOLDER)


def turn_on(settings: Settings) -> None:
    if settings != _state.settings:
        _restore_environment()
        _export(settings)
        _apply(settings)


def turn_off() -> None:
    if _state.settings:
        _restore_environment()
        _state.environment = {}
        os.environ.pop(VARIABLE, None)
        _apply(None)


def follow_parent() -> None:
    inherited = json.loads(os.environ[VARIABLE])
    _state.environment = inherited["environment"]
    _apply(Settings(**inherited["settings"]))
