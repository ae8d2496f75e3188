"""SageAttention's and Liger's kernels against PyTorch. Each function yields (name, check)."""

import itertools
from functools import partial

import torch
from torch.nn import functional as F

DEVICE = "cuda"
ROWS = 300
LENGTH = 768  # SageAttention 1.0.6 attends to the padding of a partial block.


def random(*shape, dtype=torch.float32):
    return torch.randn(shape, device=DEVICE).to(dtype)


def assert_near(got, want, tolerance):
    error = float((got.double() - want.double()).norm() / want.double().norm())
    assert error <= tolerance, f"relative error {error:.3g}, above {tolerance}"


def attention(q, k, v, causal):
    q, k, v = (x.float() for x in (q, k, v))
    return F.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=True)


def check_sage(size, causal, dtype):
    from sageattention import sageattn

    q, k, v = (random(1, heads, LENGTH, size, dtype=dtype) for heads in (4, 2, 2))
    # Rounding Q and K to 8 bits costs about 1%.
    assert_near(sageattn(q, k.clone(), v, is_causal=causal), attention(q, k, v, causal), 0.025)


def check_sage_varlen(causal):
    from sageattention import sageattn_varlen

    q, k, v = (random(LENGTH, 2, 64, dtype=torch.float16) for _ in range(3))
    cuts = [0, LENGTH // 3, LENGTH]
    starts = torch.tensor(cuts, device=DEVICE, dtype=torch.int32)
    got = sageattn_varlen(q, k.clone(), v, starts, starts, LENGTH, LENGTH, is_causal=causal)
    for start, end in itertools.pairwise(cuts):
        heads = [x[start:end].transpose(0, 1) for x in (q, k, v, got)]
        assert_near(heads[3], attention(*heads[:3], causal), 0.025)


def sageattention():
    for size, causal in itertools.product((64, 96, 128), (False, True)):
        dtype = torch.bfloat16 if causal else torch.float16
        yield f"sageattn {size} causal={causal}", partial(check_sage, size, causal, dtype)
    for causal in (False, True):
        yield f"sageattn_varlen causal={causal}", partial(check_sage_varlen, causal)


def check_with_gradients(ours, reference, shapes, dtype):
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
        assert_near(got, want, 2e-3 if dtype == torch.float32 else 3e-2)


def rotated(x, cos, sin):
    low, high = x.chunk(2, -1)
    return x * cos[:, None] + torch.cat([-high, low], -1) * sin[:, None]


def sparsemax(x):
    ordered = x.sort(-1, descending=True).values
    counts = torch.arange(1, x.shape[-1] + 1, device=x.device)
    return (x - ((ordered.cumsum(-1) - 1) / counts).amax(-1, keepdim=True)).relu()


def neighborhood_attention(q, k, v):
    places = torch.arange(q.shape[2], device=q.device)
    return F.scaled_dot_product_attention(q, k, v, (places[:, None] - places).abs() <= 3)


def jensen_shannon(p, q):
    mean = ((p.exp() + q.exp()) / 2).log()
    return (p.exp() * (p - mean) + q.exp() * (q - mean)).sum() / (2 * len(p))


def liger_cases():
    """Each is (Liger's function, PyTorch's, the shapes of their differentiable inputs)."""
    from liger_kernel.transformers import functional as L

    width, words = 1000, 4099
    rows, row, logits = (ROWS, width), (width,), (ROWS, words)
    labels = torch.randint(words, (ROWS,), device=DEVICE)
    labels[::7] = -100
    teacher = random(*logits).log_softmax(-1)
    angles = random(1, 50, 32).repeat(1, 1, 2)
    cos, sin = angles.cos(), angles.sin()
    # What the losses take is made in f32.
    logs, probabilities = (
        partial(f, dim=-1, dtype=torch.float32) for f in (F.log_softmax, F.softmax)
    )
    return {
        "rms_norm": (
            lambda x, w: L.liger_rms_norm(x, w, 1e-6),
            lambda x, w: F.rms_norm(x, row, w, 1e-6),
            [rows, row],
        ),
        "add_rms_norm": (
            lambda x, r, w: sum(L.liger_fused_add_rms_norm(x, r, w, 1e-6, in_place=False)),
            lambda x, r, w: F.rms_norm(x + r, row, w, 1e-6) + x + r,
            [rows, rows, row],
        ),
        "layer_norm": (
            lambda x, w, b: L.liger_layer_norm(x, w, b, 1e-5),
            lambda x, w, b: F.layer_norm(x, row, w, b),
            [rows, row, row],
        ),
        "group_norm": (
            lambda x, w, b: L.liger_group_norm(x, w, b, 12, 3, 1e-5),
            lambda x, w, b: F.group_norm(x, 3, w, b),
            [(4, 12, 200), (12,), (12,)],
        ),
        "dyt": (L.liger_dyt, lambda x, a, g, b: torch.tanh(a * x) * g + b, [rows, (1,), row, row]),
        "swiglu": (L.liger_swiglu, lambda a, b: F.silu(a) * b, [rows, rows]),
        "geglu": (L.liger_geglu, lambda a, b: F.gelu(a, approximate="tanh") * b, [rows, rows]),
        "relu_squared": (L.liger_relu_squared, lambda x: x.relu() ** 2, [rows]),
        "softmax": (L.liger_softmax, lambda x: x.softmax(-1), [rows]),
        "sparsemax": (lambda x: L.liger_sparsemax(x.float()), sparsemax, [rows]),
        "rope": (
            lambda q, k: torch.cat(L.liger_rope(q, k, cos, sin), 1),
            lambda q, k: rotated(torch.cat([q, k], 1), cos, sin),
            [(2, 6, 50, 64), (2, 2, 50, 64)],
        ),
        "cross_entropy": (
            lambda x: L.liger_cross_entropy(x, labels, label_smoothing=0.1),
            lambda x: F.cross_entropy(x, labels, label_smoothing=0.1),
            [logits],
        ),
        "linear_cross_entropy": (
            lambda x, w: L.liger_fused_linear_cross_entropy(x / 8, w, labels),
            lambda x, w: F.cross_entropy(x / 8 @ w.T, labels),
            [(ROWS, 64), (words, 64)],
        ),
        "kl_div": (
            lambda x: L.liger_kl_div(logs(x), teacher.exp(), reduction="batchmean"),
            lambda x: F.kl_div(logs(x), teacher.exp(), reduction="batchmean"),
            [logits],
        ),
        "jsd": (
            lambda x: L.liger_jsd(logs(x), teacher),
            lambda x: jensen_shannon(logs(x), teacher),
            [logits],
        ),
        "tvd": (
            lambda x: L.liger_tvd(probabilities(x), teacher.exp(), reduction="batchmean"),
            lambda x: (probabilities(x) - teacher.exp()).abs().sum() / (2 * ROWS),
            [logits],
        ),
        "neighborhood_attention": (
            L.liger_fused_neighborhood_attention,
            neighborhood_attention,
            [(1, 2, 100, 32)] * 3,
        ),
    }


def liger(dtype):
    for name, case in liger_cases().items():
        yield f"liger {name} {dtype}", partial(check_with_gradients, *case, dtype)
