"""The versions of Triton whose hooks and launchers we know."""

from __future__ import annotations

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
    major, minor = (int(part) for part in triton.__version__.split(".")[:2])
    if not OLDEST <= (major, minor) <= NEWEST:
        raise UnsupportedTritonError(
            f"{known}, and this is {triton.__version__}, whose launcher may differ; "
            "install one of those, or a newer tt_opt"
        )
    return major, minor


def scratch_parameters() -> int:
    """How many of the global and the profile scratch pointers the launcher passes."""
    version = triton_version()
    return (version >= (3, 3)) + (version >= (3, 5))
