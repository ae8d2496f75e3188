"""`compare`, kernels that are left to Triton, and remarks."""

import importlib.util
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import triton
import triton.language as tl
from kernels import autotuned, is_ours, matmul, python, run_matmul, write_script
from simulated_gpu import Tensor

import tt_opt
from tt_opt import _compare_launch, _compare_report
from tt_opt._compare import Comparer
from tt_opt._settings import Settings


@triton.jit
def bump(x):
    tl.atomic_add(x + tl.arange(0, 32), 1)


class FakeGpu:
    """Triton's time, then ours, for each kernel in turn."""

    def __init__(self):
        self.times, self.is_recording = [[30.0, 20.0], [10.0, 40.0]], False

    def is_recording_a_graph(self):
        return self.is_recording

    def synchronize(self):
        pass

    def time(self, calls, prepare):
        for call in calls:
            prepare()
            call()
        return self.times.pop(0)


@pytest.fixture
def gpu(monkeypatch):
    fake = FakeGpu()
    monkeypatch.setattr(_compare_launch, "Gpu", lambda: fake)
    return fake


@pytest.fixture
def comparer(gpu):
    tt_opt.disable()
    with Comparer(Settings(remarks=True)) as entered:
        yield entered


def test_program_goes_on_as_if_each_launch_ran_once(comparer):
    x = Tensor(np.zeros(32, "i4"))
    for programs in (1, 3, 4, 1):
        assert not is_ours(bump[(programs,)](x))
    np.testing.assert_array_equal(x.array, 9)
    rows = [(row.name, row.grid, row.verdict, row.speedup) for row in comparer.rows()]
    assert rows == [("bump", [1, 1, 1], "same", 1.5), ("bump", [4, 1, 1], "same", 0.25)]


def test_autotuned_launch_is_best_against_best(comparer, monkeypatch):
    def do_bench(launch, *_, **__):
        launch()
        return [1.0] * 3

    monkeypatch.setattr("triton.runtime.autotuner.do_bench", do_bench, raising=False)
    monkeypatch.setattr("triton.testing.do_bench", do_bench)
    run_matmul(autotuned(matmul, [triton.Config({"BK": size}) for size in (32, 64)]))
    (row,) = comparer.rows()
    assert (row.configurations, row.verdict, row.triton_us, row.tt_opt_us) == (2, "same", 10, 20)
    assert any("this dot runs on mma" in remark["message"] for remark in row.remarks)


@pytest.mark.parametrize(("shift", "verdict"), [(1, "differs"), (100, "faults")])
def test_wrong_code_is_reported_and_undone(shift, verdict, comparer, monkeypatch):
    @triton.jit
    def wrong(x, SHIFT: tl.constexpr):
        tl.store(x + SHIFT + tl.arange(0, 32), 7)

    x, expected = Tensor(np.zeros(40, "i4")), [7] * 32 + [0] * 8
    tt_opt.enable(remarks=True)
    ours = wrong.warmup(x, shift, grid=(1,))
    ours._init_handles()
    tt_opt.disable()
    monkeypatch.setattr(_compare_launch, "_compile_again", lambda *_: ours)
    wrong[(1,)](x, 0)
    assert x.array.tolist() == expected and comparer.rows()[0].verdict == verdict
    told = "x: 2 of 33 elements differ" if verdict == "differs" else "out-of-bounds store"
    assert told in _compare_report.as_text(comparer.rows())


def test_what_cannot_be_undone_is_not_repeated(comparer, gpu, capsys):
    @triton.jit
    def shows(x):
        tl.device_print("got", tl.load(x))

    @triton.jit
    def follows(table):
        tl.store(tl.load(table).to(tl.pointer_type(tl.int32)), 1, tl.load(table) != 0)

    x = Tensor(np.zeros(32, "i8"))
    shows[(1,)](x, num_warps=1)
    assert 0 < capsys.readouterr().out.count("got") <= 32
    follows[(1,)](x)
    gpu.is_recording = True
    bump[(1,)](x)
    assert [row.verdict for row in comparer.rows()] == ["not run"] * 3
    gpu.is_recording = False
    bump[(1,)](x)
    assert [row.verdict for row in comparer.rows()] == ["not run", "not run", "same"]


