#!/usr/bin/env python3
"""Sets our inner loop beside Triton's for each workload, from the code that ptxas assembles.

It needs Triton 3.6 and no GPU. docs/dots.md has the result, and explains the columns.
"""

import argparse
import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import scaled_dots
import triton
from assembled import Assembled, assemble, output_of
from triton.backends.compiler import GPUTarget

ROOT = Path(__file__).resolve().parent.parent
PTXAS = Path(triton.knobs.nvidia.ptxas_blackwell.path)
SHARED_BYTES = {"sm_90a": 227 << 10, "sm_100a": 227 << 10, "sm_120a": 99 << 10}
COLUMNS = ["Multiplies", "Loop", "Registers", "Spills", "Slots"]


@dataclass(frozen=True)
class Workload:
    name: str
    ttir: Path
    num_warps: int
    num_stages: int


@dataclass(frozen=True)
class Compiled:
    ttgir: str
    ptx: str
    shared_bytes: int


def workloads(pattern: str, scratch: Path) -> Iterator[Workload]:
    folder = ROOT / "bench" / "ttir"
    for name, config in json.loads((folder / "configs.json").read_text()).items():
        if re.search(pattern, name):
            yield Workload(name, folder / f"{name}.ttir", config["num_warps"], config["num_stages"])
    for name in filter(re.compile(pattern).search, scaled_dots.WORKLOADS):
        (scratch / f"{name}.ttir").write_text(scaled_dots.ttir_of(name))
        yield Workload(name, scratch / f"{name}.ttir", 4 if name.endswith("m16") else 8, 3)


def by_triton(workload: Workload, target: str, num_stages: int) -> Compiled:
    gpu = GPUTarget("cuda", int(target.strip("sm_a")), 32)
    options = {"num_warps": workload.num_warps, "num_stages": num_stages}
    kernel = triton.compile(str(workload.ttir), target=gpu, options=options)
    return Compiled(kernel.asm["ttgir"], kernel.asm["ptx"], kernel.metadata.shared)


def by_us(workload: Workload, target: str, num_stages: int, compiler: Path, out: Path) -> Compiled:
    flags = [f"--target={target}", f"--ptxas={PTXAS}"]
    flags += [f"--num-warps={workload.num_warps}", f"--num-stages={num_stages}"]
    ttgir, ptx, metadata = (out / f"{workload.name}.{end}" for end in ("ttgir", "ptx", "json"))
    output_of(compiler, workload.ttir, *flags, "--emit=ttgir", "-o", ttgir)
    output_of(compiler, workload.ttir, *flags, "-o", ptx, "--metadata", metadata)
    return Compiled(ttgir.read_text(), ptx.read_text(), json.loads(metadata.read_text())["shared"])


def multiplies(opcodes: list[str]) -> list[str]:
    return [opcode for opcode in opcodes if re.match(r"\w*MMA\b", opcode)]


def role(loop: list[str]) -> tuple[bool, ...]:
    """Whether it loads sums from tensor memory, multiplies, and copies tiles."""
    patterns = "LDTM", r"\w*MMA\b", "LDGSTS|UTMALDG"
    return tuple(any(re.match(pattern, opcode) for opcode in loop) for pattern in patterns)


def inner_loops(code: Assembled, is_specialized: bool) -> list[list[str]]:
    """The best loop for each role of the warps; without a dot, the whole kernel."""
    loops = [code.opcodes[loop.start : loop.stop] for loop in code.loops]
    loops.sort(key=lambda loop: len(loop) / max(1, len(multiplies(loop))))
    if not is_specialized:
        return [next(filter(multiplies, loops), code.opcodes)]
    # Workers come back to a barrier for their next task, which makes a loop of all their code.
    loops = [loop for loop in loops if not any(x.startswith("BAR.RED") for x in loop)]
    best = {role(loop): loop for loop in reversed(loops) if any(role(loop)[1:])}
    return [best[key] for key in sorted(best, reverse=True)]


def tensor_memory_shape(ttgir: str) -> str:
    """The machine code keeps it in a register."""
    shape = re.search(r"tensor_memory_encoding<blockM = (\d+), blockN = (\d+)", ttgir)
    return f" {shape[1]}x{shape[2]}" if shape else ""


def cells(compiled: Compiled, target: str) -> list[str]:
    code = assemble(compiled.ptx, target, PTXAS)
    loops = inner_loops(code, "ttg.warp_specialize" in compiled.ttgir)
    names = Counter(re.sub(r"(\.\d\w+)\..*", r"\1", x) for loop in loops for x in multiplies(loop))
    length = " + ".join(str(len(loop) - loop.count("NOP")) for loop in loops)
    used = ", ".join(f"{count} {name}" for name, count in names.items())
    slots = re.findall(r"local_alloc .*\(\) -> !ttg.memdesc<(\d+)x\d+x\d+x", compiled.ttgir)
    figures = length, code.registers, code.spilled_bytes, max(map(int, slots), default=0)
    return [used + tensor_memory_shape(compiled.ttgir), *map(str, figures)]


def row(workload: Workload, target: str, compiler: Path, scratch: Path) -> list[str]:
    """Both compilers get the most stages with which Triton's kernel fits the GPU."""
    for stages in range(workload.num_stages, 0, -1):
        theirs = by_triton(workload, target, stages)
        if theirs.shared_bytes <= SHARED_BYTES[target]:
            break
    ours = by_us(workload, target, stages, compiler, scratch)
    pairs = zip(cells(ours, target), cells(theirs, target), strict=True)
    return [x if x == y and i == 0 else f"{x} / {y}" for i, (x, y) in enumerate(pairs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", type=Path, default=ROOT / "build" / "bin")
    parser.add_argument("--target", nargs="+", choices=SHARED_BYTES, default=["sm_100a", "sm_120a"])
    parser.add_argument("--only", default="", metavar="REGEX", help="the workloads to compare")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the TTIR and our output")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = options.keep or Path(temporary)
        for target in options.target:
            print(f"\n| `{target}`, ours / Triton's | {' | '.join(COLUMNS)} |")
            print("|---|---|" + "--:|" * (len(COLUMNS) - 1))
            for workload in workloads(options.only, scratch):
                figures = row(workload, target, options.bin / "tt-compile", scratch)
                print(f"| {workload.name} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main()
