"""Puts the tt-opt compiler behind Triton's JIT, keeping Triton's front end and launcher.

    import tt_opt
    tt_opt.enable()

or, with no edit to the program, `python -m tt_opt script.py`.
"""

from __future__ import annotations

from collections.abc import Iterable

from . import _switch
from ._capture import capture
from ._compiler import CompileError
from ._launch import KernelFaultError
from ._settings import Settings
from ._versions import UnsupportedTritonError, triton_version

__all__ = [
    "CompileError",
    "KernelFaultError",
    "UnsupportedTritonError",
    "capture",
    "disable",
    "enable",
]


def enable(
    target: str | None = None,
    *,
    fallback: bool = False,
    device: str | None = None,
    leave: str | Iterable[str] = (),
    remarks: bool = False,
) -> None:
    """Compiles every kernel from now on with tt-opt, here and in Python processes started later.

    `target`, such as "sm_61", takes an older GPU's code path in place of the present one's. With
    `fallback`, a kernel that tt-opt refuses goes to Triton with a warning, rather than raising
    CompileError. `device`, "sim" or "ref", runs kernels without a GPU, as `target` would. Triton
    compiles the kernels that `leave` names, perhaps with `*`. With `remarks`, the compiler says on
    standard error what it chose for each kernel, and what it could not optimize.
    """
    triton_version()
    names = (leave,) if isinstance(leave, str) else tuple(leave)
    _switch.switch_to(Settings.checked(target, fallback, device, leave=names, remarks=remarks))


def disable() -> None:
    """Goes back to Triton's own compiler."""
    _switch.switch_to(None)
