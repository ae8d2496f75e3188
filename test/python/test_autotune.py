"""Autotuning compiles ahead on other threads, and looks to the program as Triton's does."""

import collections
import gc
import io
import math
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
import triton
import triton.language as tl
from kernels import autotuned, is_ours, matmul, run_matmul
from simulated_gpu import Tensor
from triton.compiler import ASTSource

import tt_opt
from tt_opt import _line_edits, _processes, _progress, _ptxas
from tt_opt._versions import triton_version

has_own_timer = pytest.mark.skipif(triton_version() < (3, 2), reason="its timer is built in")


@triton.jit
def takes(out, TIME: tl.constexpr, UNUSED: tl.constexpr = 0):
    tl.static_assert(TIME > 0)
    tl.store(out, TIME)


@triton.jit
def broken_if(out, TIME: tl.constexpr):
    if TIME < 0:
        tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,q", [tl.load(out)], tl.int32, False, 1)
    tl.store(out, TIME)


def timed(*times, **options):
    return [triton.Config({"TIME": each}, **options) for each in times]


def spy(owner, name):
    return mock.patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))


def test_best_wins_and_a_failed_assertion_is_passed_over(timer):
    tuned = autotuned(takes, timed(3, 0, 1, 2))
    assert is_ours(tuned[(1,)](timer.out))
    assert tuned.best_config.kwargs == {"TIME": 1} and timer.out.array[0] == 1
    assert [times[0] for times in tuned.configs_timings.values()] == [3, math.inf, 1, 2]


def test_tile_that_does_not_fit_is_passed_over(timer):
    problem = {"dtype": "f2", "result": "f4", "shape": (32, 32, 2048)}
    with pytest.raises(triton.runtime.errors.OutOfResources, match="Required: 262144"):
        run_matmul(**problem, BK=2048)
    tuned = autotuned(matmul, [triton.Config({"BK": 2048}), triton.Config({"BK": 32})])
    run_matmul(tuned, **problem)
    assert tuned.best_config.kwargs == {"BK": 32}


def test_configurations_compile_at_once(timer):
    both, compile_ir = threading.Barrier(2, timeout=60), _line_edits.compile_ir
    with mock.patch.object(_line_edits, "compile_ir", lambda it: (both.wait(), compile_ir(it))[1]):
        autotuned(takes, timed(1, 2))[(1,)](timer.out)


@has_own_timer
def test_only_contenders_are_timed_for_long(timer):
    autotuned(takes, timed(200, 100, 101, 110))[(1,)](timer.out)
    spent = timer.milliseconds
    assert spent[200] < spent[110] < spent[101] == spent[100]


@pytest.mark.skipif(triton_version() < (3, 3), reason="its decorator drops do_bench")
def test_nothing_is_done_twice(timer):
    configs = [*timed(1, num_stages=1), *timed(1, num_stages=2), *timed(1, maxnreg=32)]
    configs.append(triton.Config({"TIME": 1, "UNUSED": 1}))
    own_timer = mock.Mock(side_effect=timer)
    with spy(ASTSource, "make_ir") as front_end, spy(_ptxas.Assembly, "make") as ptxas:
        autotuned(takes, configs, do_bench=own_timer)[(1,)](timer.out)
    assert (front_end.call_count, ptxas.call_count) == (2, 2)
    assert own_timer.call_args == mock.call(mock.ANY, quantiles=(0.5, 0.2, 0.8))
    assert timer.milliseconds == {1: 2 * 100}


@pytest.mark.skipif(triton_version() < (3, 3), reason="its decorator drops do_bench")
@pytest.mark.parametrize(("lengths", "spent"), [({}, {1: 2, 2: 2}), ({"rep": 7}, {1: 7, 2: 7})])
def test_timer_that_wraps_tritons_is_brief_and_sees_every_launch(lengths, spent, timer):
    def wrapper(launch, quantiles):
        assert timer.out.array[0] == 0
        timing = triton.runtime.driver.active.get_benchmarker()(
            launch, quantiles=quantiles, **lengths
        )
        timer.out.zero_()
        return timing

    autotuned(takes, timed(2, 1), do_bench=wrapper)[(1,)](timer.out)
    assert timer.milliseconds == spent and timer.out.array[0] == 1


