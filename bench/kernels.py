"""Times our kernels, Triton's and the vendor library's on one GPU, and checks their answers.

    python bench/kernels.py [--out DIR] [FILTER]

Needs torch, Triton, tt_opt and sageattention. Writes kernel-times.md, .svg and .json. FILTER picks
workloads by a part of their name; "training" is the torch.compile kernels. Each workload has a
process: all compile at once, and then each in turn has the GPU to itself.
"""

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Container
from pathlib import Path
from typing import Any

from report import Row, write_report

COMPILERS = ("triton", "ours")
TRAINING = "training"
PROFILED_STEPS = 15
REST_SECONDS = 0.15  # Back to back, later tiles run into the power limit.
SHORTEST_KERNEL_US = 10  # Below this, a kernel's time is mostly its launch.


def use(compiler: str, target: str | None = None) -> None:
    import tt_opt

    if compiler == "ours":
        tt_opt.enable(target)
    else:
        tt_opt.disable()


def wait_for_the_gpu() -> None:
    import torch

    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    print("ready", flush=True)
    if not sys.stdin.readline():
        sys.exit(1)


def after_a_rest(measure: Callable[[Any], float]) -> Callable[[Any], float]:
    """Run alone, workloads.py compiles between two timings, and the card recovers meanwhile."""

    def rested(run: Any) -> float:
        time.sleep(REST_SECONDS)
        return measure(run)

    return rested


def time_workload(name: str) -> dict[str, Any]:
    import torch
    import triton
    import workloads
    from variations import ON_MMA_SYNC, VARIATIONS

    workloads.WORKLOADS.update(VARIATIONS)
    target = "sm_80" if name in ON_MMA_SYNC else None
    if target:
        os.environ["DISABLE_MMA_V3"] = "1"

    def compile_all() -> None:
        launch, _, library, tiles, *_ = workloads.WORKLOADS[name]()
        library()
        for compiler in COMPILERS:
            use(compiler, target)
            for tile in tiles:
                with contextlib.suppress(triton.OutOfResources):
                    launch(tile)

    torch.backends.cuda.matmul.allow_tf32 = True
    triton.set_allocator(lambda size, *_: torch.empty(size, device="cuda", dtype=torch.int8))
    compile_all()
    workloads.microseconds = after_a_rest(workloads.microseconds)
    wait_for_the_gpu()
    results = {}
    for compiler in COMPILERS:
        use(compiler, target)
        results[compiler] = workloads.measure(name, None)
    return results


def time_training(compiler: str) -> dict[str, float]:
    """The median time of each of torch.compile's kernels in a training step."""
    import torch
    from torch._inductor import config
    from transformer import Size, trainer

    use(compiler)
    # One configuration for each kernel, so that both compilers get the same TTIR.
    config.triton.autotune_pointwise = False
    config.dynamic_scale_rblock = False
    size = Size(batch=4, length=2048, width=2048, vocabulary=32000)
    eager = trainer(size, compiled=False, in_bf16=True)
    step = trainer(size, compiled=True, in_bf16=True)
    for _ in range(3):
        torch.testing.assert_close(step(), eager(), rtol=5e-3, atol=0)
    del eager
    wait_for_the_gpu()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(PROFILED_STEPS):
            step()
    times = defaultdict(list)
    for event in profile.events():
        if event.name.startswith("triton_") and event.device_type.name == "CUDA":
            times[event.name].append(event.time_range.elapsed_us())
    return {name: statistics.median(samples) for name, samples in times.items()}


def start(job: str, caches: str) -> "subprocess.Popen[str]":
    folders = {name: f"{caches}/{job}" for name in ("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")}
    return subprocess.Popen(
        [sys.executable, __file__, "--job", job],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, **folders, "TORCHINDUCTOR_COMPILE_THREADS": "4"},
    )


def run_jobs(jobs: list[str]) -> dict[str, Any]:
    """The results of those that succeeded."""
    with tempfile.TemporaryDirectory() as caches:
        workers = {job: start(job, caches) for job in jobs}
        ready = [job for job, w in workers.items() if w.stdout and "ready\n" in w.stdout]
        results = {}
        for job in ready:
            worker = workers[job]
            assert worker.stdin and worker.stdout
            print("go", file=worker.stdin, flush=True)
            if line := worker.stdout.readline():
                results[job] = json.loads(line)
        for worker in workers.values():
            worker.wait()
        return results


def workload_rows(results: dict[str, Any], names: Container[str]) -> list[Row]:
    return [
        Row(name, row["ours"]["us"], row["triton"]["us"], row["triton"]["library_us"])
        for name, row in results.items()
        if name in names
    ]


def training_rows(results: dict[str, Any]) -> list[Row]:
    theirs, ours = (results.get(f"{TRAINING}-{compiler}", {}) for compiler in COMPILERS)
    return [
        Row(name.removeprefix("triton_"), ours[name], us)
        for name, us in sorted(theirs.items(), key=lambda item: -item[1])
        if name in ours and us >= SHORTEST_KERNEL_US
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("filter", nargs="?", default="")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs")
    parser.add_argument("--job", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        kind, _, compiler = options.job.partition("-")
        result = time_training(compiler) if kind == TRAINING else time_workload(kind)
        print(json.dumps(result), flush=True)
        return

    import torch
    import triton
    from variations import VARIATIONS
    from workloads import WORKLOADS

    jobs = [*(f"{TRAINING}-{compiler}" for compiler in COMPILERS), *WORKLOADS, *VARIATIONS]
    jobs = [job for job in jobs if options.filter in job]
    results = run_jobs(jobs)
    setting = (
        f"{torch.cuda.get_device_name()}, Triton {triton.__version__}, PyTorch {torch.__version__}"
    )
    tables = {
        "Workloads": workload_rows(results, WORKLOADS),
        "Variations": workload_rows(results, VARIATIONS),
        "torch.compile kernels": training_rows(results),
    }
    print(write_report(options.out, setting, tables))
    (options.out / "kernel-times.json").write_text(json.dumps(results, indent=1) + "\n")
    if failed := [job for job in jobs if job not in results]:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
