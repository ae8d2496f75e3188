"""answers.py SCRATCH: each file here computes what its TTIR does."""

import json
import random
import struct
import subprocess
import sys
from pathlib import Path

HERE, SCRATCH = Path(__file__).parent, Path(sys.argv[1])
ELEMENTS = 1 << 15
# The element types of each kernel's pointers, of which the last is its output, and its scalars.
KERNELS = {
    "matmul": ("eef", [64, 128]),
    "rows": ("ee", []),
    "staggered": ("eef", [4]),
    "staggered_tma": ("eeee", [160]),
}


def save(name, kind):
    values = [random.uniform(-0.25, 0.25) for _ in range(ELEMENTS)]
    descr = f"<f{struct.calcsize(kind)}"
    header = repr({"descr": descr, "fortran_order": False, "shape": (ELEMENTS,)})
    data = struct.pack(f"<{ELEMENTS}{kind}", *values)
    (SCRATCH / name).write_bytes(b"\x93NUMPY\1\0\x76\0" + header.ljust(117).encode() + b"\n" + data)
    return {"file": name}


def output(folder, kinds):
    data = (folder / f"{len(kinds) - 1}.npy").read_bytes()
    return struct.unpack(f"<{ELEMENTS}{kinds[-1]}", data[-ELEMENTS * struct.calcsize(kinds[-1]) :])


def run(path, device, kinds):
    flags = ["--launch", SCRATCH / "launch.json", "--device", device, "--out", SCRATCH / "out"]
    subprocess.run(["tt-run", path, *flags], check=True)
    return output(SCRATCH / "out", kinds)


random.seed(0)
SCRATCH.mkdir(exist_ok=True)
for name, (kinds, scalars) in KERNELS.items():
    buffers = [save(f"{i}.npy", kind) for i, kind in enumerate(kinds)]
    (SCRATCH / "launch.json").write_text(json.dumps({"grid": [1], "args": buffers + scalars}))
    expected = run(HERE / f"{name}.ttir", "ref", kinds)
    assert expected != output(SCRATCH, kinds), name
    for path in sorted(set(HERE.glob(f"{name}.*")) - {HERE / f"{name}.json"}):
        for device in ["sim", "ref"] if "ttgir" in path.name else ["sim"]:
            pairs = zip(run(path, device, kinds), expected, strict=True)
            assert all(abs(x - y) <= 0.01 * (1 + abs(y)) for x, y in pairs), (path, device)
