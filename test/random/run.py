"""Compiles random kernels with random settings, and compares their answers with the interpreter's.

A seed decides the kernel, the target, the warps and stages, and which passes run in what order.
A failure is bisected and reduced. See docs/testing.md.
"""

import argparse
import functools
import json
import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import launch
import numpy as np
from card import Gpu
from kernels import Kernel
from scaled import ScaledKernel
from scramble import scramble_layouts
from tiled import TiledKernel

TARGETS = [f"sm_{name}" for name in (61, 70, 75, 80, 80, 86, 89, 90, "90a", "90a", 120)]
TARGETS += ["sm_100a", "sm_103a", "sm_120a"]
# One seed in this many is a tiled kernel, and half of those go to the targets with most to do.
TILED_PERIOD, TILED_TARGETS = 4, ["sm_90a", "sm_90a", "sm_100a"]
# Block-scaled matmuls take the place of some tiled kernels. Their tiles need tensor cores.
SCALED_PERIOD, SCALED_TARGETS = 28, ["sm_100a", "sm_100a", "sm_103a", "sm_120a"]
# MLIR's own passes, which may run anywhere.
UPSTREAM = [
    "--canonicalize",
    "--cse",
    "--sccp",
    "--loop-invariant-code-motion",
    "--convert-scf-to-cf",
]
# A limit of the target or of this machine, which is no fault of the compiler's.
REFUSALS = ["bytes of shared memory", "found no libdevice"]
TIMEOUT_SECONDS = 120
PROGRESS_PERIOD = 500


class Failure(Exception):
    pass


def tool(*command):
    command = list(map(str, command))
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise Failure(f"timed out: {shlex.join(command)}") from None
    if done.returncode:
        lines = [line for line in done.stderr.splitlines() if "warning: " not in line]
        first = next((line for line in lines if "error" in line), "".join(lines[:1]))
        raise Failure(f"status {done.returncode}: {first}\n  {shlex.join(command)}")
    return done.stdout


@functools.cache
def standard_passes(target):
    """The passes before and after --convert-to-gpu, up to those that lowering runs itself."""
    example = Path(__file__).parents[2] / "examples" / "matmul.ttir"
    words = tool(
        "tt-compile", example, f"--target={target}", "--emit=ttgir", "--print-pipeline"
    ).split()
    passes = [word for word in words if word.startswith("--") and "=" not in word]
    # --pipeline does this too, and no pass in between can take a schedule's loop away.
    passes.remove("--schedule-loops")
    # The kernels' loops are too short for it otherwise.
    passes[passes.index("--copy-dense-tiles")] += "=least-trips=1"
    middle = passes.index("--convert-to-gpu")
    return passes[:middle], passes[middle + 1 :]


def some_passes(choose, standard):
    passes = [name for name in standard if choose.random() < 0.75]
    if choose.random() < 0.5:
        choose.shuffle(passes)
    for _ in range(choose.choice([0, 0, 1, 2])):
        passes.insert(choose.randint(0, len(passes)), choose.choice(standard + UPSTREAM))
    return passes


