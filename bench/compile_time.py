#!/usr/bin/env python3
"""Times TTIR to PTX in Triton 3.6 and in tt-compile, side by side. It needs no GPU.

Triton is timed in a warm process, without its import or its front end. tt-compile is timed as a
whole process. Neither runs ptxas.
"""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget, Language
from triton.compiler import make_backend

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Kernel:
    name: str
    path: Path
    num_warps: int
    num_stages: int


def kernels(folders: list[Path]) -> Iterator[Kernel]:
    for folder in folders:
        for file in sorted(folder.rglob("launch.json")):
            launch = json.loads(file.read_text())
            counts = launch.get("num_warps", 4), launch.get("num_stages", 3)
            yield Kernel(file.parent.name, file.with_name("kernel.ttir"), *counts)


def time_triton(kernel: Kernel, capability: int) -> float:
    backend = make_backend(GPUTarget("cuda", capability, 32))
    counts = {"num_warps": kernel.num_warps, "num_stages": kernel.num_stages}
    stages: dict[str, Any] = {}
    backend.add_stages(stages, backend.parse_options(counts), Language.TRITON)
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    module = ir.parse_mlir_module(str(kernel.path), context)
    module.context = context
    metadata: dict[str, Any] = {}
    start = time.perf_counter()
    for stage in ("ttgir", "llir", "ptx"):
        module = stages[stage](module, metadata)
    return time.perf_counter() - start


def time_ours(kernel: Kernel, capability: int, compiler: Path) -> float:
    counts = f"--num-warps={kernel.num_warps}", f"--num-stages={kernel.num_stages}"
    start = time.perf_counter()
    subprocess.run(
        [compiler, kernel.path, f"--target=cuda:{capability}", *counts],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    examples = [ROOT / "test" / "cases" / name for name in ("kernels", "matmul")]
    parser.add_argument("folders", nargs="*", type=Path, default=examples, help="of cases")
    parser.add_argument("--target", type=int, default=90)
    parser.add_argument("--bin", type=Path, default=ROOT / "build" / "bin")
    parser.add_argument("--runs", type=int, default=3, help="the fastest counts")
    options = parser.parse_args()
    compiler, runs, ratios = options.bin / "tt-compile", range(options.runs), []
    print(f"{'ms':32}{'Triton':>8}{'tt-opt':>8}{'ratio':>7}")
    for kernel in kernels(options.folders):
        theirs = min(time_triton(kernel, options.target) for _ in runs)
        ours = min(time_ours(kernel, options.target, compiler) for _ in runs)
        ratios.append(theirs / ours)
        print(f"{kernel.name[:31]:32}{theirs * 1e3:8.0f}{ours * 1e3:8.0f}{ratios[-1]:7.2f}")
    mean = statistics.geometric_mean(ratios)
    print(f"geometric mean {mean:.2f} over {len(ratios)}, least {min(ratios):.2f}")


if __name__ == "__main__":
    main()
