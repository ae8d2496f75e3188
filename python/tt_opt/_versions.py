"""The versions of Triton that we know, and how their launchers differ.

A nightly or a vendor's build lies between two releases, whichever number it bears, so the launcher
itself is asked.
"""

from __future__ import annotations

import functools
import inspect
import os
import re
from types import SimpleNamespace
from typing import Any

OLDEST = (3, 1)
NEWEST = (3, 9)


class UnsupportedTritonError(RuntimeError):
    """Triton is missing, or is a version that tt_opt does not know."""


def triton_version() -> tuple[int, int]:
    known = f"tt_opt works with Triton {OLDEST[0]}.{OLDEST[1]} to {NEWEST[0]}.{NEWEST[1]}"
    try:
        import triton
    except ImportError as error:
        raise UnsupportedTritonError(f"{known}, but cannot import it: {error}") from error
    found = re.match(r"v?(\d+)\.(\d+)", triton.__version__)
    version = (int(found[1]), int(found[2])) if found else (0, 0)
    if not OLDEST <= version <= NEWEST:
        raise UnsupportedTritonError(
            f"{known}, and this is {triton.__version__}, whose launcher may differ; "
            "install one of those, or a newer tt_opt"
        )
    return version


def is_set(variable: str) -> bool:
    """Reads one of Triton's switches, which every version keeps in the environment."""
    return os.environ.get(variable, "").lower() in ("1", "true", "on", "yes", "y")


@functools.cache
def scratch_parameters() -> int:
    """How many of the global and the profile scratch pointers the launcher passes."""
    from triton.backends.nvidia.driver import CudaLauncher

    names = CudaLauncher.__init__.__code__.co_names
    return ("global_scratch_size" in names) + ("profile_scratch_size" in names)


def spread_descriptor(descriptor: Any) -> list[Any]:
    """The arguments that the launcher passes for a descriptor that is not a tensor map."""
    from triton.backends.nvidia.driver import make_tensordesc_arg

    unused = [None] * (len(inspect.signature(make_tensordesc_arg).parameters) - 1)
    return list(make_tensordesc_arg(descriptor, *unused))


@functools.cache
def launcher_spreads_as_we_do() -> bool:
    """We take the base, the shape, the strides, whether it pads with NaN, and both lists again."""
    sample = SimpleNamespace(base=0, shape=[2], strides=[3], padding="nan", round_f32_to_tf32=False)
    try:
        return spread_descriptor(sample) == [0, 2, 3, True, 2, 3]
    except ImportError:  # It passes no descriptors.
        return True
    except AttributeError:  # It passes a field that we do not know.
        return False
