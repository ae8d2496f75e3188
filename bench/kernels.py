"""Times our kernels, Triton's and the vendor library's on one GPU, and checks their answers.

    python bench/kernels.py [--out DIR] [--variations] [FILTER]

Needs torch, Triton and tt_opt, and sageattention for --variations. Writes kernel-times.md, .svg and
.json. FILTER picks workloads by a part of their name; "training" is the torch.compile kernels. Each
workload has a process: all compile at once, and then each in turn has the GPU to itself.
"""

import argparse
import contextlib
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Container
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from report import Row, write_report

Timer = Callable[[str], Any]  # Of one compiler.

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


def after_a_rest(measure: Callable[[Any], float]) -> Callable[[Any], float]:
    """Run alone, workloads.py compiles between two timings, and the card recovers meanwhile."""

    def rested(run: Any) -> float:
        time.sleep(REST_SECONDS)
        return measure(run)

    return rested


def prepare_workload(name: str) -> Timer:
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

    def timer(compiler: str) -> Any:
        use(compiler, target)
        return workloads.measure(name, None)

    return timer


def prepare_training(compiler: str) -> Timer:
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
    return lambda _: profile_steps(step)


def profile_steps(step: Callable[[], Any]) -> dict[str, float]:
    """The median time of each of torch.compile's kernels."""
    import torch

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(PROFILED_STEPS):
            step()
    times = defaultdict(list)
    for event in profile.events():
        if event.name.startswith("triton_") and event.device_type.name == "CUDA":
            times[event.name].append(event.time_range.elapsed_us())
    return {name: statistics.median(samples) for name, samples in times.items()}


def serve(job: str) -> None:
    """Compiles, and then times each compiler that a line of input names."""
    import torch

    name, _, compiler = job.partition("-")
    timer = prepare_training(compiler) if name == TRAINING else prepare_workload(name)
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    print("ready", flush=True)
    for line in sys.stdin:
        result = timer(line.strip())
        torch.cuda.empty_cache()
        print(json.dumps(result), flush=True)


def start(job: str, caches: str) -> "subprocess.Popen[str]":
    folders = {name: f"{caches}/{job}" for name in ("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")}
    return subprocess.Popen(
        [sys.executable, __file__, "--job", job],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env={**os.environ, **folders, "TORCHINDUCTOR_COMPILE_THREADS": "4"},
    )


def ask(worker: "subprocess.Popen[str]", compiler: str) -> Any:
    """None if the worker has failed."""
    assert worker.stdin and worker.stdout
    with contextlib.suppress(BrokenPipeError):
        print(compiler, file=worker.stdin, flush=True)
    return json.loads(worker.stdout.readline() or "null")


def run_jobs(jobs: list[str]) -> dict[str, Any]:
    """The results by name and compiler, of those that succeeded under both."""
    results: dict[str, Any] = defaultdict(dict)
    with tempfile.TemporaryDirectory() as caches:
        workers = {job: start(job, caches) for job in jobs}
        ready = [job for job, w in workers.items() if w.stdout and "ready\n" in w.stdout]
        # One compiler after the other, so that each workload finds the card equally warm for both.
        for compiler, job in itertools.product(COMPILERS, ready):
            name, _, only = job.partition("-")
            if only in ("", compiler) and (result := ask(workers[job], compiler)):
                results[name][compiler] = result
        with ThreadPoolExecutor(len(workers) or 1) as pool:
            pool.map(subprocess.Popen.communicate, workers.values())
    return {name: row for name, row in results.items() if len(row) == len(COMPILERS)}


def workload_rows(results: dict[str, Any], names: Container[str]) -> list[Row]:
    return [
        Row(name, row["ours"]["us"], row["triton"]["us"], row["triton"]["library_us"])
        for name, row in results.items()
        if name in names
    ]


def training_rows(results: dict[str, Any]) -> list[Row]:
    theirs, ours = (results.get(TRAINING, {}).get(compiler, {}) for compiler in COMPILERS)
    return [
        Row(name.removeprefix("triton_"), ours[name], us)
        for name, us in sorted(theirs.items(), key=lambda item: -item[1])
        if name in ours and us >= SHORTEST_KERNEL_US
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("filter", nargs="?", default="")
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "docs")
    parser.add_argument("--variations", action="store_true", help="add other sizes and types")
    parser.add_argument("--job", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        serve(options.job)
        return

    import torch
    import triton
    from variations import VARIATIONS
    from workloads import WORKLOADS

    jobs = [*(f"{TRAINING}-{compiler}" for compiler in COMPILERS), *WORKLOADS]
    jobs += VARIATIONS if options.variations else []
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
    if failed := [job for job in jobs if job.partition("-")[0] not in results]:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
