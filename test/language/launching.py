"""Runs kernels on NumPy arrays, and makes kernels out of expressions."""

import itertools
import linecache
import textwrap
from dataclasses import dataclass

import ml_dtypes
import numpy as np
import pytest
import simulated_gpu
import triton
import triton.language as tl
from triton.language.extra import libdevice

from tt_opt._versions import triton_version

SIGNED = ["int8", "int16", "int32", "int64"]
INTEGERS = SIGNED + [f"u{name}" for name in SIGNED]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
FLOAT8S = ["float8_e4m3fn", "float8_e5m2"]

rng = np.random.default_rng(0)
FIRST_STATE = rng.bit_generator.state
_kernel_numbers = itertools.count()


class CudaTensor:
    def __init__(self, array):
        import torch

        self.bytes = torch.from_numpy(array.reshape(-1).view("u1").copy()).cuda()
        self.like, self.dtype = array, simulated_gpu.DataType(array)

    def data_ptr(self):
        return self.bytes.data_ptr()

    @property
    def array(self):
        return self.bytes.cpu().numpy().view(self.like.dtype).reshape(self.like.shape)


_tensor_type = simulated_gpu.Tensor


def use(gpu):
    global _tensor_type
    if gpu != "cuda":
        return simulated_gpu.use(int(gpu))
    _tensor_type = CudaTensor
    if hasattr(triton, "set_allocator"):
        triton.set_allocator(lambda size, *_: CudaTensor(np.zeros(size, "u1")))


def present_capability():
    return triton.runtime.driver.active.get_current_target().arch


def since(*version):
    return pytest.mark.skipif(triton_version() < version, reason="for a later Triton")


def each(**choices):
    """Runs a test with every combination."""
    cases = list(itertools.product(*choices.values()))
    names = ["-".join(str(value).replace(" ", "") for value in case) for case in cases]
    return pytest.mark.parametrize(list(choices), cases, ids=names)


def is_float(dtype):
    return "float" in str(dtype)


def random(dtype, *shape):
    """Normal floats, or any integers."""
    if is_float(dtype):
        return rng.normal(size=shape).astype(dtype)
    if dtype == "bool":
        return np.asarray(rng.random(shape) < 0.5)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def small(dtype, *shape, limit=4):
    """Whole numbers, whose sums and products are exact in any order."""
    return rng.integers(0 if dtype[0] == "u" else -limit, limit + 1, shape).astype(dtype)


def every_value(dtype):
    return (
        np.arange(256 ** np.dtype(dtype).itemsize)
        .astype(f"u{np.dtype(dtype).itemsize}")
        .view(dtype)
    )


def precision(dtype):
    return float(ml_dtypes.finfo(dtype).eps)


@dataclass
class Described:
    """An array that is passed as a descriptor made on the host."""

    array: np.ndarray
    block: tuple
    padding: str = "zero"

    def on(self, tensor):
        from triton.tools.tensor_descriptor import TensorDescriptor

        strides = [stride // self.array.itemsize for stride in self.array.strides]
        padding = [] if self.padding == "zero" else [self.padding]
        return TensorDescriptor(tensor, list(self.array.shape), strides, list(self.block), *padding)


def run(kernel, *arguments, grid=(1,), **options):
    """Launches, and leaves the results in the arrays."""
    placed = {}

    def place(argument):
        if isinstance(argument, Described):
            return argument.on(place(argument.array))
        if isinstance(argument, tuple):
            return tuple(map(place, argument))
        if not isinstance(argument, np.ndarray):
            return argument
        if id(argument) not in placed:
            placed[id(argument)] = argument, _tensor_type(argument)
        return placed[id(argument)][1]

    compiled = kernel[grid](*map(place, arguments), **options)
    for array, tensor in placed.values():
        array[...] = tensor.array
    return compiled


def offsets(shape):
    """The text of a row-major tensor of offsets."""
    terms = []
    for axis, size in enumerate(shape):
        index = ", ".join(":" if other == axis else "None" for other in range(len(shape)))
        terms.append(f"tl.arange(0, {size})[{index}] * {int(np.prod(shape[axis + 1 :]))}")
    return " + ".join(terms) or "0"


def kernel_of(parameters, body, helpers=()):
    source = f"def kernel({', '.join(parameters)}):\n{textwrap.indent(body, '    ')}\n"
    name = f"<kernel {next(_kernel_numbers)}>"
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    scope = {"__name__": "made", "tl": tl, "libdevice": libdevice}
    scope |= {helper.__name__: helper for helper in helpers}
    exec(compile(source, name, "exec"), scope)
    return triton.jit(scope["kernel"])


def assert_same(got, want, tolerance=0.0, what=""):
    """The tolerance is relative, to an element or to 1 if that is more."""
    if is_float(got.dtype):
        got, want = got.astype("f8"), np.asarray(want).astype("f8")
        np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=what)
    else:
        np.testing.assert_array_equal(got, want, what)


def check(expected, inputs, tolerance=0.0, helpers=(), **options):
    """`expected` gives each expression's value. In them, an input's name is its loaded tensor."""
    results = [np.ones(np.shape(want), np.asarray(want).dtype) for want in expected.values()]
    lines = [f"{name} = tl.load({name}_in + {offsets(x.shape)})" for name, x in inputs.items()]
    for index, expression in enumerate(expected):
        lines.append(f"tl.store(out{index} + {offsets(results[index].shape)}, {expression})")
    names = [*(f"{name}_in" for name in inputs), *(f"out{i}" for i in range(len(results)))]
    kernel = kernel_of(names, "\n".join(lines), helpers)
    compiled = run(kernel, *(x.copy() for x in inputs.values()), *results, **options)
    for got, (expression, want) in zip(results, expected.items(), strict=True):
        assert_same(got, want, tolerance, expression)
    return compiled
