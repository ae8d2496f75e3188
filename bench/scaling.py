#!/usr/bin/env python3
"""Shows how the time and memory of compiling to PTX grow with a kernel's length and its block.

Other flags, written as --name=value, go to tt-compile.
"""

import argparse
import os
import re
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BLOCK = """
!ints = tensor<4xWIDTHxi32>
!floats = tensor<4xWIDTHxf32>
!pointers = tensor<4xWIDTHx!tt.ptr<f32>>
tt.func public @center(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32}) {
  %flat = tt.make_range {start = 0 : i32, end = COUNT : i32} : tensor<COUNTxi32>
  %index = tt.reshape %flat : tensor<COUNTxi32> -> !ints
  %base = tt.splat %x : !tt.ptr<f32> -> !pointers
  %at = tt.addptr %base, %index : !pointers, !ints
  %values = tt.load %at : !pointers
  %sums = "tt.reduce"(%values) <{axis = 1 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %sum = arith.addf %a, %b : f32
    tt.reduce.return %sum : f32
  }) : (!floats) -> tensor<4xf32>
  %column = tt.expand_dims %sums {axis = 1 : i32} : tensor<4xf32> -> tensor<4x1xf32>
  %spread = tt.broadcast %column : tensor<4x1xf32> -> !floats
  %centered = arith.subf %values, %spread : !floats
  tt.store %at, %centered : !pointers
  tt.return
}
"""


def repeated(plain: str, times: int) -> str:
    """A kernel that runs the given one several times, each on parameters of its own."""
    header = re.search(r"tt\.func public (@\w+)\((.*?)\) (attributes|\{\n)", plain)
    assert header, "there is no kernel"
    parameters = re.split(r", (?=%)", header[2])
    types = [parameter.split(": ", 1)[1] for parameter in parameters]
    bare = ", ".join(kind.split(" {")[0] for kind in types)
    declared = [f"%p{n}_{i}: {kind}" for n in range(times) for i, kind in enumerate(types)]
    text = f"tt.func public @repeated({', '.join(declared)}) {{\n"
    for n in range(times):
        arguments = ", ".join(f"%p{n}_{i}" for i in range(len(types)))
        text += f"tt.call {header[1]}({arguments}) : ({bare}) -> ()\n"
    return plain.replace("tt.func public", text + "tt.return\n}\ntt.func private", 1)


def measure(command: list[str], label: str, text: str) -> None:
    with tempfile.NamedTemporaryFile("w") as file:
        file.write(text)
        file.flush()
        child = subprocess.Popen([*command, file.name, "-o", os.devnull])
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, label
    seconds = usage.ru_utime + usage.ru_stime
    print(f"{label:28} {seconds:6.2f} s of CPU {usage.ru_maxrss // 1024:5} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", nargs="?", type=Path, default=ROOT / "examples" / "matmul.ttir")
    parser.add_argument("--bin", type=Path, default=ROOT / "build" / "bin")
    parser.add_argument("--copies", type=int, default=10, help="compared with a tenth as many")
    options, flags = parser.parse_known_args()
    command = [str(options.bin / "tt-compile"), *flags]
    plain = subprocess.check_output([options.bin / "tt-opt", options.kernel], text=True)
    for times in (max(1, options.copies // 10), options.copies):
        measure(command, f"the kernel, {times} times", repeated(plain, times))
    for width in (8192, 65536):
        text = BLOCK.replace("WIDTH", str(width)).replace("COUNT", str(4 * width))
        measure(command, f"a block of 4 x {width}", text)


if __name__ == "__main__":
    main()
