"""Times Triton programs that run without a GPU: `ref` and `sim` beside Triton's interpreter.

    no_gpu.py [--ttsem PYTHON]

Each runner gets a process with an empty cache. Its first launch of a kernel includes any compiling;
of the later ones the fastest counts. Needs Triton and PyTorch, whose CPU build is enough.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAM = str(Path(__file__).with_name("no_gpu_program.py"))


def measure(command: list[str], **variables: str) -> dict[str, list[float]]:
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, **variables, "TRITON_CACHE_DIR": cache}
        printed = subprocess.check_output(command, env=environment, text=True)
    return dict(json.loads(next(line for line in printed.splitlines() if line.startswith("{"))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ttsem", metavar="PYTHON", help="an interpreter that has ttsem")
    options = parser.parse_args()
    ours = [sys.executable, "-m", "tt_opt", "--device"]
    results = {device: measure([*ours, device, PROGRAM]) for device in ("ref", "sim")}
    results["interpreter"] = measure([sys.executable, PROGRAM], TRITON_INTERPRET="1")
    if options.ttsem:
        results["ttsem"] = measure([options.ttsem, "-m", "ttsem.sanitize", PROGRAM])
    print(f"{'s, first / later':18}" + "".join(f"{runner:>16}" for runner in results))
    for kernel in results["ref"]:
        cells = (
            f"{times[kernel][0]:.2f} / {min(times[kernel][1:]):.3f}" for times in results.values()
        )
        print(f"{kernel:18}" + "".join(f"{cell:>16}" for cell in cells))


if __name__ == "__main__":
    main()
