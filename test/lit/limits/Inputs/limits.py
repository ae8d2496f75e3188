"""Input past each limit is refused, with little memory; input just inside it is taken.

limits.py SCRATCH_DIRECTORY [--no-memory-cap]
"""

import os
import resource
import subprocess
import sys
from pathlib import Path

os.chdir(sys.argv[1])
MEMORY_CAP = resource.RLIM_INFINITY if "--no-memory-cap" in sys.argv else 1 << 30


def run(*command, text=None):
    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, resource.RLIM_INFINITY))

    return subprocess.run(
        command, input=text, capture_output=True, text=True, preexec_fn=cap_memory, check=False
    )


def refused(message, *command, text=None):
    done = run(*command, text=text)
    assert done.returncode == 1 and message in done.stderr, (command, done.stderr[:300])


def refused_everywhere(message, text):
    for tool in ("tt-opt", "tt-compile", "tt-run"):
        refused(message, tool, "-", text=text)


def taken(text):
    for command in (["tt-compile"], ["tt-run"]):
        done = run(*command, "-", text=text)
        assert done.returncode == 0, (command, done.returncode, done.stderr[:300])


def kernel(body, before=""):
    return (
        f"{before}tt.func public @k(%p: !tt.ptr<i32>, %c: i1, %v0: i32) {{\n{body}tt.return\n}}\n"
    )


def nested(depth):
    return kernel("scf.if %c {\n" * depth + "tt.store %p, %v0 : !tt.ptr<i32>\n" + "}\n" * depth)


def aliases(count, definition):
    lines = [f"#a{i + 1} = {definition.replace('@', f'#a{i}')}\n" for i in range(count)]
    return '#a0 = loc("a":1:1)\n' + "".join(lines)


taken(nested(500))
refused_everywhere("<stdin>:513:11: error: this is nested more than 512 deep", nested(100_000))
refused_everywhere("nested more than 512", "module attributes {a = " + "[" * 1_000_000)
refused_everywhere("nested more than 512", kernel("", aliases(5000, 'loc("n"(@))')))
refused_everywhere("stands for more than 65536 tokens", kernel("", aliases(60, "[@, @]")))
refused_everywhere("no affine maps", "#m = affine_map<() -> (" + "-" * 1_000_000 + "1)>\nmodule {}")
refused_everywhere("an array's elements", "module attributes {a.b = array<index: 1>} {}")
refused_everywhere(
    "more than 2^24", kernel("%z = arith.constant dense<0> : tensor<65536x65536xi32>\n")
)

with Path("long.mlir").open("w") as file:
    file.truncate((32 << 20) + 1)
refused("a module may have at most 32 MiB", "tt-compile", "long.mlir")
refused("over the limit of 256 MiB", "tt-opt", "/dev/zero")
Path("k.ttir").write_text(kernel(""))
with Path("long.npy").open("w") as file:
    file.truncate((16 << 30) + 1)
refused("over the limit of 16384 MiB", "tt-run", "k.ttir", "--arg", "0=long.npy")
os.remove("long.mlir")
os.remove("long.npy")
refused("more than 16777216 programs", "tt-run", "k.ttir", "--grid", "2000000000,60000,60000")

# Each function calls the next twice, so inlining them all would give 2^40 stores.
calls = [f"tt.call @f{i + 1}(%p, %v0) : (!tt.ptr<i32>, i32) -> ()\n" for i in range(40)]
bodies = [*(call * 2 for call in calls), "tt.store %p, %v0 : !tt.ptr<i32>\n"]
functions = "".join(
    f"tt.func private @f{i}(%p: !tt.ptr<i32>, %v0: i32) {{\n{body}tt.return\n}}\n"
    for i, body in enumerate(bodies)
)
assert run("tt-opt", "--inline", "-", text=kernel(calls[0], functions)).returncode == 0

# A long chain of values must not overflow the stack of whatever follows it.
LINKS = 20_000
chain = "".join(
    f"%v{i + 1} = arith.xori %v{i}, %w : i32\n"
    if i % 2
    else f"%v{i + 1} = arith.muli %v{i}, %w : i32\n"
    for i in range(LINKS)
)
use = f"%q = tt.addptr %p, %v{LINKS} : !tt.ptr<i32>, i32\ntt.store %q, %v0, %no : !tt.ptr<i32>\n"
taken(kernel("%w = tt.load %p : !tt.ptr<i32>\n%no = arith.cmpi slt, %v0, %w : i32\n" + chain + use))
