"""torch.compile: training with kernels from its worker processes, and capturing a launch."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import reference
import torch
from torch._inductor.async_compile import AsyncCompile

import tt_opt
from tt_opt._tools import program

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))


def training():
    from transformer import Size, trainer

    # Without this wait, the first kernels are compiled here rather than by the workers.
    AsyncCompile.warm_pool()
    AsyncCompile.wait_pool_ready()
    size = Size(batch=4, length=128, width=256, vocabulary=1000)
    steps = [trainer(size, compiled, False, reference.DEVICE) for compiled in (True, False)]
    ours, eager = ([step() for _ in range(20)] for step in steps)
    print(f"losses {ours[0]:.5f} to {ours[-1]:.5f}; eager {eager[0]:.5f} to {eager[-1]:.5f}")
    torch.testing.assert_close(ours, eager, rtol=1e-4, atol=0)
    assert ours[-1] < ours[0]


def capture():
    x = reference.random(64, 300)
    with tempfile.TemporaryDirectory() as folder, tt_opt.capture(folder) as saved:
        want = torch.compile(lambda x: (2 * x).softmax(1))(x).flatten().cpu().numpy()
        command = ["tt-run", saved[-1] / "kernel.ttir", "--launch", saved[-1] / "launch.json"]
        subprocess.run([*command, "--out", f"{folder}/out"], executable=program(), check=True)
        buffers = map(np.load, Path(folder, "out").iterdir())
        assert any(got.size == want.size and np.allclose(got, want, 1e-4) for got in buffers)


def checks(name):
    yield name, {"training": training, "capture": capture}[name]
