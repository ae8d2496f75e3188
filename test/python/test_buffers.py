"""What `compare` calls rounding, and which parameter it blames."""

from types import SimpleNamespace

import numpy as np
import pytest
from simulated_gpu import Tensor

from tt_opt._buffers import buffers_of

rng = np.random.default_rng(0)


class View(Tensor):
    def __init__(self, whole, dtype, index):
        super().__init__(whole.array.view(dtype)[index], storage=whole.storage)
        self.shape = self.array.shape

    def stride(self):
        return [step // self.array.itemsize for step in self.array.strides]


def differences(views, got, expected):
    source = SimpleNamespace(signature={name: kind for name, (kind, _) in views.items()})
    (buffer,) = buffers_of(source, [tensor for _, tensor in views.values()])
    return buffer.differences(Tensor(got).storage, Tensor(expected).storage)


@pytest.mark.parametrize(
    ("kind", "dtype", "expected", "got", "error", "is_rounding"),
    [
        ("*fp32", "f4", [1024, 1], [1025, 1], 2**-10, True),
        ("*fp32", "f4", [1024, 1], [1024, 2], 1, False),
        ("*fp32", "f4", [1024, 1], [1088, 1], 2**-4, False),
        ("*fp32", "f4", [1024, 1024, 0], [1024, 1024, 1], 2**-10, True),
        ("*fp32", "f4", [16, 1, 1], [16, 1, 1.0625], 2**-4, False),
        ("*fp32", "f4", [-1e9, -1e9, 1, 1, 1], [-1e9, -1e9, 1, 1, 0], 1, False),
        ("*fp32", "f4", [0, 0], [0, 1e-30], None, False),
        ("*fp32", "f4", [np.nan, 0.0], [-np.nan, -0.0], 0, True),
        ("*fp16", "f2", [1, 2], [1, np.nan], None, False),
        ("*fp64", "f8", [1, np.inf], [1, -np.inf], None, False),
        ("tensordesc<bf16[2]>", "u2", [0x3F80, 0x4000], [0x3F81, 0x4000], 2**-7, True),
        ("*fp8e4nv", "u1", [0x38, 0x7F], [0x39, 0xFF], 2**-3, True),
        ("*fp8e5", "u1", [0x3C, 0x01], [0xBC, 0x01], 2, False),
        ("*i32", "i4", [1000, 1], [1001, 1], None, False),
    ],
)
def test_rounding_is_told_from_a_wrong_answer(kind, dtype, expected, got, error, is_rounding):
    # What no run wrote, however large, excuses nothing.
    before, *after = (np.array([*values, 126], dtype) for values in ([3] * len(got), got, expected))
    (found,) = differences({"x": (kind, Tensor(before))}, *after)
    assert (found.written, found.error, found.is_rounding) == (len(got), error, is_rounding)


def normal(*shape):
    return rng.standard_normal(shape, "f4")


def as_bf16(values):
    return ((values.view("u4") + 0x8000) & 0xFFFF0000).view("f4")


def products():
    a, b = normal(64, 2048) * np.exp(normal(64, 1)), normal(2048, 64)
    return a @ b, a[:, :999] @ b[:999] + a[:, 999:] @ b[999:]


def sums_that_cancel():
    terms = normal(256, 4096)
    terms[:64, 2048:] = -terms[:64, :2048]
    return terms.cumsum(1)[:, -1], terms.sum(1)


def causal_attention():
    """One of the two rounds its weights to bf16."""
    q, k, v = normal(3, 4096, 16)
    weights = np.tril(np.exp(q @ k.T / 4))
    return [each @ v / weights.sum(1, keepdims=True) for each in (as_bf16(weights), weights)]


@pytest.mark.parametrize("answers", [products, sums_that_cancel, causal_attention])
@pytest.mark.parametrize(("kind", "dtype"), [("*fp32", "f4"), ("*fp16", "f2")])
def test_another_order_is_rounding(answers, kind, dtype):
    got, expected = (each.astype(dtype).ravel() for each in answers())
    (found,) = differences({"x": (kind, Tensor(np.zeros_like(got)))}, got, expected)
    assert found.is_rounding, found


@pytest.mark.parametrize(
    ("floats", "counts", "at", "blamed"),
    [
        (np.s_[1:3], np.s_[4:6], 4, {"counts": False}),
        (np.s_[1:3], np.s_[4:6], 2, {"floats": True}),
        (np.s_[1:3], np.s_[4:6], 0, {"floats": True}),
        (np.s_[1:3], np.s_[4:6], 3, {"floats": True}),
        (np.s_[1:3], np.s_[4:6], 7, {"counts": False}),
        (np.s_[:7], np.s_[2:4], 7, {"floats": True}),
        (np.s_[1::2], np.s_[::2], 4, {"counts": False, "floats": True}),
    ],
)
def test_views_of_one_storage_keep_their_types(floats, counts, at, blamed):
    whole, expected = Tensor(np.zeros(8, "f4")), np.ones(8, "f4")
    got = expected.copy()
    got.view("i4")[at] += 1
    views = {
        "floats": ("*fp32", View(whole, "f4", floats)),
        "counts": ("*i32", View(whole, "i4", counts)),
    }
    assert {each.buffer: each.is_rounding for each in differences(views, got, expected)} == blamed


def test_bytes_after_the_last_whole_element():
    got, expected = np.arange(6, dtype="u1"), np.array([0, 1, 2, 3, 4, 9], "u1")
    (found,) = differences({"x": ("*fp32", Tensor(np.zeros(6, "u1")))}, got, expected)
    assert (found.elements, found.is_rounding) == (1, False)
