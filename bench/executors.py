#!/usr/bin/env python3
"""Times a whole tt-run of an f16 matmul in the interpreter and the simulator, and checks it."""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
KERNEL = ROOT / "examples" / "matmul.ttir"
TILE = 64
RUNS = {
    "ref, TTIR": ["--device", "ref"],
    "ref, TTGIR": ["--device", "ref", "--target", "sm_80"],
    "sim": ["--device", "sim", "--target", "sm_80"],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=ROOT / "build" / "bin")
    parser.add_argument("--size", type=int, default=1024, help=f"a multiple of {TILE}")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    size = options.size
    a, b = np.random.default_rng(0).standard_normal((2, size, size)).astype(np.float16)
    want = a.astype(np.float32) @ b.astype(np.float32)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        buffers = {"a.npy": a, "b.npy": b, "c.npy": np.zeros_like(want)}
        for file, array in buffers.items():
            np.save(folder / file, array)
        arguments = [*({"file": file} for file in buffers), size, size]
        launch = {"grid": [size // TILE] * 2, "args": arguments}
        (folder / "launch.json").write_text(json.dumps(launch))
        command = [options.bin / "tt-run", KERNEL, "--launch", folder / "launch.json"]
        command += ["--out", folder / "out", "--threads", str(options.threads)]
        for label, flags in RUNS.items():
            seconds = []
            for _ in range(options.repeats):
                start = time.perf_counter()
                subprocess.run([*command, *flags], check=True)
                seconds.append(time.perf_counter() - start)
            np.testing.assert_allclose(np.load(folder / "out" / "c.npy"), want, atol=1e-4 * size)
            print(f"{label:12} {min(seconds):6.2f} s (the best of {options.repeats})")


if __name__ == "__main__":
    main()
