"""What torch.compile needs besides Triton's back end."""

from __future__ import annotations

import functools
import re
import sys
from typing import Any

from ._compiler import CompileError, describe_target
from ._environment import STARTUP_FOLDER
from ._imports import once_imported
from ._l1_cache import withdraw_preference
from ._launch import takes_descriptors
from ._targets import own_target

HEURISTICS = "torch._inductor.runtime.triton_heuristics"


def _is_ours(kernel: Any) -> bool:
    return hasattr(getattr(kernel, "metadata", None), "tt_opt_target")


def fills_shared_memory(kernel: Any) -> bool:
    metadata = kernel.metadata
    return bool(
        metadata.shared == describe_target(own_target(metadata.target.arch))["shared_bytes"]
    )


def check_for_cpp_wrapper(kernel: Any) -> None:
    """AOTInductor and cpp_wrapper pass every descriptor as a tensor map, on any target."""
    if takes_descriptors(kernel.src) and not kernel.metadata.tensordesc_meta:
        raise CompileError(
            f"PyTorch's C++ wrapper passes tensor maps to {kernel.name}, but "
            f"{kernel.metadata.tt_opt_target} has no TMA; make the descriptors in the kernel"
        )


def _guard_static_launcher(result_class: Any) -> None:
    make_static, make_launcher = result_class.can_statically_launch, result_class.make_launcher

    def make_static_if_it_loads(kernel: Any, *rest: Any, **named: Any) -> Any:
        # PyTorch's own launcher wants a byte to spare. Without it, Triton's is used.
        if _is_ours(kernel) and fills_shared_memory(kernel):
            return None
        if static := make_static(kernel, *rest, **named):
            static.is_from_tt_opt = _is_ours(kernel)
        return static

    def load_and_withdraw(result: Any) -> Any:
        launcher = make_launcher(result)
        if getattr(result.kernel, "is_from_tt_opt", False):
            withdraw_preference(result.kernel.function, result.kernel.shared)
        return launcher

    result_class.can_statically_launch = staticmethod(make_static_if_it_loads)
    result_class.make_launcher = load_and_withdraw


@functools.cache
def _guard_launchers() -> None:
    heuristics = sys.modules[HEURISTICS]
    save_kernel = heuristics.CachingAutotuner.save_gpu_kernel

    def check_and_save(tuner: Any, *arguments: Any, **named: Any) -> Any:
        launcher = named.get("launcher") or arguments[-1]
        if _is_ours(kernel := getattr(launcher, "bin", None)):
            check_for_cpp_wrapper(kernel)
        return save_kernel(tuner, *arguments, **named)

    heuristics.CachingAutotuner.save_gpu_kernel = check_and_save
    if result := getattr(heuristics, "StaticTritonCompileResult", None):
        _guard_static_launcher(result)


def _reach_workers() -> None:
    """They get sys.path as their PYTHONPATH."""
    if STARTUP_FOLDER not in sys.path:
        sys.path.insert(1, STARTUP_FOLDER)


def install() -> None:
    once_imported(HEURISTICS, _guard_launchers)
    once_imported("torch._inductor", _reach_workers)


def refresh(key: str) -> None:
    """torch.compile remembers the back end, and its workers were started with the old one."""
    for name in ("triton_backend", "triton_hash_with_backend"):
        if cached := getattr(sys.modules.get("torch.utils._triton"), name, None):
            cached.cache_clear()
    if workers := sys.modules.get("torch._inductor.async_compile"):
        workers.shutdown_compile_workers()
    config: Any = sys.modules.get("torch.compiler.config")
    if hasattr(config, "cache_key_tag"):
        config.cache_key_tag = re.sub(r"tt_opt-[0-9a-f]{16}", "", config.cache_key_tag) + key
