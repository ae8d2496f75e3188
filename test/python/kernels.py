"""Kernels that several tests launch, and what they ask of the result."""

import re
import subprocess
import sys
import textwrap
from unittest import mock

import numpy as np
import triton
import triton.language as tl
from simulated_gpu import Tensor

rng = np.random.default_rng(0)


@triton.jit
def scale(x, y, factor, n, stride, unused, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, tl.log(tl.load(x + i * stride, i < n)) * factor, i < n)


@triton.jit
def matmul(a, b, c, K, M: tl.constexpr, N: tl.constexpr, BK: tl.constexpr):
    rows, columns, ks = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :], tl.arange(0, BK)
    total = tl.zeros((M, N), c.dtype.element_ty)
    for k in range(0, K, BK):
        x, y = tl.load(a + rows * K + k + ks[None, :]), tl.load(b + (k + ks[:, None]) * N + columns)
        total += tl.dot(x, y, out_dtype=c.dtype.element_ty)
    tl.store(c + rows * N + columns, total)


@triton.jit
def copy(x, y):
    i = tl.arange(0, 4)
    tl.store(y + i, tl.load(x + i).to(y.dtype.element_ty))


@triton.jit
def bad_assembly(x):
    value = tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,q", [tl.load(x)], tl.int32, True, 1)
    tl.store(x, value)


def is_ours(kernel):
    return hasattr(kernel.metadata, "tt_opt_target")


def parameters(kernel):
    """The sizes of the entry's parameters, and the scratch that launchers look for."""
    header = re.search(r"\.entry \w+\((.*?)\)", kernel.asm["ptx"], re.DOTALL)[1]
    sizes = re.findall(r"\.param (?:\.align \d+ )?\.[a-z](\d+)[^,\[]*(\[\d+\])?", header)
    return sizes, {key for key in kernel.metadata._fields if "scratch" in key}


def run_scale():
    x, y = Tensor(rng.uniform(1, 9, 200).astype("f4")), Tensor(np.zeros(200, "f4"))
    kernel = scale[(2,)](x, y, 3.0, 200, 1, None, BLOCK=128)
    np.testing.assert_allclose(y.array, np.log(x.array) * 3, rtol=1e-5)
    return kernel


def run_matmul(kernel=matmul, dtype="i1", result="i4", shape=(32, 32, 64), **blocks):
    m, n, k = shape
    a, b = (Tensor(rng.integers(-9, 9, size).astype(dtype)) for size in ((m, k), (k, n)))
    c = Tensor(np.zeros((m, n), result))
    compiled = kernel[(1,)](a, b, c, k, m, n, **blocks)
    np.testing.assert_array_equal(c.array, a.array.astype(result) @ b.array.astype(result))
    return compiled


def autotuned(kernel, configs, **options):
    with mock.patch.dict(sys.modules, torch=mock.Mock()):  # Triton 3.1 imports it, for nothing.
        return triton.autotune(configs, [], **options)(kernel)


def write_script(folder, text, name="script.py"):
    (folder / name).write_text(textwrap.dedent(text))
    return folder / name


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
