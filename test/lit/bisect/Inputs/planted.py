"""Plants each fault in the standard pipeline, and expects tt-bisect to name it, with a launch file
and without. Prints what does not hold."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

kernel, load, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
# The pass, the one that it follows, and the verdict with a launch file and without.
WRONG = ("wrong answer",) * 2
SANITIZER = ("sanitizer",) * 2
FAULTS = [
    ("wrong-operand", "combine", WRONG),
    ("swap-operands", "combine", WRONG),
    ("drop-dot", "convert-to-gpu", WRONG),
    ("drop-accumulator", "combine", WRONG),
    ("drop-term", "combine", WRONG),
    ("short-loop", "combine", WRONG),
    ("endless-loop", "combine", SANITIZER),
    ("drop-store", "combine", WRONG),
    ("drop-mask", "combine", ("sanitizer", "wrong answer")),
    ("lose-precision", "combine", WRONG),
    ("drop-wait", "pipeline", SANITIZER),
    ("overlap-buffers", "allocate-shared-memory", SANITIZER),
    ("drop-barrier", "insert-barriers", SANITIZER),
    ("subtract-in-llvm", "convert-to-llvm", WRONG),
    ("crash", "combine", ("crash",) * 2),
    ("give-up", "combine", ("error",) * 2),
    ("break-types", "combine", ("invalid IR",) * 2),
]
HANG = ["--fault-hang", "--timeout=0.5"]

folder.mkdir(exist_ok=True)
length = 104
arrays = [*np.random.default_rng(0).standard_normal((4, length, 64)).astype(np.float16)]
arrays.append(np.zeros(length, np.float32))
for index, array in enumerate(arrays):
    np.save(folder / f"{index}.npy", array)
arguments = [*({"file": f"{index}.npy"} for index in range(len(arrays))), length, 0.125]
(folder / "launch.json").write_text(json.dumps({"grid": [2], "args": arguments}))
launches = [[f"--launch={folder / 'launch.json'}"], []]
pipeline = subprocess.check_output(["tt-compile", kernel, "--print-pipeline"], text=True).split()


def expect(flags, culprit, verdict):
    done = subprocess.run(["tt-bisect", kernel, load, *flags, "--json"], capture_output=True)
    finding = json.loads(done.stdout)
    failure = finding["failure"] or {"verdict": None, "rewrite": True}
    got = finding["first_bad_pass"], failure["verdict"], done.returncode, bool(failure["rewrite"])
    if got != (culprit, verdict, int(bool(culprit)), True):
        print(flags, finding)


def with_passes(flags, after):
    place = pipeline.index(f"--{after}") + 1
    return [*pipeline[:place], *flags, *pipeline[place:]]


for index, launch in enumerate(launches):
    for name, after, verdicts in FAULTS:
        expect(with_passes([f"--fault-{name}"], after) + launch, f"fault-{name}", verdicts[index])
    expect(HANG + launch, "fault-hang", "hang")
    expect(with_passes(["--harmless-commute", "--harmless-fuse"], "combine") + launch, None, None)
