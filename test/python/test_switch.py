"""Turning the package on and off changes the compiler, everywhere, and nothing else."""

import gc
import multiprocessing
import os
import weakref
from unittest import mock

import pytest
import triton
from kernels import is_ours, python, run_scale, write_script

import tt_opt

SHOWS_ITSELF = """
    import atexit, os, pickle, sys, threading, time
    class State: pass
    atexit.register(lambda: print(len(pickle.dumps(State())), sys.argv))
    print(sys.argv, [folder for folder in sys.path if not folder.endswith("startup")])
    print({name: getattr(value, "name", value) if name != "__loader__" else type(value)
           for name, value in sorted(globals().items()) if name.startswith("__")})
    os.chdir(os.sep)
    def fail(): exec(sys.argv[-1])
    fail()
"""


@pytest.mark.parametrize(
    "command",
    [
        ["folder/script.py", "--", "-m", "--target", "pass"],
        ["folder/script.py", "1 / 0"],
        ["folder/script.py", "raise KeyboardInterrupt"],
        ["folder/script.py", "sys.exit('bye')"],
        ["folder/broken.py"],
        ["-m", "folder.script", "--", "1 / 0"],
        ["-mfolder", "sys.exit(7)"],
        ["folder", "pass"],
        ["-c", "import sys; print(sys.argv, repr(sys.path[0]))", "-x"],
    ],
    ids=" ".join,
)
def test_program_runs_as_under_python(command, tmp_path):
    tt_opt.disable()
    (tmp_path / "folder").mkdir()
    for name in ("script.py", "__main__.py"):
        write_script(tmp_path / "folder", SHOWS_ITSELF, name)
    write_script(tmp_path / "folder", "def", "broken.py")
    plain, ours = (python(*front, *command, cwd=tmp_path) for front in ([], ["-m", "tt_opt"]))
    assert (ours.stdout, ours.stderr) == (plain.stdout, plain.stderr)
    assert ours.returncode == plain.returncode


def test_module_reaches_a_script_and_its_children(tmp_path):
    tt_opt.disable()
    script = write_script(
        tmp_path,
        """
        import subprocess, sys
        assert "triton" not in sys.modules
        from triton.backends import backends
        print(sys.argv[1:], backends["nvidia"].compiler.settings.target, flush=True)
        if sys.argv[1:]:
            subprocess.run([sys.executable, __file__], check=True)
        """,
    )
    assert "TT_OPT_SETTINGS" not in os.environ
    printed = python("-m", "tt_opt", "--target", "70", script, "-m", "--target").stdout
    assert printed.splitlines() == ["['-m', '--target'] sm_70", "[] sm_70"]


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_children_follow_each_switch(method, tmp_path):
    tt_opt.disable()
    script = write_script(
        tmp_path,
        """
        import multiprocessing, sys, tt_opt
        from triton.backends import backends
        def report():
            print(backends["nvidia"].compiler.__name__, flush=True)
        if __name__ == "__main__":
            for switch in (tt_opt.disable, tt_opt.enable, tt_opt.disable):
                switch()
                child = multiprocessing.get_context(sys.argv[1]).Process(target=report)
                child.start()
                child.join()
        """,
    )
    assert python(script, method).stdout.split() == ["CUDABackend", "Backend", "CUDABackend"]


def test_spawned_child_sends_back_a_class_of_the_script(tmp_path):
    script = write_script(
        tmp_path,
        """
        import concurrent.futures, multiprocessing
        class Result: pass
        if __name__ == "__main__":
            context = multiprocessing.get_context("spawn")
            with concurrent.futures.ProcessPoolExecutor(1, context) as pool:
                print(type(pool.submit(Result).result()) is Result)
        """,
    )
    assert python("-m", "tt_opt", script).stdout == "True\n"


def test_switch_after_freezing():
    assert is_ours(run_scale())
    gc.freeze()
    try:
        tt_opt.disable()
        assert gc.get_freeze_count() and not is_ours(run_scale())
    finally:
        gc.unfreeze()


def test_disabling_keeps_the_programs_changes():
    tt_opt.disable()
    with mock.patch.dict(os.environ, PYTHONPATH="first"):
        before = dict(os.environ)
        tt_opt.enable()
        tt_opt.enable(fallback=True)
        tt_opt.disable()
        assert dict(os.environ) == before
        tt_opt.enable()
        os.environ["PYTHONPATH"] += os.pathsep + "second"
        os.environ["TORCH_COMPILE_CACHE_KEY_TAG"] += "tag"
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = "mine"
        tt_opt.disable()
        assert dict(os.environ) == before | {
            "PYTHONPATH": f"first{os.pathsep}second",
            "TORCH_COMPILE_CACHE_KEY_TAG": "tag",
            "TORCHINDUCTOR_CACHE_DIR": "mine",
        }


def test_user_without_a_name():
    tt_opt.disable()
    with mock.patch("getpass.getuser", side_effect=KeyError("getpwuid(): uid not found")):
        tt_opt.enable()
    assert is_ours(run_scale())


def test_autotuner_with_a_cache_of_its_own_kind():
    tt_opt.disable()
    tuned = object.__new__(triton.runtime.Autotuner)
    tuned.cache = object()
    tt_opt.enable()
    assert is_ours(run_scale())


def test_switch_frees_no_kernel_that_a_graph_may_launch():
    kernel = weakref.ref(run_scale())
    tt_opt.disable()
    gc.collect()
    assert kernel()
