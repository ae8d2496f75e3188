"""Judging Triton's own compiler: its logs, down to the PTX, and whole programs."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from kernels import python, write_script

import tt_opt
from tt_opt._tools import program
from tt_opt._versions import triton_version

pytestmark = pytest.mark.skipif(triton_version() != (3, 6), reason="these are Triton 3.6's passes")

HEADER = "// -----// IR Dump Before "
PROXY_FENCES = "triton-nvidia-gpu-proxy-fence-insertion"
MATMUL = """
    import sys, triton, triton.language as tl
    from triton.backends.compiler import GPUTarget

    @triton.jit
    def matmul(a, b, c, K):
        i = tl.arange(0, 64)
        total = tl.zeros((64, 16), tl.float32)
        for k in range(0, K, 16):
            x = tl.load(a + i[:, None] * K + k + tl.arange(0, 16))
            y = tl.load(b + (k + tl.arange(0, 16))[:, None] * 16 + tl.arange(0, 16))
            total = tl.dot(x, y, total)
        total = tl.dot(total.to(tl.float16), tl.load(b + tl.arange(0, 256).reshape(16, 16)))
        tile = c + i[:, None] * 16 + tl.arange(0, 16)
        tl.store(tile, total)
        tl.debug_barrier()
        tl.store(c + 1024 + i, tl.load(c + 1023 - i))

    signature = {"a": "*fp16", "b": "*fp16", "c": "*fp32", "K": "i32"}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(4)}
    source = triton.compiler.ASTSource(matmul, signature, attrs=aligned)
    triton.compile(source, GPUTarget("cuda", int(sys.argv[1]), 32))
"""
# A tile is loaded by TMA, read by threads and loaded again; then it takes a sum's scratch.
TILES = """
    import sys, triton, triton.language as tl
    from triton.backends.compiler import GPUTarget

    @triton.jit
    def tiles(x, y):
        source = tl.make_tensor_descriptor(x, [64, 32], [32, 1], [16, 32])
        total = tl.zeros((16, 32), tl.float32)
        for at in tl.range(0, 48, 16, num_stages=1):
            total += source.load([at, 0])
        total = tl.sum(total, 0)[None, :] + source.load([48, 0])
        tl.store(y + tl.arange(0, 512).reshape(16, 32), total)

    aligned = {(index,): [["tt.divisibility", 16]] for index in range(2)}
    source = triton.compiler.ASTSource(tiles, {"x": "*fp32", "y": "*fp32"}, attrs=aligned)
    triton.compile(source, GPUTarget("cuda", int(sys.argv[1]), 32))
"""
STORE = TILES.replace(
    "tl.store(y + tl.arange(0, 512).reshape(16, 32), total)",
    "tl.make_tensor_descriptor(y, [16, 32], [32, 1], [16, 32]).store([0, 0], total)",
)
# Each lane fuses its own product into the sum, and then all store their copies.
SUMS = """
    import sys, triton, triton.language as tl
    from triton.backends.compiler import GPUTarget

    @triton.jit
    def sums(x, y):
        i = tl.arange(0, 32)
        tile = tl.load(x + i[:, None] * 32 + i)
        tl.store(y + i, tl.sum(tile * tile, 1))

    source = triton.compiler.ASTSource(sums, {"x": "*fp32", "y": "*fp32"})
    triton.compile(source, GPUTarget("cuda", int(sys.argv[1]), 32), {"num_warps": 1})
