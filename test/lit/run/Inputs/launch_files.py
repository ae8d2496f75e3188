"""Runs scale.ttir with launch files and arrays in many forms, good and bad.

launch_files.py KERNEL SCRATCH_DIRECTORY
"""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

KERNEL = sys.argv[1]
os.chdir(sys.argv[2])
X = np.arange(1, 7, dtype="<f4").reshape(2, 3)
ARGS = [{"file": "x.npy"}, {"file": "y.npy"}, 6, 2.0]


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def launch(**changes):
    fields = {"grid": [2], "args": ARGS} | changes
    return json.dumps({key: value for key, value in fields.items() if value is not ...}).encode()


def with_argument(index, argument):
    return launch(args=[*ARGS[:index], argument, *ARGS[index + 1 :]])


def run(text=None, x=None, out="out", flags=()):
    Path("launch.json").write_bytes(launch() if text is None else text)
    Path("x.npy").write_bytes(npy(X) if x is None else x)
    np.save("y.npy", np.zeros(8, "f4"))
    command = ["tt-run", KERNEL, "--launch", "launch.json", "--out", out, *flags]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def gives(want, **setup):
    done = run(**setup)
    assert done.returncode == 0, done.stderr
    assert np.load("out/y.npy").tolist() == want, (setup, np.load("out/y.npy"))
    given, kept = np.load("x.npy"), np.load("out/x.npy")
    assert (kept.dtype, kept.shape, kept.tobytes()) == (given.dtype, given.shape, given.tobytes())


def warns(message, **setup):
    done = run(**setup)
    assert done.returncode == 0 and f"warning: {message}" in done.stderr, (message, done)


def refused(message, **setup):
    done = run(**setup)
    assert done.returncode == 1 and message in done.stderr, (message, done)


DOUBLED = [2, 4, 6, 8, 10, 12, 0, 0]
gives(DOUBLED)
gives(DOUBLED, x=npy(np.asfortranarray(X)))
gives(DOUBLED, x=npy(np.asfortranarray(X.astype(">f4").reshape(3, 1, 2))))
gives(DOUBLED, x=npy(X, (2, 0)))
gives(DOUBLED, x=npy(X.view("u2")))
gives(DOUBLED, text=b"\xef\xbb\xbf" + launch(grid=[2.0, 1], num_stages=0) + b"\r\n")
gives(DOUBLED, text=with_argument(3, 2))
gives([0, 0, *DOUBLED[:6]], text=with_argument(1, {"file": "y.npy", "offset": 2}))
gives([0] * 8, text=launch(grid=[0]))
gives([3, 6, 9, 12, 0, 0, 0, 0], flags=["--grid", "1", "--arg", "factor=3"])

assert run(text=with_argument(1, {"file": "./x.npy"})).returncode == 0
assert (np.load("out/x.npy") == 2 * X).all(), "two names for one file share a buffer"
Path("soft.npy").symlink_to("x.npy")
os.link("x.npy", "hard.npy")
for link in ["soft.npy", "hard.npy"]:
    assert run(text=with_argument(1, {"file": link})).returncode == 0
    assert (np.load("out/x.npy") == 2 * X).all(), link
warns("./x.npy holds f64, but the kernel reads its bytes as f32", x=npy(X.astype("f8")))
warns("./x.npy holds i64, but the kernel reads its bytes as f32", x=npy(X.astype("i8")))
Path("integers.ttir").write_text(
    "tt.func public @k(%a: !tt.ptr<i32>, %b: !tt.ptr<i64>, %c: !tt.ptr<i8>) { tt.return }"
)
for dtype, misread in [("i8", ["i32"]), ("u4", ["i64"]), ("i2", ["i32", "i64"]), ("u1", [])]:
    np.save("n.npy", np.zeros(8, dtype))
    command = ["tt-run", "integers.ttir", *(f"--arg={index}=n.npy" for index in range(3))]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert [line.split()[-1] for line in said.splitlines() if "warning" in line] == misread, said
SIM = ["--device", "sim"]
warns("launch.json: args[2]: 5 is not a multiple of 2", text=with_argument(2, 5), flags=SIM)
refused("argument 2 is 5", text=with_argument(2, 5))
shifted = launch(args=[ARGS[0] | {"offset": 1}, ARGS[1], 4, 2.0])
refused("launch.json: args[0]: the address is not a multiple of 16", text=shifted)

