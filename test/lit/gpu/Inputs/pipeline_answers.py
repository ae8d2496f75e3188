"""Checks that pipelined loops compute in `sim` what their TTIR does in `ref`.

    pipeline_answers.py FOLDER TARGET:STAGES...

Each program takes other bounds, and its last iteration reads the last tile of each buffer. So a
load for an iteration that never comes is out of bounds, and sim reports it, as it does a race.
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

TILES, SIDE = 7, 32
TOP, BOTTOM = 2**31 - 1, -(2**31)
SIGNED = [(0, n, 1) for n in range(TILES + 1)] + [
    (5, -5, 1),
    (-9, 4, 3),
    (TOP - 3, TOP, 1),
    (BOTTOM, BOTTOM + 2, 1),
    (BOTTOM, 2**30, 2**30),
    (0, 5, TOP),
]
UNSIGNED = [(0, 0, 1), (2**31, 5, 1), (TOP - 2, TOP + 4, 1), (2**32 - 3, 2**32 - 1, 1)]

KERNEL = """
!tile = tensor<32x32xi8>
!wide = tensor<32x32xi32>
!mask = tensor<32x32xi1>
!pointers = tensor<32x32x!tt.ptr<i8>>
!results = tensor<32x32x!tt.ptr<i32>>
tt.func public @kernel(%a: !tt.ptr<i8> {tt.divisibility = 16 : i32},
    %b: !tt.ptr<i8> {tt.divisibility = 16 : i32}, %table: !tt.ptr<i32>, %bounds: !tt.ptr<i32>,
    %out: !tt.ptr<i32> {tt.divisibility = 16 : i32}) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c2 = arith.constant 2 : i32
  %c4 = arith.constant 4 : i32
  %size = arith.constant 1024 : i32
  %sizes = arith.constant dense<1024> : !wide
  %half = arith.constant dense<512> : !wide
  %zeros = arith.constant dense<0> : !wide
  %threes = arith.constant dense<3> : !tile
  %program = tt.get_program_id x : i32
  %row = arith.muli %program, %c4 : i32
  %at0 = tt.addptr %bounds, %row : !tt.ptr<i32>, i32
  %at1 = tt.addptr %at0, %c1 : !tt.ptr<i32>, i32
  %at2 = tt.addptr %at1, %c1 : !tt.ptr<i32>, i32
  %at3 = tt.addptr %at2, %c1 : !tt.ptr<i32>, i32
  %lower = tt.load %at0 : !tt.ptr<i32>
  %upper = tt.load %at1 : !tt.ptr<i32>
  %step = tt.load %at2 : !tt.ptr<i32>
  %first = tt.load %at3 : !tt.ptr<i32>
  %flat = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %offsets = tt.reshape %flat : tensor<1024xi32> -> !wide
  %top_half = arith.cmpi slt, %offsets, %half : !wide
  %skipped = arith.muli %first, %size : i32
  %a_first = tt.addptr %a, %skipped : !tt.ptr<i8>, i32
  %a_splat = tt.splat %a_first : !tt.ptr<i8> -> !pointers
  %a_start = tt.addptr %a_splat, %offsets : !pointers, !wide
  %written = arith.muli %program, %size : i32
  %out_first = tt.addptr %out, %written : !tt.ptr<i32>, i32
  %out_splat = tt.splat %out_first : !tt.ptr<i32> -> !results
  %results = tt.addptr %out_splat, %offsets : !results, !wide
  %answer = scf.for %pass = %c0 to PASSES step %c1 iter_args(%so_far = %zeros) -> !wide : i32 {
    %loop:2 = scf.for SIGN %i = %lower to %upper step %step
        iter_args(%sum = %so_far, %pa = %a_start) -> (!wide, !pointers) : i32 {
      %distance = arith.subi %i, %lower : i32
      %count = arith.divui %distance, %step : i32
      %number = arith.addi %first, %count : i32
      CHOOSE
      %b_offset = arith.muli %chosen, %size : i32
      %b_first = tt.addptr %b, %b_offset : !tt.ptr<i8>, i32
      %b_splat = tt.splat %b_first : !tt.ptr<i8> -> !pointers
      %pb = tt.addptr %b_splat, %offsets : !pointers, !wide
      %x = tt.load %pa FILL : !pointers
      %y = tt.load %pb : !pointers
      COMPUTE
      %pa_next = tt.addptr %pa, %sizes : !pointers, !wide
      scf.yield %next, %pa_next : !wide, !pointers
    } ATTRIBUTES
    scf.yield %loop#0 : !wide
  }
  tt.store %results, %answer : !results
  tt.return
}
"""
DOT = "tt.dot %x, %y, %sum : !tile * !tile -> !wide"
PLAIN = {
    "PASSES": "%c1",
    "SIGN": "",
    "CHOOSE": "%chosen = arith.addi %number, %c0 : i32",
    "FILL": "",
    "COMPUTE": f"%next = {DOT}",
    "ATTRIBUTES": "",
}
VARIANTS = {
    "nested": {"PASSES": "%c2"},
    "unsigned": {"SIGN": "unsigned"},
    "nonzero_fill": {"FILL": ", %top_half, %threes"},
    "two_lookups_and_a_division": {
        "CHOOSE": """
      %entry = tt.addptr %table, %number : !tt.ptr<i32>, i32
      %link = tt.load %entry : !tt.ptr<i32>
      %index = arith.subi %link, %c1 : i32
      %linked = tt.addptr %table, %index : !tt.ptr<i32>, i32
      %divisor = tt.load %linked : !tt.ptr<i32>
      %chosen = arith.remsi %number, %divisor : i32"""
    },
    "tile_used_three_ways": {
        "COMPUTE": f"""
      %product = {DOT}
      %turned = tt.trans %x {{order = array<i32: 1, 0>}} : !tile -> !tile
      %both = tt.dot %y, %turned, %product : !tile * !tile -> !wide
      %widened = arith.extsi %x : !tile to !wide
      %next = arith.addi %both, %widened : !wide"""
    },
    "asked_without_a_dot": {
        "COMPUTE": """
      %mixed = arith.xori %x, %y : !tile
      %widened = arith.extsi %mixed : !tile to !wide
      %next = arith.addi %sum, %widened : !wide
      tt.store %results, %next : !results""",
        "ATTRIBUTES": "{tt.num_stages = 3 : i32}",
    },
}


def write_case(folder, parts):
    folder.mkdir(parents=True, exist_ok=True)
    text = KERNEL
    for hole, filling in parts.items():
        text = text.replace(hole, filling)
    (folder / "kernel.ttir").write_text(text)
    bounds = UNSIGNED if parts["SIGN"] else SIGNED
    rows = [(*loop, TILES - len(range(*loop))) for loop in bounds]
    random = np.random.default_rng(0)
    buffers = {
        "a": random.integers(-128, 128, (TILES, SIDE, SIDE), np.int8),
        "b": random.integers(-128, 128, (TILES, SIDE, SIDE), np.int8),
        "table": random.permutation(TILES).astype(np.int32) + 1,
        "bounds": np.array(rows, np.int64).astype(np.int32),
        "out": np.zeros((len(rows), SIDE, SIDE), np.int32),
    }
    for name, contents in buffers.items():
        np.save(folder / name, contents)
    launch = {"grid": [len(rows), 1, 1], "args": [{"file": f"{name}.npy"} for name in buffers]}
    (folder / "launch.json").write_text(json.dumps({**launch, "num_warps": 2}))


def run(folder, *flags):
    command = ["tt-run", folder / "kernel.ttir", "--launch", folder / "launch.json", *flags]
    done = subprocess.run([*command, "--out", folder / "out"], capture_output=True, text=True)
    assert done.returncode == 0, f"{folder.name} {flags}: {done.stderr}"
    return np.load(folder / "out" / "out.npy"), done.stderr


for variant, changes in VARIANTS.items():
    case = Path(sys.argv[1], variant)
    write_case(case, PLAIN | changes)
    expected, _ = run(case, "--device=ref")
    assert expected.any()
    for setting in sys.argv[2:]:
        target, stages = setting.split(":")
        found, remarks = run(
            case, "--device=sim", "--remarks", f"--target={target}", f"--num-stages={stages}"
        )
        assert np.array_equal(found, expected), f"{variant} {setting}: wrong answer"
        route = "shared memory" if target == "sm_80" else "registers"
        assert stages == "1" or f"pipelined through {route}" in remarks, f"{variant}: {remarks}"
