"""Times the wait from a first call to its result, with an empty cache and all the autotuning.

    python first_result.py
    python -m tt_opt first_result.py

It tunes the workloads' matmul over 48 configurations and their attention over 24. Needs a GPU.
"""

import itertools
import os
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch
import triton
import triton.language as tl
import workloads

SIZE, HEADS, DEPTH = 4096, 32, 128


def tuned(kernel: Any, **sizes: tuple[int, ...]) -> Any:
    configs = [
        triton.Config(dict(zip(sizes, tile, strict=True)), num_warps=warps, num_stages=stages)
        for *tile, warps, stages in itertools.product(*sizes.values(), (4, 8), (2, 3, 4))
    ]
    return triton.autotune(configs, [])(kernel)


def matmul() -> Callable[[], Any]:
    a, b, c = (workloads.random(torch.float16, SIZE, SIZE) for _ in range(3))
    kernel = tuned(workloads.matmul, BM=(64, 128), BN=(128, 256), BK=(32, 64))
    launch = kernel[lambda tile: (SIZE // tile["BM"] * SIZE // tile["BN"],)]
    return lambda: launch(a, b, c, None, SIZE, SIZE, SIZE, SIZE, 1, None, tl.float32, True)


def attention() -> Callable[[], Any]:
    tensors = [workloads.random(torch.float16, HEADS, SIZE, DEPTH) for _ in range(4)]
    kernel = tuned(workloads.attention, BM=(64, 128), BN=(32, 64))
    launch = kernel[lambda tile: (SIZE // tile["BM"], HEADS)]
    return lambda: launch(*tensors, SIZE, 0.1, DEPTH, True)


def main() -> None:
    for make in (matmul, attention):
        launch = make()
        start = time.perf_counter()
        launch()
        torch.cuda.synchronize()
        wait = time.perf_counter() - start
        later = triton.testing.do_bench(launch, return_mode="median")
        print(f"{make.__name__:12} first result {wait:5.1f} s, then {later:.3f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["TRITON_CACHE_DIR"] = cache
        main()
