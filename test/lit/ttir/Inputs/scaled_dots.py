"""Checks --decompose-scaled-dot against NumPy for every code of every format, on either side.

The other operand is an identity matrix, so each result is one decoded and scaled element, exactly.
Usage: scaled_dots.py SCRATCH-DIRECTORY
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

# Exponent and mantissa bits.
FORMATS = {"e2m1": (2, 1), "e2m3": (2, 3), "e3m2": (3, 2), "e4m3": (4, 3), "e5m2": (5, 2)}
OUTER, K, RUNS = 16, 32, 2


def decode(codes, name):
    exponent_bits, mantissa_bits = FORMATS[name]
    codes = codes.astype(np.int64)
    mantissa = codes % (1 << mantissa_bits) / (1 << mantissa_bits)
    exponent = (codes >> mantissa_bits) % (1 << exponent_bits)
    bias = (1 << exponent_bits - 1) - 1
    size = np.where(exponent, 1 + mantissa, 2 * mantissa) * 2.0 ** (exponent - bias)
    return np.where(codes >> exponent_bits + mantissa_bits, -size, size)


def finite_codes(name):
    codes = np.arange(2 << sum(FORMATS[name]))
    first_special = {"e4m3": 0x7F, "e5m2": 0x7C}.get(name, 0x80)
    return np.resize(codes[codes % 0x80 < first_special], (OUTER, K)).astype(np.uint8)


def tensor(shape, element):
    return f"tensor<{'x'.join(map(str, shape))}x{element}>"


def pointers(name, shape, element):
    size, pointer = int(np.prod(shape)), f"!tt.ptr<{element}>"
    offsets = tensor(shape, "i32")
    return f"""
  %{name}_flat = tt.make_range {{start = 0 : i32, end = {size} : i32}} : tensor<{size}xi32>
  %{name}_at = tt.reshape %{name}_flat : tensor<{size}xi32> -> {offsets}
  %{name}_base = tt.splat %{name} : {pointer} -> {tensor(shape, pointer)}
  %{name}_ptrs = tt.addptr %{name}_base, %{name}_at : {tensor(shape, pointer)}, {offsets}"""


def kernel(inputs, out_shape, dot):
    parameters = "".join(f"%{name}: !tt.ptr<{element}>, " for name, (_, element) in inputs.items())
    text = f"tt.func public @kernel({parameters}%out: !tt.ptr<f32>) {{"
    for name, (array, element) in inputs.items():
        text += pointers(name, array.shape, element)
        text += (
            f"\n  %{name}_v = tt.load %{name}_ptrs : {tensor(array.shape, f'!tt.ptr<{element}>')}"
        )
    return f"""{text}{pointers("out", out_shape, "f32")}
  %zero = arith.constant dense<0.0> : {tensor(out_shape, "f32")}
  %d = tt.dot_scaled {dot} -> {tensor(out_shape, "f32")}
  tt.store %out_ptrs, %d : {tensor(out_shape, "!tt.ptr<f32>")}
  tt.return
}}"""


def run(folder, inputs, out_shape, dot, device):
    arrays = {name: array for name, (array, _) in inputs.items()}
    arrays["out"] = np.zeros(out_shape, np.float32)
    for name, array in arrays.items():
        np.save(folder / name, np.ascontiguousarray(array))
    launch = {"grid": [1, 1, 1], "args": [{"file": f"{name}.npy"} for name in arrays]}
    (folder / "launch.json").write_text(json.dumps(launch))
    (folder / "scaled.mlir").write_text(kernel(inputs, out_shape, dot))
    commands = ["tt-opt scaled.mlir --decompose-scaled-dot -o plain.mlir", "tt-run plain.mlir"]
    if device:
        commands = [f"tt-run scaled.mlir --device {device}"]
    commands[-1] += " --launch launch.json --out result"
    for command in commands:
        subprocess.run(command.split(), cwd=folder, check=True)
    return np.load(folder / "result/out.npy")


def check(
    folder, name, *, on_left, along_k=True, other="bf16", float_scales=False, batch=(), on=""
):
    stored = finite_codes(name)
    want = decode(stored, name)
    if name == "e2m1":
        stored = np.random.default_rng(0).permuted(stored)
        want = decode(stored, name)
        halves = (stored[:, ::2], stored[:, 1::2]) if along_k else (stored[::2], stored[1::2])
        stored = halves[0] | halves[1] << 4
    scales = (np.arange(OUTER * RUNS).reshape(OUTER, RUNS) * 3 + 80).astype(np.uint8)
    if float_scales:
        scales -= 60
        factors = decode(scales, "e4m3")
    else:
        scales[0] = 255, 127
        factors = np.where(scales == 255, np.nan, 2.0 ** (scales - 127.0))
        if name == "e2m1":
            scales[1, 0], factors[1, 0] = 0, 2.0**-127
    identity = np.eye(K, dtype=np.uint16) * {"bf16": 0x3F80, "fp16": 0x3C00}[other]
    with np.errstate(all="ignore"):
        want = want * factors.repeat(K // RUNS, 1)
        want = (want[:, :, None] * np.eye(K)).sum(1)  # Zero times infinity is NaN.
    if not on_left:
        stored, want = stored.T, want.T
    stored, scales, identity, want = (
        np.broadcast_to(array, batch + array.shape) for array in (stored, scales, identity, want)
    )
    scale_type = "f8E4M3FN" if float_scales else "i8"
    inputs = {"x": (stored, "i8"), "s": (scales, scale_type), "eye": (identity, "i16")}
    sides = [
        (
            "%x_v scale %s_v",
            name,
            f"{tensor(stored.shape, 'i8')}, {tensor(scales.shape, scale_type)}",
        ),
        ("%eye_v", other, tensor(identity.shape, "i16")),
    ]
    (a, a_format, a_types), (b, b_format, b_types) = sides if on_left else sides[::-1]
    packing = f"{'lhs' if on_left else 'rhs'}_k_pack = {str(along_k).lower()}"
    dot = f"{a}, {b}, %zero lhs = {a_format} rhs = {b_format} {{fastMath = false, {packing}}}"
    got = run(folder, inputs, want.shape, f"{dot} : {a_types} * {b_types}", on)
    np.testing.assert_array_equal(got, want, err_msg=dot)


def main():
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for on_left in (True, False):
        for name in FORMATS:
            check(folder, name, on_left=on_left)
        check(folder, "e2m1", on_left=on_left, along_k=False)
        check(folder, "e2m1", on_left=on_left, float_scales=True, batch=(2,))
        check(folder, "e3m2", on_left=on_left, other="fp16")
        check(folder, "e4m3", on_left=on_left, float_scales=True)
        check(folder, "e4m3", on_left=on_left, other="fp16", float_scales=True)
    for on in "ref", "sim --target sm_61", "sim --target sm_80", "sim --target sm_120a":
        check(folder, "e2m1", on_left=True, on=on)
        check(folder, "e2m1", on_left=False, other="fp16", on=on)


if __name__ == "__main__":
    main()