@has_own_timer
def test_same_code_with_another_grid_or_argument_is_timed(timer):
    @triton.jit
    def adds(out, step, PROGRAMS: tl.constexpr):
        tl.atomic_add(out, step)

    configs = [triton.Config({"step": a, "PROGRAMS": b}) for a, b in [(5.0, 3), (5.0, 2), (4.0, 2)]]
    tuned = autotuned(adds, configs, reset_to_zero=["out"])
    tuned[lambda meta: (meta["PROGRAMS"],)](timer.out)
    assert [times[0] for times in tuned.configs_timings.values()] == [15, 10, 8]
    assert timer.out.array[0] == 8


def test_kernel_that_reads_its_number_of_warps(timer):
    @triton.heuristics({"OFFSET": lambda arguments: arguments["TIME"] * 100})
    @triton.jit
    def warps(out, TIME: tl.constexpr, OFFSET: tl.constexpr):
        tl.store(out, tl.extra.cuda.num_warps() + OFFSET)

    tuned = autotuned(warps, [*timed(1, num_warps=4), *timed(1, num_warps=2)])
    tuned[(1,)](timer.out)
    assert [times[0] for times in tuned.configs_timings.values()] == [104, 102]


@pytest.mark.skipif(triton_version() < (3, 4), reason="it has no such hooks")
def test_hooks_run_once_on_this_thread(timer, monkeypatch):
    calls = collections.Counter()

    def hook(name):
        return lambda **named: calls.update([(name, named.get("cache_hit"), threading.get_ident())])

    monkeypatch.setattr(triton.knobs.runtime, "jit_cache_hook", hook("before"))
    monkeypatch.setattr(triton.knobs.runtime, "jit_post_compile_hook", hook("after"))
    monkeypatch.setattr(triton.knobs.compilation, "listener", hook("listener"))
    for is_on_disk in (False, True):
        calls.clear()
        takes.device_caches.clear()
        autotuned(takes, timed(1, 2, 3))[(1,)](timer.out)
        expected = [("before", None), ("listener", is_on_disk), ("after", None)]
        assert calls == {(*each, threading.get_ident()): 3 for each in expected}


def test_arguments_are_let_go_at_once(timer):
    tensor = Tensor(np.zeros(1, "f4"))
    watched = weakref.ref(tensor)
    gc.disable()
    try:
        autotuned(takes, timed(1, 2))[(1,)](tensor)
        del tensor
        assert watched() is None
    finally:
        gc.enable()


def test_refusal_is_raised_or_falls_back(timer, monkeypatch):
    with pytest.raises(tt_opt.CompileError, match="constraints '=r,q'"):
        autotuned(broken_if, timed(1, -1, 2))[(1,)](timer.out)
    tt_opt.enable(fallback=True)
    monkeypatch.setattr("tt_opt._backend.REFUSED_OPTIONS", ["maxnreg"])
    configs = timed(2, 1)
    for config in configs:
        config.maxnreg = 64
    with pytest.warns(UserWarning, match="does not support maxnreg") as warnings:
        kernel = autotuned(takes, configs)[(1,)](timer.out)
    assert len(warnings) == 2 and not is_ours(kernel) and timer.out.array[0] == 1


