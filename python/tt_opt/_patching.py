"""Ways to make code of Triton's or PyTorch's act differently."""

from __future__ import annotations

import contextlib
import types
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    """Unlike mock.patch, it keeps what the program has put there meanwhile."""
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if getattr(owner, name) is value:
            setattr(owner, name, original)


def with_other_globals(function: Any, **names: Any) -> Any:
    """A copy, so that other callers and threads see no change."""
    plain = getattr(function, "__func__", function)
    scope = {**plain.__globals__, **names}
    copy = types.FunctionType(plain.__code__, scope, None, plain.__defaults__, plain.__closure__)
    return copy if plain is function else types.MethodType(copy, function.__self__)


def copy_with(original: Any, **attributes: Any) -> Any:
    """copy.copy would never return from a class that forwards the attributes that it lacks."""
    copy = object.__new__(type(original))
    vars(copy).update(vars(original), **attributes)
    return copy