REWRAPS = "sys.stdout = io.TextIOWrapper(sys.stdout.detach()); print('last words')"


def command_for(program):
    tt_opt.disable()
    start = f"import atexit, io, os, sys, threading; sys.path += [{os.path.dirname(__file__)!r}]"
    program = f"{start}; from kernels import run_scale; {program}"
    return ["-m", "tt_opt", "compare", "--device=sim", "--json=all.json", "-c", program]


@pytest.mark.parametrize(
    "program",
    [
        "threading.Timer(0.5, run_scale).start()",
        "atexit.register(run_scale); sys.exit()",
        "os.fork() or sys.exit(); os.wait(); run_scale()",
        f"run_scale(); {REWRAPS}",
        "run_scale(); sys.stdout.close(); os.close(1)",
    ],
)
def test_whole_program_is_reported_once(program, tmp_path):
    done = python(*command_for(program), cwd=tmp_path)
    assert done.returncode == 0 and "tt_opt" not in done.stderr, done.stderr
    assert done.stdout.count("\nkernel ") == 1 and "no Triton kernel" not in done.stdout
    assert done.stdout.startswith("last words") == (REWRAPS in program)
    assert len(json.loads((tmp_path / "all.json").read_text())["kernels"]) == 1


def test_closed_pipe(tmp_path):
    command = [sys.executable, *command_for("run_scale()")]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0 and json.loads((tmp_path / "all.json").read_text())["kernels"]


def test_exception_is_shown_from_the_programs_frame(tmp_path):
    done = python(*command_for("run_scale(); 1 / 0"), cwd=tmp_path)
    assert done.returncode == 1 and "Answers: 1" in done.stdout
    assert done.stderr.count("File ") == 1 and "ZeroDivisionError" in done.stderr


def test_command(tmp_path):
    tt_opt.disable()
    script = write_script(
        tmp_path,
        f"""
        import os, sys
        sys.path.insert(0, {os.path.dirname(__file__)!r})
        from kernels import run_matmul
        run_matmul(BK=32)
        os.chdir(os.sep)
        sys.exit(int(sys.argv[1]))
        """,
    )
    compare = ["-m", "tt_opt", "compare", "--device", "sim", "--json", "all.json", "--html"]
    done = python(*compare, "all.html", script, "5", cwd=tmp_path)
    assert done.returncode == 5 and "Answers: 1 same." in done.stdout, done.stderr
    (row,) = json.loads((tmp_path / "all.json").read_text())["kernels"]
    assert (row["name"], row["verdict"], row["speedup"]) == ("matmul", "same", None)
    assert row["remarks"][0]["message"] in done.stdout
    assert "<td>matmul" in (tmp_path / "all.html").read_text()
    assert "would be overwritten" in python(*compare, script.name, script, cwd=tmp_path).stderr
    assert "cannot write" in python(*compare, script / "all.html", script, cwd=tmp_path).stderr


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="it needs PyTorch")
def test_triton_that_pytorch_imports_first():
    tt_opt.disable()
    paths = f"import sys; sys.path.insert(0, {os.path.dirname(__file__)!r})"
    program = f"{paths}; import torch._dynamo, kernels; kernels.run_scale()"
    done = python("-m", "tt_opt", "compare", "--device", "sim", "-c", program)
    assert "Answers: 1 same." in done.stdout, done.stderr


def test_page_keeps_text_as_text():
    row = _compare_report.Row("<b>", [1, 1, 1], reason="<script>", triton_us=3.0, tt_opt_us=2.0)
    page = _compare_report.as_html([row])
    assert "<b>" not in page and "<script>" not in page and '<rect width="75.0%"' in page


def test_remarks_are_printed_from_the_cache_too(tmp_path):
    program = f"import sys; sys.path.insert(0, {os.path.dirname(__file__)!r}); import kernels as k"
    command = ["-m", "tt_opt", "--remarks", "--device=sim", "-c", f"{program}; k.run_matmul(BK=32)"]
    first, second = (python(*command).stderr for _ in range(2))
    assert "kernels.py:" in first and "remark: this dot runs on mma" in first and first == second