"""
ROWS = """
    import numpy as np, triton, triton.language as tl
    from simulated_gpu import Tensor

    @triton.jit
    def fill(out):
        tl.store(out + tl.arange(0, 8), 1)

    @triton.jit
    def quotients(out, start):
        lane = tl.arange(0, 1024)
        tl.store(out + lane, (start + lane) // 16 * 3)

    out = Tensor(np.zeros(1024, "i4"))
    fill[(1,)](out)
    assert out.array.sum() == 8
    quotients[(1,)](out, START)
"""


def bisect_log(text):
    command = ["tt-bisect", "--dump-log", "-", "--json"]
    done = subprocess.run(command, executable=program(), input=text.encode(), capture_output=True)
    return done.returncode, json.loads(done.stdout)


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    texts = {}
    matmuls = [(capability, MATMUL, capability) for capability in (80, 90, 100)]
    others = [("tiles", TILES, 90), ("store", STORE, 90), ("sums", SUMS, 80)]
    for name, text, capability in [*matmuls, *others]:
        cache = str(folder / str(name))
        environment = os.environ | {"MLIR_ENABLE_DUMP": "1", "TRITON_CACHE_DIR": cache}
        with open(folder / "log", "w") as log:
            command = [sys.executable, write_script(folder, text), str(capability)]
            subprocess.run(command, stderr=log, env=environment, check=True)
        texts[name] = (folder / "log").read_text()
    return texts


@pytest.mark.parametrize("name", [80, 90, "tiles", "store", "sums"])
def test_clean_log_is_judged_to_its_end(logs, name):
    status, finding = bisect_log(logs[name])
    assert (status, finding["conclusion"]) == (0, "good")
    assert {each["verdict"] for each in finding["passes"]} == {"good", "unchanged"}
    lowering = next(each for each in finding["passes"] if each["pass"].endswith("gpu-to-llvm"))
    assert lowering["device"] == "sim"


def test_llvm_stages_with_tensor_memory_run(logs):
    status, finding = bisect_log(logs[100])
    assert (status, finding["conclusion"]) == (0, "good")
    names = [each["pass"] for each in finding["passes"]]
    lowered = finding["passes"][names.index("convert-triton-gpu-to-llvm") :]
    assert {each["verdict"] for each in lowered} == {"good", "unchanged"}


@pytest.mark.parametrize(
    ("name", "guilty", "old", "new"),
    [
        (80, "convert-triton-gpu-to-llvm", r"nvvm\.barrier0.*", ""),
        (
            80,
            "convert-triton-gpu-to-llvm",
            r"\.row\.col\.f32(.*?)\$8, \$9",
            r".row.col.f32\1$9, $8",
        ),
        (80, "convert-nvvm-to-llvm", r"nvvm\.cp\.async\.wait\.group.*", ""),
        (80, "allocate-shared-memory-nv", r"allocation\.offset = \d+", "allocation.offset = 0"),
        (80, "tritongpu-prefetch", r"(ttg\.async_wait .*num =) \d", r"\1 9"),
        (80, "tritongpu-coalesce", r"gpu\.barrier.*", ""),
        (80, "convert-nvvm-to-llvm", r"(?s)(.*)nvvm\.barrier0[^\n]*", r"\1"),
        (80, "convert-triton-gpu-to-llvm", r"(?s)(.*)nvvm\.barrier0[^\n]*", r"\1"),
        ("tiles", PROXY_FENCES, r"ttng\.fence_async_shared.*", ""),
        ("tiles", PROXY_FENCES, r"(?s)(.*)ttng\.fence_async_shared[^\n]*", r"\1"),
        ("tiles", "convert-triton-gpu-to-llvm", r"nvvm\.fence\.proxy.*", ""),
        ("tiles", "convert-nvvm-to-llvm", r"(?s)(.*)fence\.proxy\.async[^;]*;", r"\1"),
        (80, "tritongpu-prefetch", r"%\w+ = ttg\.async_wait \{num = 0.*", ""),
        ("store", PROXY_FENCES, r"ttng\.async_tma_store_wait.*", ""),
        ("store", "convert-triton-gpu-to-llvm", r"nvvm\.cp\.async\.bulk\.wait_group.*", ""),
        ("store", "convert-nvvm-to-llvm", r"nvvm\.cp\.async\.bulk\.commit.*", ""),
        (90, "sccp", r"ttng\.fence_async_shared.*", ""),
        (90, "convert-nv-gpu-to-llvm", r"nvvm\.fence\.proxy.*", ""),
        (90, "convert-nv-gpu-to-llvm", r"wait_group\.sync\.aligned 0", "wait_group.sync.aligned 3"),
        (100, "convert-triton-gpu-to-llvm", r"nvvm\.tcgen05\.wait <store>.*", ""),
        (100, "convert-triton-gpu-to-llvm", r"nvvm\.fence\.proxy.*", ""),
        (100, "convert-nv-gpu-to-llvm", r"nvvm\.tcgen05\.wait <load>.*", ""),
        (100, "convert-nvvm-to-llvm", r"nvvm\.barrier0.*", ""),
        (100, "convert-nvvm-to-llvm", r"mbarrier\.try_wait[^;]*;", "mov.pred complete, 1;"),
    ],
)
def test_planted_fault_is_pinned(logs, name, guilty, old, new):
    dumps = logs[name].split(HEADER)
    after = 1 + next(i for i, dump in enumerate(dumps) if f"({guilty})" in dump.partition("\n")[0])
    dumps[after], count = re.subn(old, new, dumps[after])
    assert count
    status, finding = bisect_log(HEADER.join(dumps))
    assert (status, finding["first_bad_pass"]) == (1, guilty)


def bisect_program(folder, text, *options):
    tt_opt.disable()
    paths = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    script = write_script(folder, text)
    environment = os.environ | {"PYTHONPATH": paths}
    return python("-m", "tt_opt", "bisect", *options, script, cwd=folder, env=environment)


def test_program_that_triton_gets_wrong(tmp_path):
    done = bisect_program(tmp_path, ROWS.replace("START", "-512, maxnreg=32"))
    assert done.returncode == 1, done.stderr
    assert done.stdout.endswith("first bad pass: convert-triton-gpu-to-llvm\n")
    folder = tmp_path / "triton-bug-1"
    assert "divsi" in (folder / "reduced.ttir").read_text()
    assert "first bad pass" in (folder / "report.html").read_text()
    test = (folder / "test.mlir").read_text()
    assert "FileCheck" in test and str(tmp_path) not in test
    command = (folder / "command.txt").read_text()
    assert command.startswith("tt-bisect reduced.ttir --triton") and "--max-registers=32" in command


def with_last_launch(statements):
    return ROWS.replace(
        "quotients[(1,)](out, START)",
        f"""import atexit, multiprocessing, sys, threading
    def work(): quotients[(1,)](out, -512)
    if __name__ == "__main__": {statements}""",
    )


@pytest.mark.parametrize(
    "statements",
    ["threading.Timer(0.5, work).start()", "atexit.register(work)", "sys.stdout.close(); work()"],
)
def test_last_launch_is_reported(tmp_path, statements):
    done = bisect_program(tmp_path, with_last_launch(statements), "--reduce-seconds=0")
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    assert done.stdout.endswith("first bad pass: convert-triton-gpu-to-llvm\n")


@pytest.mark.parametrize(
    ("statements", "reason"),
    [
        ("multiprocessing.get_context('spawn').Process(target=work).start()", "quotients: a child"),
        ("multiprocessing.get_context('fork').Process(target=work).start()", "quotients: a child"),
        ("threading.Thread(target=lambda: 1 / 0 + work()).start()", "a thread's exception"),
    ],
)
def test_launch_that_is_not_seen_gives_no_verdict(tmp_path, statements, reason):
    done = bisect_program(tmp_path, with_last_launch(statements))
    assert done.returncode == 3 and reason in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize(
    "option", ["-oscript.py/report", *(f"--reduce-seconds={x}" for x in ("inf", "nan", -1, 1e9))]
)
def test_bad_option_is_refused_at_the_start(tmp_path, option):
    done = bisect_program(tmp_path, "print('started')", option)
    assert (done.returncode, done.stdout) == (2, "") and "error: " in done.stderr


@pytest.mark.parametrize(
    ("start", "status", "conclusion"), [("512", 0, "no bad pass"), ("1 // 0", 3, "no verdict")]
)
def test_program_with_nothing_to_report(tmp_path, start, status, conclusion):
    done = bisect_program(tmp_path, ROWS.replace("START", start))
    assert done.returncode == status, done.stderr
    assert done.stdout.splitlines()[-1].startswith(conclusion)
    assert not list(tmp_path.glob("triton-bug*"))
