"""Checks a kernel's sines and cosines of small, huge and special angles against NumPy's."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

source, folder = sys.argv[1], Path(sys.argv[2])
folder.mkdir(parents=True, exist_ok=True)
special = [0, np.inf, -np.inf, np.nan, 105614, 105615, -105616, np.finfo(np.float32).max]
angles = np.array([*special, *np.geomspace(1e-3, 1e38, 120) * np.resize([1, -1], 120)], np.float32)
for name in "sines", "cosines":
    np.save(folder / name, angles)
launch = {"grid": [1], "args": [{"file": "sines.npy"}, {"file": "cosines.npy"}]}
(folder / "launch.json").write_text(json.dumps(launch))
options = "--launch", folder / "launch.json", "--device=sim", "--out", folder / "out"
subprocess.run(["tt-run", source, "--num-warps=1", *options], check=True)
with np.errstate(invalid="ignore"):
    for name, function in ("sines", np.sin), ("cosines", np.cos):
        expected = function(angles.astype(np.float64))
        np.testing.assert_allclose(np.load(folder / "out" / f"{name}.npy"), expected, rtol=4e-7)
