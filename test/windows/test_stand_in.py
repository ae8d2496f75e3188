"""The package's own code on Windows Python, with stand_in.c as its compiler.

scripts/check-windows.sh runs this.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import simulated_gpu
import triton
from scale import compile_scale, scale

import tt_opt
from tt_opt import _device, _tools

TRITONS_TOOLKIT = Path(triton.__file__).parent / "backends" / "nvidia"


@pytest.fixture(autouse=True)
def in_a_folder_with_an_awkward_name(tmp_path, monkeypatch):
    (tmp_path / "my 模型").mkdir()
    monkeypatch.chdir(tmp_path / "my 模型")
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    for name in ("CUDA_HOME", "CUDA_PATH"):
        monkeypatch.delenv(name, raising=False)
    yield
    tt_opt.disable()


def python(*arguments, **variables):
    command = [sys.executable, "-X", "utf8", *arguments]
    environment = {**os.environ, **variables}
    return subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")


def run_command(name, *arguments, **variables):
    """As the launcher that pip makes for it does."""
    code = f"import sys, tt_opt._tools; sys.argv[0] = {name!r}; tt_opt._tools.main()"
    return python("-c", code, *arguments, **variables)


def is_ours(kernel):
    return hasattr(kernel.metadata, "tt_opt_target")


def test_finds_its_program():
    assert sys.platform == "win32"
    assert _tools.program() == Path(tt_opt.__file__).parent / "bin" / "tt-opt.exe"


def test_a_command_keeps_its_name_arguments_and_status():
    done = run_command(r"C:\My Scripts\TT-RUN.EXE", "模型 a.ttir", 'say "x"\\', "%PATH%")
    assert done.stdout.splitlines()[:4] == ["tt-run.exe", "模型 a.ttir", 'say "x"\\', "%PATH%"]
    assert done.returncode == 7


def test_finds_the_toolkit_of_triton_windows():
    ptxas, libdevice = map(Path, run_command("tt-compile").stdout.splitlines()[1:])
    assert ptxas == TRITONS_TOOLKIT / "bin" / "ptxas.exe"
    assert libdevice == TRITONS_TOOLKIT / "lib" / "libdevice.10.bc"


def test_prefers_the_newest_toolkit_of_the_cuda_installer():
    wanted = ("bin/ptxas.exe", "nvvm/libdevice/libdevice.10.bc")
    toolkits = Path("NVIDIA GPU Computing Toolkit", "CUDA").absolute()
    for version in ("v11.8", "v12.8"):
        for name, real in zip(wanted, ("bin/ptxas.exe", "lib/libdevice.10.bc"), strict=True):
            (toolkits / version / name).parent.mkdir(parents=True)
            (toolkits / version / name).write_bytes((TRITONS_TOOLKIT / real).read_bytes())
    found = run_command("tt-compile", PROGRAMW6432=os.getcwd(), PROGRAMFILES=os.getcwd()).stdout
    assert [Path(line) for line in found.splitlines()[1:]] == [
        toolkits / "v12.8" / name for name in wanted
    ]


def test_switches_on_and_off():
    before = dict(os.environ)
    tt_opt.enable()
    ours = compile_scale()
    assert is_ours(ours) and ours.asm["cubin"].startswith(b"\x7fELF")
    tt_opt.disable()
    assert not is_ours(compile_scale()) and dict(os.environ) == before


def test_the_switch_reaches_scripts_and_their_children():
    check = "import scale; print(scale.compile_scale().metadata.tt_opt_target)"
    Path("parent.py").write_text(
        f"{check}\nimport subprocess, sys\nsubprocess.run([sys.executable, '-c', {check!r}])"
    )
    done = python("-m", "tt_opt", "parent.py", PYTHONPATH=str(Path(__file__).parent))
    assert done.stdout.split() == ["sm_80", "sm_80"], done.stderr


def test_captures_a_launch(monkeypatch):
    monkeypatch.setattr(_device._Launcher, "__call__", lambda *_: None)  # There is no tt-run.
    tt_opt.enable(device="sim")
    data = np.arange(128, dtype="f4")
    with tt_opt.capture("launches") as saved:
        scale[(1,)](simulated_gpu.Tensor(data), 2.5)
    (folder,) = saved
    assert "@scale" in (folder / "kernel.ttir").read_text(encoding="utf-8")
    assert json.loads((folder / "launch.json").read_text())["grid"][0] == 1
    (buffer,) = folder.glob("*.npy")
    assert np.load(buffer).tobytes() == data.tobytes()


def test_doctor():
    done = python("-m", "tt_opt", "doctor")
    assert done.returncode == 0 and "ptxas.exe, from CUDA 12" in done.stdout, done.stdout
