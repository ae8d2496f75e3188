"""torch.compile: training with its worker processes, capturing, and its less usual kernels."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import reference
import torch
from torch._inductor.async_compile import AsyncCompile
from torch.nn import functional as F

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


def agrees_with_eager(function, *inputs, tolerance=1e-4, **options):
    torch.compiler.reset()
    got = torch.compile(function, fullgraph=True, options=options)(*inputs)
    reference.assert_near(got, function(*inputs), tolerance)


def operations():
    x, long = reference.random(300, 500), reference.random(1 << 20)
    rows = reference.integers(300, 300)
    cases = {
        "split scan": (lambda x: x.cumsum(0), reference.integers(99, 1 << 20)),
        "scans": (lambda x: x.logcumsumexp(0) + x.cummax(1).indices, x),
        "sort": (lambda x: x[:, :200].sort(stable=True).indices, x),
        "bucketize": (torch.bucketize, x, x[0].sort().values),
        "extremes": (lambda x: x.argmax(0) + x.var(0) + x.half().amin(), x),
        "scatter": (
            lambda x, i: x.index_add(0, i, x).bfloat16().float()[i].sum(0),
            x.round(),
            rows,
        ),
        "pooling": (
            lambda x: F.max_pool2d(F.interpolate(x[None, None], (99, 77), mode="bicubic"), 3),
            x,
        ),
        "special": (lambda x: x.erfc() + x.lgamma() + x.abs().pow(x) + (x * 9).floor() % 3, x),
    }
    for name, case in cases.items():
        yield name, partial(agrees_with_eager, *case)
    cooperative = {"triton.cooperative_reductions": True}
    yield "cooperative", partial(agrees_with_eager, lambda x: x - x.amax(), long, **cooperative)


def flex_attention():
    from torch.nn.attention import flex_attention as flex

    def attend(*inputs, mask):
        return flex.flex_attention(*inputs, lambda s, b, h, i, j: s + (j - i) / 64, mask)

    def by_hand(q, k, v):
        i, j = (torch.arange(x.shape[2], device=q.device) for x in (q, k))
        bias = ((j - i[:, None]) / 64).masked_fill(j > i[:, None] + 40, -torch.inf)
        return F.scaled_dot_product_attention(q, k, v, bias)

    for length in (300, 4):  # The second takes the kernel for decoding.
        mask = flex.create_block_mask(lambda b, h, i, j: j <= i + 40, 1, 1, length, 300)
        compiled = partial(torch.compile(attend, dynamic=False), mask=mask)
        shapes = [(2, 4, size, 64) for size in (length, 300, 300)]
        reference.check_with_gradients(compiled, by_hand, shapes, torch.bfloat16, 3e-2)


def templates():
    tuned = {
        "max_autotune": True,
        "max_autotune_gemm_backends": "TRITON",
        "max_autotune_conv_backends": "TRITON",
    }
    half = partial(reference.random, dtype=torch.float16)
    a, b = (reference.integers(200, *shape).sub(100).char() for shape in ((256, 144), (144, 432)))
    cases = {
        "mm": (lambda x, y: (x @ y).relu(), half(200, 136), half(136, 264)),
        "int_mm": (lambda x, y, s: torch._int_mm(x, y) * s, a, b, reference.random(256, 1)),
        "conv": (F.conv2d, half(2, 32, 20, 20), half(64, 32, 3, 3)),
    }
    for name, case in cases.items():
        yield name, partial(agrees_with_eager, *case, tolerance=2e-3, **tuned)


def checks(name):
    groups = {"operations": operations, "templates": templates}
    singles = {"training": training, "capture": capture, "flex_attention": flex_attention}
    return groups[name]() if name in groups else [(name, singles[name])]