def test_interrupt_leaves_no_process_or_file(timer, tmp_path):
    processes = []

    def run_slowly(command, **_):
        run([sys.executable, "-c", "import time; time.sleep(600)"])

    def interrupt_once_running(_):
        if len(processes) == 2:
            raise KeyboardInterrupt

    def start(command, **options):
        process = popen(command, **options)
        processes.extend([process] * ("-c" in command))
        return process

    run, popen = _ptxas._run, subprocess.Popen
    with (
        mock.patch.object(_ptxas, "_run", run_slowly),
        mock.patch.object(subprocess, "Popen", start),
        mock.patch.object(_progress.Progress, "show", interrupt_once_running),
        pytest.raises(KeyboardInterrupt),
    ):
        autotuned(takes, timed(*range(1, 20)))[(1,)](timer.out)
    assert len(processes) == 2 and all(process.returncode for process in processes)
    assert not list(tmp_path.glob("tt_opt-*"))
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("tt_opt")]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_only_for_a_terminal(is_terminal, timer, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", stream)
    monkeypatch.setattr(_progress, "QUIET_SECONDS", 0)
    autotuned(takes, timed(1, 2))[(1,)](timer.out)
    assert ("2 of 2 configurations of takes" in stream.getvalue()) == is_terminal
    assert not stream.getvalue().removesuffix("\r").rpartition("\r")[2].strip()


@pytest.mark.skipif(triton_version() < (3, 3), reason="its decorator drops do_bench")
def test_timer_may_give_one_number(timer):
    def median(launch, quantiles):
        return triton.runtime.driver.active.get_benchmarker()(launch, quantiles=quantiles)[0]

    tuned = autotuned(takes, timed(200, 100, 101), do_bench=median)
    tuned[(1,)](timer.out)
    assert list(tuned.configs_timings.values()) == [200, 100, 101]
    assert timer.milliseconds[200] < timer.milliseconds[100]


@pytest.mark.skipif(triton_version() < (3, 3), reason="its decorator drops do_bench")
def test_another_thread_is_not_hurried(timer):
    def measure(launch, quantiles):
        return triton.runtime.driver.active.get_benchmarker()(launch, quantiles=quantiles)

    def measure_on_a_thread(launch, quantiles):
        with ThreadPoolExecutor() as pool:
            return pool.submit(measure, launch, quantiles).result()

    autotuned(takes, timed(1, 2), do_bench=measure_on_a_thread)[(1,)](timer.out)
    assert timer.milliseconds == {1: 100, 2: 100}


def test_hook_of_the_autotuner_may_change_what_is_compiled(timer):
    @triton.heuristics({"TIME": lambda _: wanted[-1]})
    @triton.jit
    def stores(out, TIME: tl.constexpr, UNUSED: tl.constexpr):
        tl.store(out, TIME)

    configs, wanted = [triton.Config({"UNUSED": each}) for each in (1, 2)], [5]
    autotuned(stores, configs)[(1,)](timer.out)
    tt_opt.disable()  # Leaves the kernels only on disk.
    tt_opt.enable()
    tuned = autotuned(stores, configs, pre_hook=lambda *_, **__: wanted.append(7))
    tuned[(1,)](timer.out)
    assert timer.out.array[0] == 7


class Picky(triton.runtime.Autotuner):
    def __getattr__(self, name):
        return getattr(self.fn, name)

    def run(self, *arguments, **named):
        self.nargs = dict(zip(self.arg_names, arguments, strict=False))
        configs = [each for each in self.prune_configs(named) if each.kwargs["TIME"] != 2]
        return [self._bench(*arguments, config=each, **named)[0] for each in configs]


@has_own_timer
def test_subclass_has_only_its_choices_launched_but_compiles_at_once(timer):
    both, compile_ir = threading.Barrier(2, timeout=60), _line_edits.compile_ir
    picky = Picky(takes, takes.arg_names, timed(1, 2, 3, 4), [], None, None)
    with mock.patch.object(_line_edits, "compile_ir", lambda it: (both.wait(), compile_ir(it))[1]):
        assert picky[(1,)](timer.out) == [1, 3, 4]
    assert timer.milliseconds.keys() == {1, 3, 4}


@has_own_timer
def test_subclass_sees_its_kernel_under_warmup(timer):
    class Curious(triton.runtime.Autotuner):
        def prune_configs(self, named):
            return super().prune_configs(named)[: len(self.fn.arg_names)]

    curious = Curious(takes, takes.arg_names, timed(1, 2, 3, 4), [], None, None)
    assert len(curious.warmup(timer.out, grid=(1,))) == len(takes.arg_names)


def test_warmup_passes_over_a_tile_that_does_not_fit():
    a, b, c = (Tensor(np.zeros(1, dtype)) for dtype in ("f2", "f2", "f4"))
    tuned = autotuned(matmul, [triton.Config({"BK": 2048}), triton.Config({"BK": 32})])
    assert [is_ours(each) for each in tuned.warmup(a, b, c, 2048, 32, 32, grid=(1,))] == [True]


def test_ranks_share_the_cores(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64))
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "8")
    assert _processes.job_count() == 8


@has_own_timer
@pytest.mark.skipif(not hasattr(triton.JITFunction, "_do_compile"), reason="for a later Triton")
def test_kernel_whose_class_calls_its_base(timer):
    class Logged(triton.JITFunction):
        def _do_compile(self, *arguments, **named):
            return super()._do_compile(*arguments, **named)

    autotuned(Logged(takes.fn), timed(2, 1))[(1,)](timer.out)
    assert timer.out.array[0] == 1
