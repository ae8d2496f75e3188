"""A loop with tt.num_stages computes `to[row] = from[row] + 1`, whatever the two have in common.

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
  %next_row = tt.addptr %x, %stride : !tt.ptr<i32>, i32
  %xs = tt.splat %x : !tt.ptr<i32> -> !pointers
  %ys = tt.splat TO : !tt.ptr<i32> -> !pointers
  scf.for %row = %zero to %rows step %one : i32 {
    FIRST
    %start = arith.muli %row, %stride : i32
    %starts = tt.splat %start : i32 -> !row
    %offsets = arith.addi %starts, %columns : !row
    %from = tt.addptr %xs, %offsets : !pointers, !row
    %to = tt.addptr %ys, %offsets : !pointers, !row
    %old = tt.load %from : !pointers
    %new = arith.addi %old, %ones : !row
    tt.store %to, %new : !pointers
  } {tt.num_stages = 3 : i32}
  tt.return
}
"""
ACQUIRE = "%unused = tt.atomic_rmw add, acquire, gpu, %flag, %one : (!tt.ptr<i32>, i32) -> i32"

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
np.save(folder / "flag", np.zeros(1, np.int32))


def check(to, remark, source, destination, stride, first=""):
    """The source and the destination are offsets into one array."""
    (folder / "kernel.ttir").write_text(KERNEL.replace("TO", to).replace("FIRST", first))
    data = np.arange(4 * ROWS * WIDTH, dtype=np.int32)
    np.save(folder / "data", data)
    pointers = [{"file": "data.npy", "offset": offset} for offset in (source, destination)]
    launch = {"grid": [1], "args": [*pointers, stride, ROWS, {"file": "flag.npy"}]}
    (folder / "launch.json").write_text(json.dumps(launch))
    command = ["tt-run", folder / "kernel.ttir", "--launch", folder / "launch.json", "--remarks"]
    done = subprocess.run(
        [*command, "--device=sim", "--out", folder / "out"], capture_output=True, text=True
    )
    assert done.returncode == 0 and remark in done.stderr, done.stderr
    for start in range(0, ROWS * stride, stride):
        data[destination + start :][:WIDTH] = data[source + start :][:WIDTH] + 1
    assert np.array_equal(np.load(folder / "out" / "data.npy"), data), (to, source, destination)


middle = 2 * ROWS * WIDTH
for stride in WIDTH, -WIDTH:
    for rows_apart in 0, 1, 2, -1, ROWS - 1, ROWS:
        check("%y", "pipelined through shared memory", middle, middle + rows_apart * stride, stride)
check("%next_row", "not pipelined: its tt.store may write", 0, WIDTH, WIDTH)
check("%y", "no load may pass its tt.atomic_rmw", 0, middle, WIDTH, first=ACQUIRE)
