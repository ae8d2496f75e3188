"""A pipelined loop computes `to[row] = from[row] + 1`, whatever the two have in common.

aliasing.py FOLDER
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

ROWS, WIDTH = 6, 512
KERNEL = """
!pointers = tensor<512x!tt.ptr<i32>>
!row = tensor<512xi32>
tt.func public @kernel(%x: !tt.ptr<i32> {tt.divisibility = 16 : i32},
                       %y: !tt.ptr<i32> {tt.divisibility = 16 : i32},
                       %stride: i32 {tt.divisibility = 16 : i32}, %rows: i32, %flag: !tt.ptr<i32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %ones = arith.constant dense<1> : !row
  %columns = tt.make_range {start = 0 : i32, end = 512 : i32} : !row
  %width = arith.constant dense<LENGTH> : !row
  %inside = arith.cmpi slt, %columns, %width : !row
  %next_row = tt.addptr %x, %stride : !tt.ptr<i32>, i32
  %xs = tt.splat %x : !tt.ptr<i32> -> !pointers
  %ys = tt.splat TO : !tt.ptr<i32> -> !pointers
  %none = arith.constant 0.0 : f32
  %total = scf.for %row = %zero to %rows step %one iter_args(%sum = %none) -> f32 : i32 {
    FIRST
    %start = arith.muli %row, %stride : i32
    %starts = tt.splat %start : i32 -> !row
    %offsets = arith.addi %starts, %columns : !row
    %from = tt.addptr %xs, %offsets : !pointers, !row
    %to = tt.addptr %ys, %offsets : !pointers, !row
    %old = tt.load %from, %inside : !pointers
    %new = arith.addi %old, %ones : !row
    tt.store %to, %new, %inside : !pointers
    %more = arith.sitofp %row : i32 to f32
    %next = arith.addf %sum, %more : f32
    scf.yield %next : f32
  } STAGES
  %whole = arith.fptosi %total : f32 to i32
  tt.store %flag, %whole : !tt.ptr<i32>
  tt.return
}
"""
ACQUIRE = "%unused = tt.atomic_rmw add, acquire, gpu, %flag, %one : (!tt.ptr<i32>, i32) -> i32"
ASKED = "{tt.num_stages = 3 : i32}"
CAREFUL = """} else {
%careful = arith.constant 1 : i32
tt.print "careful" {hex = false, isSigned = array<i32: 1>} : %careful : i32"""

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
np.save(folder / "flag", np.zeros(1, np.int32))


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


def check(to, remark, source, destination, stride, stages=ASKED, first="", width=WIDTH, on="sim"):
    """The source and the destination are offsets into one array. Returns whether the kernel's test
    chose the pipelined loop."""
    text = KERNEL.replace("TO", to).replace("FIRST", first).replace("STAGES", stages)
    (folder / "kernel.ttir").write_text(text.replace("LENGTH", str(width)))
    compiled = run("tt-compile", folder / "kernel.ttir", "--emit=ttgir", "--remarks", "-o", "-")
    assert remark in compiled.stderr, compiled.stderr
    (folder / "kernel.ttgir").write_text(compiled.stdout.replace("} else {", CAREFUL))

    data = np.arange(4 * ROWS * WIDTH, dtype=np.int32)
    np.save(folder / "data", data)
    pointers = [{"file": "data.npy", "offset": offset} for offset in (source, destination)]
    launch = {"grid": [1], "args": [*pointers, stride, ROWS, {"file": "flag.npy"}]}
    (folder / "launch.json").write_text(json.dumps(launch))
    options = ["--launch", folder / "launch.json", f"--device={on}", "--out", folder / "out"]
    printed = run("tt-run", folder / "kernel.ttgir", *options).stdout
    for row in range(ROWS):
        data[destination + row * stride :][:width] = data[source + row * stride :][:width] + 1
    assert np.array_equal(np.load(folder / "out" / "data.npy"), data), (to, source, destination)
    return "careful" not in printed


middle = 2 * ROWS * WIDTH
# Unasked, the loop is pipelined because it stores and carries a float.
for stages, remark in (ASKED, "through shared memory"), ("", "through registers"):
    for stride in WIDTH, -WIDTH:
        for apart in 0, 1, 2, -1, ROWS - 1, ROWS:
            is_pipelined = check("%y", remark, middle, middle + apart * stride, stride, stages)
            assert is_pipelined == (apart == ROWS or (apart == 0 and stride > 0)), (stride, apart)
    for stride in WIDTH, WIDTH - 16, 0:
        assert check("%x", remark, middle, middle, stride, stages) == (stride == WIDTH)
# A row's tile overhangs the array, which its mask says.
assert check("%y", "through shared memory", 0, ROWS * 320, 320, width=320)
# These arrays overlap in another thread's columns, which is a race in sim.
assert not check("%y", "through shared memory", 0, ROWS * 320 - 16, 320, width=320, on="ref")
check("%next_row", "not pipelined: its tt.store may write", 0, WIDTH, WIDTH)
check("%y", "no load may pass its tt.atomic_rmw", 0, middle, WIDTH, first=ACQUIRE)