for factor in [np.inf, -np.inf, 1e39, "inf", "-inf"]:
    gives([float(factor) * np.inf] * 6 + [0, 0], text=with_argument(3, factor))
for factor in [np.nan, "nan"]:
    assert run(text=with_argument(3, factor)).returncode == 0
    assert np.isnan(np.load("out/y.npy")[:6]).all()

refused("launch.json:2: not JSON", text=b'{"grid": [2],\n "args": [1,, 2]}')
refused("not JSON", text=launch() + b" {}")
refused("not JSON", text=b"")
refused("expected a JSON object", text=b"[]")
refused("save it as UTF-8", text=launch().decode().encode("utf-16"))
refused("grid: missing", text=launch(grid=...))
refused("grid: expected an array of 1 to 3 sizes", text=launch(grid=[1, 1, 1, 1]))
refused("grid[1]: expected an integer from 0 to 65535, got -1", text=launch(grid=[1, -1]))
refused("grid[0]: expected an integer", text=launch(grid=[1.5]))
refused("num_warps: expected a power of two, got 3", text=launch(num_warps=3))
refused("num_warp: unknown field", text=launch(num_warp=4))
refused("args: missing", text=launch(args=...))
refused("args: scale takes 4 arguments, but there are 3", text=launch(args=ARGS[:3]))
refused("args[0]: expected a number, a boolean or", text=with_argument(0, "x.npy"))
refused("args[0]: x takes a buffer", text=with_argument(0, 5))
refused("args[2]: n takes a scalar (i32)", text=with_argument(2, ARGS[0]))
refused("args[2]: expected an integer (i32), got '2.5'", text=with_argument(2, 2.5))
refused("args[2]: 4294967296 does not fit in i32", text=with_argument(2, 2**32))
refused("args[2]: the integer does not fit in 64 bits", text=with_argument(2, 2**70))
refused("args[0].file: missing", text=with_argument(0, {}))
refused("args[0].file: cannot read ./none.npy", text=with_argument(0, {"file": "none.npy"}))
refused("args[0].ofset: unknown field", text=with_argument(0, {"file": "x.npy", "ofset": 4}))
refused("args[0].offset: 8 is past the end", text=with_argument(0, ARGS[0] | {"offset": 8}))
for descriptor, complaint in [
    ({"shape": [2, 3], "strides": [1]}, ".strides: expected an array as long as the shape"),
    ({"shape": [-2], "strides": [1]}, ".shape[0]: expected an integer"),
    ({"shape": [6], "strides": [1], "padding": "one"}, '.padding: expected "zero" or "nan"'),
    ({"shape": [6], "strides": [1]}, ": x is not a tensor descriptor"),
]:
    described = with_argument(0, ARGS[0] | {"descriptor": descriptor})
    refused("args[0].descriptor" + complaint, text=described)

refused("x.npy: magic: this is not a .npy file", x=b"1,2,3\n4,5,6\n")
refused("x.npy: version: 9 is unknown", x=npy(X).replace(b"NUMPY\x01", b"NUMPY\x09"))
refused("x.npy: header: the file ends inside it", x=npy(X)[:40])
refused("x.npy: shape: it says 6 elements of 4 bytes, but the data has 23", x=npy(X)[:-1])
refused("x.npy: shape: expected a size", x=npy(X).replace(b"(2, 3)", b"(2,-3)"))
refused("x.npy: fortran_order: expected True", x=npy(X).replace(b"False", b"maybe"))
refused("x.npy: descr: '<U1' is not a number type", x=npy(np.array(["a"])))
refused("x.npy: descr: structured", x=npy(np.zeros(2, "f4,f4")))
for length in range(len(npy(X))):
    if length % 7 == 0:
        refused("x.npy: ", x=npy(X)[:length])

# Outputs stay inside --out, and never replace an input or each other.
Path("other").mkdir()
np.save("other/x.npy", np.zeros(8, "f4"))
refused("two buffers would be written to out/x.npy", text=with_argument(1, {"file": "other/x.npy"}))
refused("would overwrite the input", out=".")
gives(DOUBLED, text=with_argument(1, {"file": "other/../y.npy"}))
assert not np.load("y.npy").any()
Path("out/y.npy").unlink()
Path("out/y.npy").symlink_to("../other/x.npy")
refused("out/y.npy is a link that leads out of out")
refused("cannot create the directory", out="x.npy/under")
