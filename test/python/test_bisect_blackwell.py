"""Judging Triton's passes for sm_100, which go through tensor memory and the nvws ops."""

import os
import re
import subprocess
import sys

import pytest
from kernels import write_script
from test_bisect import HEADER, bisect_log

from tt_opt._versions import triton_version

pytestmark = pytest.mark.skipif(triton_version() != (3, 6), reason="these are Triton 3.6's passes")

LOWERING = "convert-triton-gpu-to-llvm"
KERNELS = """
    import sys, triton, triton.language as tl
    from triton.backends.compiler import GPUTarget

    @triton.jit
    def scaled(a, b, c):
        i, k, runs = tl.arange(0, 128), tl.arange(0, 64), tl.arange(0, 4)
        bytes = a.to(tl.pointer_type(tl.uint8))
        total = tl.zeros((128, 128), tl.float32)
        for at in range(0, 192, 64):
            x = tl.load(bytes + i[:, None] * 192 + at + k)
            y = tl.load(bytes + (at + k)[:, None] + i * 192)
            scales = (i[:, None] + runs + at // 64).to(tl.uint8) % 3 + 126
            total = tl.dot_scaled(x, scales, "e2m1", y, scales ^ 1, "e2m1", total)
        tl.store(c + i[:, None] * 128 + i, total)

    @triton.jit
    def attention(a, b, c):
        queries = tl.make_tensor_descriptor(a, [128, 16], [16, 1], [128, 16])
        keys = tl.make_tensor_descriptor(b, [160, 16], [16, 1], [32, 16])
        q = queries.load([0, 0])
        top, total = tl.full((128,), -1e30, tl.float32), tl.zeros((128, 16), tl.float32)
        for at in tl.range(0, 160, 32, warp_specialize=True):
            scores = tl.dot(q, keys.load([at, 0]).T)
            new_top = tl.maximum(top, tl.max(scores, 1))
            weights = tl.exp2(scores - new_top[:, None]).to(tl.float16)
            total *= tl.exp2(top - new_top)[:, None]
            total, top = tl.dot(weights, keys.load([128 - at, 0]), total), new_top
        tl.store(c + tl.arange(0, 128)[:, None] * 16 + tl.arange(0, 16), total)

    signature = {"a": "*fp16", "b": "*fp16", "c": "*fp32"}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(3)}
    source = triton.compiler.ASTSource(globals()[sys.argv[1]], signature, attrs=aligned)
    triton.compile(source, GPUTarget("cuda", 100, 32))
"""


def index_of(dumps, flag):
    return next(i for i, dump in enumerate(dumps) if f"({flag})" in dump.partition("\n")[0])


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    """Each kernel's dumps, up to the module that Triton lowers."""
    folder = tmp_path_factory.mktemp("logs")
    script = write_script(folder, KERNELS)
    environment = os.environ | {"MLIR_ENABLE_DUMP": "1", "TRITON_CACHE_DIR": str(folder)}
    found = {}
    for name in ("scaled", "attention"):
        with open(folder / "log", "w") as log:
            subprocess.run([sys.executable, script, name], stderr=log, env=environment, check=True)
        dumps = (folder / "log").read_text().split(HEADER)
        found[name] = dumps[: index_of(dumps, LOWERING) + 1]
    return found


def bisect_dumps(dumps):
    return bisect_log(HEADER.join(dumps) + "the rest is cut off\n")[1]


@pytest.mark.parametrize(("name", "op"), [("scaled", "mma_scaled"), ("attention", "nvws.aref")])
def test_every_stage_is_judged(logs, name, op):
    assert any(op in dump for dump in logs[name])
    *judged, last = bisect_dumps(logs[name])["passes"]
    assert last["pass"] == LOWERING
    assert {each["verdict"] for each in judged} == {"good", "unchanged"}


@pytest.mark.parametrize(
    ("name", "guilty", "old", "new"),
    [
        ("scaled", "tritongpu-hoist-tmem-alloc", r"(%\w+), (%\w+)(, \S+ %true lhs)", r"\2, \1\3"),
        ("scaled", "triton-nvidia-mma-lowering", r"ttng\.wait_barrier.*", ""),
        ("scaled", "triton-tensor-memory-allocation", r"col_offset = \d+", "col_offset = 0"),
        ("attention", "nvws-insert-tmem-aref", r"nvws\.aref\.get\.exit.*", ""),
        ("attention", "tritongpu-partition-loops", r"ttng\.tc_gen5_commit.*", ""),
        ("attention", "tritongpu-pipeline", r"ttng\.wait_barrier.*", ""),
    ],
)
def test_planted_fault_is_pinned(logs, name, guilty, old, new):
    after = index_of(logs[name], guilty) + 1
    planted, count = re.subn(old, new, logs[name][after])
    assert count
    assert bisect_dumps([*logs[name][:after], planted])["first_bad_pass"] == guilty
