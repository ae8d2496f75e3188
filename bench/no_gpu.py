"""Times Triton programs that run without a GPU: `ref` and `sim` beside Triton's interpreter.

    no_gpu.py [--ttsem PYTHON]

A launch counts as its processor time on all cores, children included, and the least of three is
shown, so compiling is left out. Needs Triton and PyTorch, whose CPU build is enough.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROGRAM = str(HERE / "no_gpu_program.py")


def measure(name: str, runner: list[str], **variables: str) -> None:
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, **variables, "TRITON_CACHE_DIR": cache}
        printed = subprocess.check_output([*runner, PROGRAM], env=environment, cwd=HERE, text=True)
    times = json.loads(next(line for line in printed.splitlines() if line.startswith("{")))
    cells = (f"{kernel} {seconds:6.3f} s" for kernel, seconds in times.items())
    print(f"{name:12}", *cells, sep="   ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ttsem", metavar="PYTHON", help="an interpreter that has ttsem")
    options = parser.parse_args()
    for device in ("ref", "sim"):
        measure(device, [sys.executable, "-m", "tt_opt", "--device", device])
    measure("interpreter", [sys.executable], TRITON_INTERPRET="1")
    if options.ttsem:
        measure("ttsem", [options.ttsem, "-m", "ttsem.sanitize"])


if __name__ == "__main__":
    main()
