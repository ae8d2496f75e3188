#!/usr/bin/env python3
"""Times tt-bisect and tt-reduce on a kernel, with one fault at a time planted in the standard
pipeline. Build the faults first: ninja -C build faults."""

import argparse
import re
import resource
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Each fault, and the pass that it follows.
FAULTS = {
    "wrong-operand": "combine",
    "drop-dot": "combine",
    "short-loop": "combine",
    "crash": "combine",
    "drop-wait": "pipeline",
    "drop-barrier": "insert-barriers",
}


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(command: list[str | Path]) -> tuple[subprocess.CompletedProcess[str], str]:
    start, used = time.monotonic(), processor_seconds()
    done = subprocess.run(command, capture_output=True, text=True)
    return done, f"{time.monotonic() - start:.2f} s ({processor_seconds() - used:.2f} s)"


def bisect(tool: Path, arguments: list[str | Path], conclusion: str) -> str:
    done, seconds = timed([tool, *arguments])
    if not done.stdout.endswith(f"{conclusion}\n"):
        raise SystemExit(f"expected '{conclusion}':\n{done.stdout}{done.stderr}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--kernel", default=ROOT / "test/lit/bisect/Inputs/attention.ttir")
    parser.add_argument("--launch", help="default: generated inputs")
    options = parser.parse_args()
    tools = options.build / "bin"
    listing = [tools / "tt-compile", options.kernel, "--print-pipeline"]
    pipeline = subprocess.check_output(listing, text=True).split()
    given = [options.kernel, f"--load-pass-plugin={options.build}/test/plugin/faults.so"]
    given += ["--launch", options.launch] if options.launch else []

    print("| Fault | Bisect: elapsed (processor) | Reduce | Ops |\n|---|---|---|---|")
    print(f"| none | {bisect(tools / 'tt-bisect', given + pipeline, 'no bad pass')} | | |")
    for fault, after in FAULTS.items():
        place = pipeline.index(f"--{after}") + 1
        arguments = [*given, *pipeline[:place], f"--fault-{fault}", *pipeline[place:]]
        bisecting = bisect(tools / "tt-bisect", arguments, f"first bad pass: fault-{fault}")
        done, reducing = timed([tools / "tt-reduce", *arguments])
        ops = re.search(r"reduced from (\d+ to \d+) ops", done.stderr)
        if not ops:
            raise SystemExit(done.stderr)
        print(f"| {fault} | {bisecting} | {reducing} | {ops[1]} |", flush=True)


if __name__ == "__main__":
    main()
