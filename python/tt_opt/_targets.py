"""Which of the compiler's targets suits the GPU that is present."""

from __future__ import annotations

import functools
import re
import subprocess

from ._compiler import CompileError, describe_target

FIRST_WITH_SPECIFIC_FORM = 90
TURING = 75
# TUNING: of a simulated GPU. Few, so that a persistent kernel takes its loop even at a small size.
SIMULATED_MULTIPROCESSORS = 4
RESERVED_SHARED_BYTES = 1024  # By the driver, for each block.
TURING_WITHOUT_TENSOR_CORES = "sm_75_gtx"
# The cards with a TU116 or a TU117. The T4, T10 and T40 have tensor cores.
CARDS_WITHOUT_TENSOR_CORES = re.compile(r"GTX 16|\bMX ?\d|\bT\d{3,4}\b|CMP 30HX")


def capability_of(target: str) -> int:
    return int(re.findall(r"\d+", target)[0])


def is_specific(target: str) -> bool:
    """Whether it runs on one capability alone, and so has TMA."""
    return target.endswith("a")


@functools.cache
def _card_names() -> list[str]:
    # Not through CUDA, which torch.compile's forked workers cannot start.
    try:
        command = ["nvidia-smi", "--query-gpu=name,compute_cap", "--format=csv,noheader"]
        return subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    except OSError:
        return []


def own_target(capability: int) -> str:
    if capability == TURING:
        cards = [card for card in _card_names() if card.endswith("7.5")]
        if cards and all(map(CARDS_WITHOUT_TENSOR_CORES.search, cards)):
            return TURING_WITHOUT_TENSOR_CORES
    return f"sm_{capability}{'a' if capability >= FIRST_WITH_SPECIFIC_FORM else ''}"


def check_target(target: str, present: int) -> None:
    needed = capability_of(target)
    if needed > present or (is_specific(target) and needed != present):
        raise CompileError(f"code for {target} cannot run on this GPU, which is sm_{present}")


def blocks_by_shared_memory(target: str, shared_bytes: int) -> int:
    whole: int = describe_target(target)["shared_bytes"] + RESERVED_SHARED_BYTES
    return whole // (shared_bytes + RESERVED_SHARED_BYTES)
