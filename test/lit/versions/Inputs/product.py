"""product.py FOLDER matmul|s8_dot FILE...: each file must give NumPy's 80x144 by 144x48 product."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

M, N, K = 80, 48, 144
KERNELS = {
    "matmul": ([np.float16] * 3, [2, 1, 1], [M, N, K]),
    "s8_dot": ([np.int8, np.float32, np.float32], [4, 1, 1], []),
}

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
types, grid, sizes = KERNELS[sys.argv[2]]
# Small integers, so that every format holds every sum exactly.
a, b = (np.random.default_rng(rows).integers(-3, 4, (rows, n)) for rows, n in [(M, K), (K, N)])
for name, array, dtype in zip("abc", [a, b, np.zeros((M, N))], types, strict=True):
    np.save(folder / f"{name}.npy", array.astype(dtype))
launch = folder / "launch.json"
buffers = [{"file": f"{name}.npy"} for name in "abc"]
launch.write_text(json.dumps({"grid": grid, "num_warps": 4, "args": buffers + sizes}))

for file in sys.argv[3:]:
    for device in ["sim"] if file.endswith(".mlir") else ["ref", "sim"]:
        command = ["tt-run", file, "--launch", launch, "--device", device, "--out", folder / "out"]
        subprocess.run(command, check=True)
        product = np.load(folder / "out" / "c.npy").reshape(M, N)
        np.testing.assert_array_equal(product, a @ b, err_msg=f"{file} on {device}")
