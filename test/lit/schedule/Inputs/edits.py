"""Edits a kernel's schedule at random. Each edit must be refused at a line, or change no answer.

    edits.py FOLDER COUNT KERNEL FLAG... -- LAUNCH-FLAG...

An edit that the expander takes must also run in `ref`, unexpanded, and in `sim`, which sees races.
"""

import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

folder, count, kernel, *rest = sys.argv[1:]
flags, launch = rest[: rest.index("--")], rest[rest.index("--") + 1 :]
folder = Path(folder)
folder.mkdir(parents=True, exist_ok=True)
edited = folder / "edited.ttgir"


def run(*command):
    return subprocess.run([str(word) for word in command], capture_output=True, text=True)


def output(*command):
    done = run(*command)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


def answers(file, device):
    output("tt-run", file, *launch, "--threads=1", f"--device={device}", "--out", folder / "out")
    return [np.load(path) for path in sorted((folder / "out").glob("*.npy"))]


def number(line, name):
    found = re.search(rf"schedule\.{name} = (\d+)", line)
    return int(found[1]) if found else None


def with_number(line, name, value):
    return re.sub(rf"(schedule\.{name} = )\d+", rf"\g<1>{max(value, 0)}", line)


def edit_one_op(lines, at):
    name = rng.choice(["stage", "order", "order", "partition"])
    value = {"stage": rng.randrange(5), "order": rng.randrange(12), "partition": rng.randrange(2)}
    lines[at] = with_number(lines[at], name, value[name])


def edit_its_group(lines, at):
    group, name = rng.choice([("stage", "stage"), ("order", "order"), ("order", "stage")])
    chosen, change = number(lines[at], group), rng.choice([-2, -1, 1, 2, 5])
    for i, line in enumerate(lines):
        if number(line, group) == chosen:
            lines[i] = with_number(line, name, number(line, name) + change)


def edit_later_stages(lines, at):
    chosen, change = number(lines[at], "stage"), rng.choice([-2, -1, 1])
    for i, line in enumerate(lines):
        if (number(line, "stage") or 0) >= max(chosen, 1):
            lines[i] = with_number(line, "stage", number(line, "stage") + change)


def edit_slots(lines, _):
    slots = rng.choice([1, 2, 4, 5])
    lines[:] = [re.sub(r"<3(x\d+x\d+xf16)", rf"<{slots}\1", line) for line in lines]


def drop_timing(lines, at):
    lines[at] = re.sub(r"schedule\.(stage|order|partition)", r"unread.\1", lines[at])


def move_ring_op(lines, _):
    at = rng.choice([i for i, line in enumerate(lines) if re.search("ring_(commit|release)", line)])
    line = lines.pop(at)
    if rng.random() < 0.8:
        lines.insert(
            rng.choice([i for i, line in enumerate(lines) if "schedule.stage" in line]), line
        )


EDITS = [edit_one_op, edit_its_group, edit_its_group, edit_later_stages, edit_slots]
EDITS += [drop_timing, move_ring_op]

passes = output("tt-compile", kernel, *flags, "--print-pipeline").split()
early = passes[: passes.index("--pipeline")]
scheduled = output("tt-opt", kernel, *early, "--mlir-print-debuginfo")
assert "ttg.ring_acquire" in scheduled
late = passes[passes.index("--pipeline") : passes.index("--allocate-shared-memory")]
expected = answers(kernel, "ref")

rng = random.Random(0)
taken = refused = 0
for attempt in range(int(count)):
    lines = scheduled.splitlines()
    for _ in range(rng.choice([1, 1, 2]) if attempt else 0):
        timed = [i for i, line in enumerate(lines) if "schedule.stage" in line]
        rng.choice(EDITS)(lines, rng.choice(timed))
    edited.write_text("\n".join(lines))
    done = run("tt-opt", edited, *late, "--mlir-print-debuginfo", "-o", folder / "expanded.ttgir")
    if done.returncode:
        assert attempt and re.search(r":\d+:\d+: error: ", done.stderr), done.stderr
        assert done.returncode == 1, done.stderr
        refused += 1
        continue
    taken += 1
    runs = [(edited, "ref"), (folder / "expanded.ttgir", "sim")]
    for file, device in runs + ([] if attempt else [(edited, "sim")]):
        for found, wanted in zip(answers(file, device), expected, strict=True):
            tolerance = 5e-3 * np.abs(wanted).max()
            assert np.allclose(found, wanted, 0, tolerance), f"{file} is wrong in {device}"
print(f"{taken} taken, {refused} refused")
assert taken > 1 and refused
