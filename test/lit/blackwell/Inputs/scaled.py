"""Writes a block-scaled matmul and a launch for it: scaled.py FOLDER A B RUN [across].

A and B are formats, and RUN elements share a scale. With `across`, pairs of e2m1 lie along M and N.
The elements are small and the scales near one, so the sums are exact.
"""

import json
import sys
from pathlib import Path

import numpy as np

SIZE, STEPS = 128, 4
ELEMENTS = {"e2m1": "i8", "e4m3": "f8E4M3FN", "e5m2": "f8E5M2"}
CODES = {"e2m1": range(256), "e4m3": [0, 0x30, 0x38, 0xC0], "e5m2": [0, 0x38, 0x3C, 0xC0]}
SCALES = {32: ("i8", [126, 127, 128]), 16: ("f8E4M3FN", [0x30, 0x3C, 0x40])}

folder, formats, run = Path(sys.argv[1]), sys.argv[2:4], int(sys.argv[4])
along_k = len(sys.argv) == 5
random = np.random.default_rng(0)
folder.mkdir(exist_ok=True)
parameters, lines = [], []


def tensor(shape, element):
    return f"tensor<{shape[0]}x{shape[1]}x{element}>"


def pointers(name, shape, element, step):
    """To a row-major tile. One follows another in memory."""
    count, pointer = shape[0] * shape[1], f"!tt.ptr<{element}>"
    parameters.append(f"%{name}_in: {pointer} {{tt.divisibility = 16 : i32}}")
    places, tile = tensor(shape, "i32"), tensor(shape, pointer)
    lines.append(f"""
    %{name}_count = arith.constant {count} : i32
    %{name}_skip = arith.muli {step}, %{name}_count : i32
    %{name}_start = tt.addptr %{name}_in, %{name}_skip : {pointer}, i32
    %{name}_range = tt.make_range {{start = 0 : i32, end = {count} : i32}} : tensor<{count}xi32>
    %{name}_places = tt.reshape %{name}_range : tensor<{count}xi32> -> {places}
    %{name}_base = tt.splat %{name}_start : {pointer} -> {tile}
    %{name}_at = tt.addptr %{name}_base, %{name}_places : {tile}, {places}""")
    return f"%{name}_at", tile


def load(name, shape, element, codes):
    np.save(folder / name, random.choice(codes, STEPS * shape[0] * shape[1]).astype(np.uint8))
    lines.append("%{} = tt.load {} : {}".format(name, *pointers(name, shape, element, "%step")))
    return tensor(shape, element)


def factor(name, form, is_right):
    shape = (SIZE, SIZE // 2 if form == "e2m1" else SIZE)
    stored = load(name, shape, ELEMENTS[form], CODES[form])
    scales = load(f"{name}_scales", (SIZE, SIZE // run), *SCALES[run])
    if is_right != along_k:
        return f"%{name} scale %{name}_scales", f"{stored}, {scales}"
    turned = tensor(shape[::-1], ELEMENTS[form])
    lines.append(
        f"%{name}_t = tt.trans %{name} {{order = array<i32: 1, 0>}} : {stored} -> {turned}"
    )
    return f"%{name}_t scale %{name}_scales", f"{turned}, {scales}"


(a, a_types), (b, b_types) = factor("a", formats[0], False), factor("b", formats[1], True)
packing = [str(along_k or form != "e2m1").lower() for form in formats]
sums = tensor((SIZE, SIZE), "f32")
lines.append(f"""
    %more = tt.dot_scaled {a}, {b}, %sum lhs = {formats[0]} rhs = {formats[1]}
        {{fastMath = false, lhs_k_pack = {packing[0]}, rhs_k_pack = {packing[1]}}}
        : {a_types} * {b_types} -> {sums}
    scf.yield %more : {sums}
  }}""")
lines.append("tt.store {}, %total : {}".format(*pointers("out", (SIZE, SIZE), "f32", "%zero")))
body = "\n    ".join(lines)
(folder / "kernel.ttir").write_text(f"""tt.func public @scaled({", ".join(parameters)}) {{
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %steps = arith.constant {STEPS} : i32
  %zeros = arith.constant dense<0.0> : {sums}
  %total = scf.for %step = %zero to %steps step %one iter_args(%sum = %zeros) -> {sums} : i32 {{
    {body}
  tt.return
}}
""")
np.save(folder / "out", np.zeros((SIZE, SIZE), np.float32))
files = [{"file": f"{name}.npy"} for name in ("a", "a_scales", "b", "b_scales", "out")]
(folder / "launch.json").write_text(json.dumps({"grid": [1, 1, 1], "args": files}))
