"""Builds one-dimensional kernels, and checks their compiled code against the IR interpreter.

A test script calls main() with a function that yields kernels. Its command line is
    SCRIPT FOLDER TARGET... [--device cuda] [--assemble]
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

E4M3, E5M2 = "f8E4M3FN", "f8E5M2"
FLOATS = [E4M3, E5M2, "f16", "bf16", "f32", "f64"]
INTEGERS = ["i8", "i16", "i32", "i64"]
# The largest magnitude that is not a NaN.
LAST_NUMBER = {E4M3: 0x7E, E5M2: 0x7C, "f16": 0x7C00, "bf16": 0x7F80, "f32": 0xFF << 23}
LAST_NUMBER["f64"] = 0x7FF << 52

rng = np.random.default_rng(0)


def width(type_):
    return 8 if type_ in (E4M3, E5M2) else int(type_.lstrip("bfi"))


def storage(type_):
    return np.dtype(f"u{max(width(type_) // 8, 1)}")


def random_bits(type_, count):
    return rng.integers(0, 2 ** width(type_), count, storage(type_))


def magnitude(type_, bits):
    return bits & storage(type_).type(2 ** (width(type_) - 1) - 1)


def is_nan(type_, bits):
    if type_ not in FLOATS:
        return np.zeros(bits.shape, bool)
    return magnitude(type_, bits) > storage(type_).type(LAST_NUMBER[type_])


class Kernel:
    """Each program handles `block` elements of every buffer. Values are (name, element type)."""

    def __init__(self, name, count, block=512):
        self.name, self.count, self.block = name, count, min(block, count)
        self.lines, self.buffers, self.checks, self.known = [], [], {}, {}
        size = self.define(f"arith.constant {self.block} : i32", "i32")[0]
        program = self.define("tt.get_program_id x : i32", "i32")[0]
        start = self.define(f"arith.muli {program}, {size} : i32", "i32")[0]
        indices = self.tensor("i32")
        bounds = f"{{start = 0 : i32, end = {self.block} : i32}}"
        self.index = self.apply(
            "arith.addi",
            self.define(f"tt.splat {start} : i32 -> {indices}", "i32"),
            self.define(f"tt.make_range {bounds} : {indices}", "i32"),
        )

    def tensor(self, type_):
        return f"tensor<{self.block}x{type_}>"

    def define(self, text, type_):
        self.lines.append(f"%{len(self.lines)} = {text}")
        return f"%{len(self.lines) - 1}", type_

    def constant(self, value, type_):
        return self.define(f"arith.constant dense<{value}> : {self.tensor(type_)}", type_)

    def apply(self, op, *values, suffix="", result=None):
        type_ = values[-1][1]
        names = ", ".join(name for name, _ in values)
        return self.define(f"{op} {names}{suffix} : {self.tensor(type_)}", result or type_)

    def cast(self, op, value, to, suffix=""):
        arrow = "->" if op.startswith("tt.") else "to"
        types = f"{self.tensor(value[1])} {arrow} {self.tensor(to)}"
        return self.define(f"{op} {value[0]}{suffix} : {types}", to)

    def pointers(self, type_, bits, index=None):
        pointer, argument = f"!tt.ptr<{type_}>", f"%arg{len(self.buffers)}"
        self.buffers.append((type_, np.asarray(bits).astype(storage(type_))))
        base = self.define(f"tt.splat {argument} : {pointer} -> {self.tensor(pointer)}", pointer)
        types = f"{self.tensor(pointer)}, {self.tensor('i32')}"
        return self.define(f"tt.addptr {base[0]}, {(index or self.index)[0]} : {types}", pointer)

    def load(self, type_, bits):
        return self.apply("tt.load", self.pointers(type_, bits), result=type_)

    def check_last_buffer(self, label, where=True, ulps=0, zero=False):
        """It must equal the interpreter's, or `zero`, within `ulps` in the elements `where`."""
        self.checks[len(self.buffers) - 1] = label, where, ulps, zero

    def expect_last(self, bits):
        """Gives the last buffer's right contents, rather than take the interpreter's word."""
        self.known[len(self.buffers) - 1] = bits

    def check(self, label, value, **how):
        pointers = self.pointers(value[1], np.zeros(self.count))
        self.lines.append(f"tt.store {pointers[0]}, {value[0]} : {self.tensor(pointers[1])}")
        self.check_last_buffer(label, **how)

    def write(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        parameters = ", ".join(
            f"%arg{i}: !tt.ptr<{type_}> {{tt.divisibility = 16 : i32}}"
            for i, (type_, _) in enumerate(self.buffers)
        )
        body = "\n  ".join([*self.lines, "tt.return"])
        text = f"tt.func public @{self.name}({parameters}) {{\n  {body}\n}}\n"
        (folder / "kernel.ttir").write_text(text)
        for i, (_, bits) in enumerate(self.buffers):
            np.save(folder / f"{i}.npy", bits)
        files = [{"file": f"{i}.npy"} for i in range(len(self.buffers))]
        launch = {"grid": [self.count // self.block, 1, 1], "num_warps": 4, "args": files}
        (folder / "launch.json").write_text(json.dumps(launch))

    def run(self, folder, device, *flags):
        out = folder / device
        command = ["tt-run", folder / "kernel.ttir", "--launch", folder / "launch.json"]
        subprocess.run([*command, "--device", device, "--out", out, *flags], check=True)
        return {i: np.load(out / f"{i}.npy") for i in self.checks}

    def differences(self, results, expected):
        for i, (label, where, ulps, zero) in self.checks.items():
            type_, got, want = self.buffers[i][0], results[i], self.known.get(i, expected[i])
            want = np.zeros_like(want) if zero else want
            close = np.maximum(got, want) - np.minimum(got, want) <= ulps
            wrong = np.flatnonzero(where & ~close & ~(is_nan(type_, got) & is_nan(type_, want)))
            if wrong.size:
                at = wrong[0]
                yield f"{label}: {wrong.size} wrong; [{at}] is {got[at]:#x}, not {want[at]:#x}"


def main(kernels):
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("targets", nargs="+")
    parser.add_argument("--device", default="sim")
    parser.add_argument("--assemble", action="store_true", help="also run ptxas")
    options = parser.parse_args()
    failed = False
    for kernel in kernels():
        folder = options.folder / kernel.name
        kernel.write(folder)
        expected = kernel.run(folder, "ref")
        for target in options.targets:
            if options.assemble:
                command = ["tt-compile", folder / "kernel.ttir", "--target", target, "--emit=cubin"]
                subprocess.run([*command, "-o", folder / "kernel.cubin"], check=True)
            results = kernel.run(folder, options.device, "--target", target)
            for difference in kernel.differences(results, expected):
                print(f"{kernel.name} on {target}: {difference}")
                failed = True
    sys.exit(failed)