class Trial:
    def __init__(self, seed, options):
        targets = options.target or TARGETS
        scaling = [target for target in SCALED_TARGETS if target in targets]
        is_tiled, is_scaled = seed % TILED_PERIOD == 0, seed % SCALED_PERIOD == 0 and scaling
        kind = ScaledKernel if is_scaled else TiledKernel if is_tiled else Kernel
        self.options, self.kernel = options, kind(seed)
        self.folder = options.work / str(seed)
        self.source = self.folder / "kernel.ttir"
        self.launch = f"--launch={options.work / 'launch.json'}"
        self.choose = random.Random(f"settings {seed}")
        self.target = self.choose.choice(scaling if is_scaled else targets)
        favoured = [target for target in TILED_TARGETS if target in targets]
        if is_tiled and not is_scaled and favoured and self.choose.random() < 0.5:
            self.target = self.choose.choice(favoured)
        if options.device == "cuda" and not the_gpu().can_run(self.target):
            runnable = list(filter(the_gpu().can_run, targets))
            self.target = runnable[seed % len(runnable)] if runnable else self.target
        self.settings = [f"--target={self.target}", f"--num-warps={self.kernel.num_warps}"]
        self.settings.append(f"--num-stages={self.choose.randint(1, 5)}")
        has_clusters = self.target.startswith(("sm_90", "sm_10"))
        self.blocks = self.choose.choice([1] * 12 + [2, 2, 4]) if has_clusters else 1
        self.blocks = options.num_ctas or self.blocks
        self.settings.append(f"--num-ctas={self.blocks}")
        self.settings += ["--any-warps"] * (seed % 3 == 0 or self.target == "sm_100a")
        self.flags = [] if self.kernel.fuses else ["--no-fma"]
        # Line information and the search for ptxas's version each cost a tenth of the time.
        version = "8.8" if self.target == "sm_103a" else "8.7"
        self.flags += ["--no-line-info", f"--ptx-version={version}"] * (self.choose.random() < 0.9)
        self.is_standard = self.choose.random() < (0.6 if is_tiled else 0.4)
        self.passes = []  # Empty for the standard pipeline.

    def outputs(self, file, device, *flags):
        tool(
            "tt-run",
            file,
            self.launch,
            f"--device={device}",
            "--threads=1",
            "--out",
            self.folder,
            *flags,
        )
        return {name: np.load(self.folder / f"{name}.npy") for name in launch.OUTPUTS}

    def choose_passes(self):
        before, after = (
            some_passes(self.choose, passes) for passes in standard_passes(self.target)
        )
        self.passes = [*before, "--convert-to-gpu"]
        if self.choose.random() < 0.4:
            text = tool("tt-opt", self.source, *self.settings, *self.passes)
            self.source, self.passes = self.folder / "scrambled.ttgir", ["--symbol-dce"]
            warps = int(re.search(r'num-warps" = (\d+)', text)[1])
            text = scramble_layouts(self.choose, text, warps, self.blocks)
            self.source.write_text(text)
        self.passes += after
        if isinstance(self.kernel, ScaledKernel) and "--accelerate-matmul" not in after:
            self.passes.append("--accelerate-matmul")

    def compiled_outputs(self):
        file, flags = self.source, self.settings + self.flags
        if not self.is_standard:
            self.choose_passes()
            file, flags = self.folder / "optimized.ttgir", [*flags, "-O0"]
            tool("tt-opt", self.source, *self.settings, *self.passes, "-o", file)
        if self.options.assemble:
            tool("tt-compile", file, *flags, "--emit=cubin", "-o", os.devnull)
        if self.options.device == "sim":
            return self.outputs(file, "sim", *flags)
        metadata = self.folder / "kernel.json"
        ptx = tool("tt-compile", file, *flags, "--emit=ptx", "--metadata", metadata)
        return the_gpu().run(ptx.encode(), json.loads(metadata.read_text()))

    def check_repeatable(self):
        command = "tt-compile", self.source, *self.settings, *self.flags, "--emit=llir"
        if tool(*command) != tool(*command):
            raise Failure(f"two runs differ: {shlex.join(map(str, command))}")

    def check(self):
        self.folder.mkdir(exist_ok=True)
        self.source.write_text(self.kernel.text())
        expected = self.outputs(self.source, "ref")
        if difference := launch.first_difference(
            expected, self.compiled_outputs(), self.kernel.slots
        ):
            raise Failure(difference)
        if self.choose.random() < 0.03:
            self.check_repeatable()

    def investigate(self):
        """Leaves the guilty pass in bisect.txt, and a small lit test in reduced.mlir."""
        arguments = [self.source, self.launch, *self.settings, *self.flags, *self.passes]
        arguments = list(map(str, arguments + ["--device=cuda"] * (self.options.device == "cuda")))
        commands = [
            ["tt-bisect", *arguments],
            ["tt-reduce", *arguments, "-o", self.folder / "reduced.mlir"],
        ]
        with open(self.folder / "bisect.txt", "w") as log:
            print(shlex.join(commands[0]), file=log, flush=True)
            for command in commands * bool(self.options.investigate):
                with subprocess.Popen(command, stdout=log, stderr=log) as process:
                    try:
                        process.wait(self.options.investigate)
                    except subprocess.TimeoutExpired:
                        process.send_signal(signal.SIGINT)  # tt-reduce keeps its best so far.


the_gpu = functools.cache(Gpu)


def run_seed(options, seed):
    """Returns "passed", "refused", or what went wrong."""
    trial = Trial(seed, options)
    try:
        trial.check()
        outcome = "passed"
    except (Failure, OSError) as failure:
        if not (
            str(failure).startswith("status 1") and any(text in str(failure) for text in REFUSALS)
        ):
            trial.investigate()
            return f"seed {seed}: {failure}\n  see {trial.folder}"
        outcome = "refused"
    shutil.rmtree(trial.folder)
    return outcome


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many seeds")
    parser.add_argument("--step", type=int, default=1, help="between seeds")
    parser.add_argument("--device", choices=["sim", "cuda"], default="sim")
    parser.add_argument("--target", action="append", help="may be repeated (default: all)")
    parser.add_argument("--num-ctas", type=int, help="default: sometimes 2 or 4 from Hopper on")
    parser.add_argument("--assemble", action="store_true", help="also require a cubin from ptxas")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument(
        "--investigate",
        type=float,
        default=20,
        metavar="SECONDS",
        help="to bisect a failure, and to reduce it",
    )
    parser.add_argument("--work", type=Path, help="where failures are kept (default: a new folder)")
    parser.add_argument("--bin", type=Path, default=Path(__file__).parents[2] / "build" / "bin")
    return parser.parse_args()


def main():
    options = parse_options()
    os.environ["PATH"] = f"{options.bin.resolve()}{os.pathsep}{os.environ['PATH']}"
    options.work = options.work or Path(tempfile.mkdtemp(prefix="tt-random-"))
    options.work.mkdir(parents=True, exist_ok=True)
    launch.write_launch(options.work)
    counts = {"passed": 0, "refused": 0, "failed": 0}
    seeds = range(options.first, options.first + options.count * options.step, options.step)
    with ProcessPoolExecutor(options.jobs) as pool:
        for done, outcome in enumerate(pool.map(functools.partial(run_seed, options), seeds), 1):
            counts[outcome if outcome in counts else "failed"] += 1
            if outcome not in counts:
                print(outcome, flush=True)
            if done % PROGRESS_PERIOD == 0:
                print(f"{done} seeds so far, {counts['failed']} failed", flush=True)
    print(f"{counts['refused']} refused for want of shared memory or libdevice")
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    return int(counts["failed"] > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except OSError as error:
        sys.exit(f"error: {error}")
