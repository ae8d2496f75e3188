"""Checks a dot of f16 and scaled weights against NumPy, at and beyond the scales that f16 holds.

The f16 operand picks one weight for each result, so the answers are exact.
Usage: every_scale.py KERNEL SCRATCH-DIRECTORY
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from scaled_dots import decode

STEPS = 2
SCALES = np.array([20, *range(96, 112), *range(124, 146), 230, 255], np.uint8)
DEVICES = ["ref", *(f"sim --target sm_{number}" for number in ("75", "80", "90a", "100a"))]


def check(kernel, folder, e2m1, e4m3, devices):
    e2m1, e4m3 = (np.resize(np.array(codes, np.uint8), (32, 8)) for codes in (e2m1, e4m3))
    picks = np.eye(16, 32, dtype="f2") * np.float16(1 + 2**-10)  # No bf16 holds this.
    out = np.zeros((len(SCALES), 16, 8), "f4")
    packed = e2m1[::2] | e2m1[1::2] << 4
    arrays = {"x": picks, "w4": packed, "w8": e4m3, "s": SCALES, "out4": out, "out8": out}
    for name, array in arrays.items():
        np.save(folder / name, array)
    files = [{"file": f"{name}.npy"} for name in arrays]
    launch = {"grid": [len(SCALES), 1, 1], "args": [*files, STEPS]}
    (folder / "launch.json").write_text(json.dumps(launch))
    factors = np.where(SCALES == 255, np.nan, 2.0 ** (SCALES - 127.0))[:, None, None]
    for device in devices:
        flags = f"--device {device} --launch launch.json --out result".split()
        subprocess.run(["tt-run", kernel, *flags], cwd=folder, check=True)
        for name, weights in ("out4", decode(e2m1, "e2m1")), ("out8", decode(e4m3, "e4m3")):
            want = STEPS * (picks.astype("f8") @ weights) * factors
            np.testing.assert_array_equal(np.load(folder / f"result/{name}.npy"), want, device)


def main():
    kernel, folder = sys.argv[1], Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    check(kernel, folder, range(16), [*range(0, 127, 3), *range(129, 255, 5)], DEVICES)
    # Large weights would hide what happens to the smallest ones, and to zeros.
    for codes in [0, 1], [0]:
        check(kernel, folder, codes, codes, ["sim"])


if __name__ == "__main__":
    main()
