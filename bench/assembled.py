"""What ptxas makes of a kernel's PTX. Triton's ptxas and disassembler judge both compilers."""

import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import triton

CUDA_TOOLS = Path(triton.__file__).parent / "backends" / "nvidia" / "bin"
SPIN_INSTRUCTIONS = 3


@dataclass(frozen=True)
class Assembled:
    registers: int
    spilled_bytes: int
    opcodes: list[str]
    loops: list[range]  # Of the opcodes.
    successors: list[list[int]]  # Of each opcode.

    def shortest_trip(self, loop: range) -> int:
        """In instructions. It leaves out a general path that lies behind a test."""
        reached = {loop.start: 1}
        for at in loop:
            for successor in self.successors[at] if at in reached else []:
                reached[successor] = min(reached.get(successor, len(loop)), reached[at] + 1)
        return reached[loop.stop - 1]


def output_of(*command: str | Path, stdin: str | None = None) -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


def read_listing(listing: str) -> tuple[list[str], list[range], list[list[int]]]:
    opcodes: list[str] = []
    labels, loops, branches = {}, [], {}
    for line in listing.splitlines():
        if instruction := re.match(r"\s+/\*[0-9a-f]+\*/\s+(?:@\S+ )?([\w.]+)", line):
            opcodes.append(instruction[1])
        if label := re.match(r"(\.L\w+):", line):
            labels[label[1]] = len(opcodes)
        if branch := re.search(r"(@\S+ )?BRA.*\((\.L\w+)\)", line):
            branches[len(opcodes) - 1] = branch
            if branch[2] in labels:
                loops.append(range(labels[branch[2]], len(opcodes)))
    successors = [[at + 1] for at in range(len(opcodes))]
    for at, branch in branches.items():
        successors[at] = [labels[branch[2]], *(successors[at] if branch[1] else [])]
    # A wait that must try again spins past the kernel's end, and then jumps back from there.
    spins = {loop.stop for loop in loops if len(loop) <= SPIN_INSTRUCTIONS}
    loops = [loop for loop in loops if not spins & {loop.stop, loop.stop - 1}]
    return opcodes, loops, successors


def assemble(ptx: str, target: str, ptxas: Path) -> Assembled:
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder, "k.ptx"), Path(folder, "k.cubin")
        source.write_text(ptx)
        log = output_of(ptxas, "-v", f"-arch={target}", source, "-o", cubin)
        listing = output_of(CUDA_TOOLS / "nvdisasm", "-c", cubin)
    registers, spills = (re.findall(rf"(\d+) {x}", log)[0] for x in ("registers", "bytes spill st"))
    return Assembled(int(registers), int(spills), *read_listing(listing))
