"""Random inputs, and comparisons with PyTorch."""

import torch

DEVICE = "cuda"


def random(*shape, dtype=torch.float32):
    return torch.randn(shape, device=DEVICE).to(dtype)


def integers(limit, *shape):
    return torch.randint(limit, shape, device=DEVICE)


def assert_near(got, want, tolerance):
    error = float((got.double() - want.double()).norm() / want.double().norm())
    assert error <= tolerance, f"relative error {error:.3g}, above {tolerance}"


def check_with_gradients(ours, reference, shapes, dtype, tolerance):
    """The reference runs in f32 on the same values."""
    inputs = [random(*shape, dtype=dtype) for shape in shapes]
    results, weights = [], None
    for function, kind in ((reference, torch.float32), (ours, dtype)):
        leaves = [x.to(kind, copy=True).requires_grad_() for x in inputs]
        # Liger overwrites some inputs and outputs.
        output = function(*(leaf.clone() for leaf in leaves))
        weights = random(*output.shape, dtype=dtype) if weights is None else weights
        kept = output.detach().clone()
        output.backward(weights.to(output.dtype, copy=True))
        results.append([kept, *(leaf.grad for leaf in leaves)])
    for want, got in zip(*results, strict=True):
        assert_near(got, want, tolerance)
