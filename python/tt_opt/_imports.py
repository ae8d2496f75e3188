"""Acts on a module once the program has imported it. Triton and PyTorch read their settings as they
are imported, and take seconds, so we never import them first."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_actions: dict[str, list[Callable[[], Any]]] = {}


class _Finder:
    """Finds nothing itself."""

    _searching: set[str] = set()

    @classmethod
    def find_spec(cls, name: str, *_: Any) -> ModuleSpec | None:
        if name not in _actions or name in cls._searching:
            return None
        cls._searching.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            cls._searching.discard(name)
        if spec and spec.loader:
            loader, execute = spec.loader, spec.loader.exec_module

            def execute_and_act(module: ModuleType) -> None:
                del loader.exec_module
                execute(module)
                for action in _actions.pop(name, []):
                    action()

            loader.exec_module = execute_and_act  # type: ignore[method-assign]
        return spec


def once_imported(name: str, action: Callable[[], Any]) -> None:
    if name in sys.modules:
        action()
        return
    if action not in _actions.setdefault(name, []):
        _actions[name].append(action)
    if _Finder not in sys.meta_path:
        sys.meta_path.insert(0, _Finder)
