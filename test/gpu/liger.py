"""Liger's kernels against PyTorch, forward and backward.

Each group gives, by name: Liger's function, PyTorch's, and the shapes of their float inputs.
"""

import gc
import itertools
import math
from functools import partial

import torch
import torch.distributed.tensor  # Liger uses it without importing it.
from liger_kernel.ops import fused_ce_tvd, fused_moe, grpo_loss, llama4_rope, mlp
from liger_kernel.ops.experimental import embedding, mm_int8int2
from liger_kernel.transformers import functional as L
from liger_kernel.transformers.grpo_loss import triton_grpo_loss
from reference import check_with_gradients, integers, random
from torch.nn import functional as F
from triton.runtime import Autotuner

ROWS, WIDTH, WORDS = 300, 1000, 4099
TUNED_CONFIGURATIONS = 4


def rms_norm(x, weight=None):
    return F.rms_norm(x, x.shape[-1:], weight, 1e-6)


def norms():
    rows, row = (ROWS, WIDTH), (WIDTH,)
    yield "rms_norm", lambda x, w: L.liger_rms_norm(x, w, 1e-6), rms_norm, [rows, row]
    yield (
        "add_rms_norm",
        lambda x, r, w: sum(L.liger_fused_add_rms_norm(x, r, w, 1e-6, in_place=False)),
        lambda x, r, w: rms_norm(x + r, w) + x + r,
        [rows, rows, row],
    )
    yield (
        "modulated_rms_norm",
        L.liger_modulated_rms_norm,
        lambda x, w, scale, shift: (1 + scale) * rms_norm(x, w) + shift,
        [rows, row, rows, rows],
    )
    yield (
        "poly_norm",
        L.liger_poly_norm,
        lambda x, w, b: sum(w[i] * rms_norm(x ** (3 - i)) for i in range(3)) + b,
        [rows, (3,), ()],
    )
    yield (
        "layer_norm",
        lambda x, w, b: L.liger_layer_norm(x, w, b, 1e-5),
        lambda x, w, b: F.layer_norm(x, row, w, b),
        [rows, row, row],
    )
    yield (
        "group_norm",
        lambda x, w, b: L.liger_group_norm(x, w, b, 12, 3, 1e-5),
        lambda x, w, b: F.group_norm(x, 3, w, b),
        [(4, 12, 200), (12,), (12,)],
    )
    yield "dyt", L.liger_dyt, lambda x, a, g, b: torch.tanh(a * x) * g + b, [rows, (1,), row, row]


def sparsemax(x):
    ordered = x.sort(-1, descending=True).values
    counts = torch.arange(1, x.shape[-1] + 1, device=x.device)
    return (x - ((ordered.cumsum(-1) - 1) / counts).amax(-1, keepdim=True)).relu()


def activations():
    rows, indices = (ROWS, WIDTH), integers(500, ROWS)
    yield "swiglu", L.liger_swiglu, lambda a, b: F.silu(a) * b, [rows, rows]
    yield "geglu", L.liger_geglu, lambda a, b: F.gelu(a, approximate="tanh") * b, [rows, rows]
    yield "relu_squared", L.liger_relu_squared, lambda x: x.relu() ** 2, [rows]
    yield "softmax", L.liger_softmax, lambda x: x.softmax(-1), [rows]
    # Sums of bf16 values often put one exactly at the threshold, where there is no gradient.
    yield (
        "sparsemax",
        lambda x: L.liger_sparsemax(x.float() / math.e),
        lambda x: sparsemax(x / math.e),
        [rows],
    )
    yield (
        "embedding",
        lambda table: embedding.LigerEmbeddingFunction.apply(table, indices),
        lambda table: table[indices],
        [(500, 100)],
    )


def rotated(x, angles):
    low, high = x.chunk(2, -1)
    return x * angles.cos() + torch.cat([-high, low], -1) * angles.sin()


def neighborhood_attention(q, k, v):
    places = torch.arange(q.shape[2], device=q.device)
    return F.scaled_dot_product_attention(q, k, v, (places[:, None] - places).abs() <= 3)


def multi_token_attention(scores, weight):
    future = torch.ones_like(scores, dtype=torch.bool).triu(1)
    return F.conv2d(scores.masked_fill(future, -1e9).softmax(-1), weight).tril()


def attention():
    heads = [(2, 6, 50, 64), (2, 2, 50, 64)]
    angles = random(3, 2, 50, 32).repeat(1, 1, 1, 2)
    sections = [8, 12, 12]
    mixed = torch.cat([x[i % 3] for i, x in enumerate(angles.split(sections * 2, -1))], -1)
    turns = torch.polar(torch.ones_like(angles[0, 0, :, :32]), angles[0, 0, :, :32])
    yield (
        "rope",
        lambda q, k: torch.cat(L.liger_rope(q, k, mixed.cos(), mixed.sin()), 1),
        lambda q, k: rotated(torch.cat([q, k], 1), mixed[:, None]),
        heads,
    )
    yield (
        "qwen2vl_mrope",
        lambda q, k: torch.cat(
            L.liger_qwen2vl_mrope(q, k, angles.cos(), angles.sin(), sections), 1
        ),
        lambda q, k: rotated(torch.cat([q, k], 1), mixed[:, None]),
        heads,
    )
    yield (
        "llama4_rope",
        lambda q, k: torch.cat(llama4_rope.LigerLlama4RopeFunction.apply(q, k, turns), 2),
        lambda q, k: torch.view_as_real(
            torch.view_as_complex(torch.cat([q, k], 2).unflatten(-1, (-1, 2))) * turns[:, None]
        ).flatten(-2),
        [(2, 50, 6, 64), (2, 50, 2, 64)],
    )
    yield (
        "neighborhood_attention",
        L.liger_fused_neighborhood_attention,
        neighborhood_attention,
        [(1, 2, 100, 32)] * 3,
    )
    yield (
        "multi_token_attention",
        L.liger_multi_token_attention,
        multi_token_attention,
        [(2, 8, 40, 40), (8, 8, 1, 1)],
    )
    yield (
        "attn_res",
        lambda v, query, w: L.liger_attn_res(v, query / 16, w),
        lambda v, query, w: ((rms_norm(v, w) @ query / 16).softmax(0)[..., None] * v).sum(0),
        [(5, 2, 10, 200), (200,), (200,)],
    )


def jensen_shannon(p, q):
    mean = ((p.exp() + q.exp()) / 2).log()
    return (p.exp() * (p - mean) + q.exp() * (q - mean)).sum() / (2 * len(p))


def logs(x):
    return x.log_softmax(-1, dtype=torch.float32)


def losses():
    logits, linear = [(ROWS, WORDS)], [(ROWS, 64), (WORDS, 64)]
    labels, every_label = integers(WORDS, ROWS), integers(WORDS, ROWS)
    labels[::7] = -100
    teacher_input, teacher_weight = random(ROWS, 64) / 8, random(WORDS, 64)
    teacher = logs(teacher_input @ teacher_weight.T)

    def variation(x):
        return (logs(x).exp() - teacher.exp()).abs().sum(-1) / 2

    yield (
        "cross_entropy",
        lambda x: L.liger_cross_entropy(x, labels, label_smoothing=0.1),
        lambda x: F.cross_entropy(x, labels, label_smoothing=0.1),
        logits,
    )
    yield (
        "linear_cross_entropy",
        lambda x, w: L.liger_fused_linear_cross_entropy(x / 8, w, labels),
        lambda x, w: F.cross_entropy(x / 8 @ w.T, labels),
        linear,
    )
    yield (
        "kl_div",
        lambda x: L.liger_kl_div(logs(x), teacher.exp(), reduction="batchmean"),
        lambda x: F.kl_div(logs(x), teacher.exp(), reduction="batchmean"),
        logits,
    )
    yield (
        "linear_kl_div",
        lambda x, w: L.liger_fused_linear_kl_div(x / 8, w, teacher.exp()),
        lambda x, w: F.kl_div(logs(x / 8 @ w.T), teacher.exp(), reduction="batchmean"),
        linear,
    )
    yield (
        "jsd",
        lambda x: L.liger_jsd(logs(x), teacher),
        lambda x: jensen_shannon(logs(x), teacher),
        logits,
    )
    yield (
        "linear_jsd",
        lambda x, w: L.liger_fused_linear_jsd(x / 8, w, teacher_input.to(x), teacher_weight.to(x)),
        lambda x, w: jensen_shannon(logs(x / 8 @ w.T), teacher),
        linear,
    )
    yield (
        "tvd",
        lambda x: L.liger_tvd(logs(x).exp(), teacher.exp(), reduction="batchmean"),
        lambda x: variation(x).mean(),
        logits,
    )
    yield (
        "ce_tvd",
        lambda x: sum(fused_ce_tvd.LigerFusedCETVDFunction.apply(x, teacher, every_label)),
        lambda x: F.cross_entropy(x, every_label, reduction="none") + variation(x),
        logits,
    )
    yield from policy_losses()


def policy_losses():
    tokens, advantages = integers(WORDS, 2, 9), random(2)

    def chosen(x):
        return logs(x[:, :-1] / 0.9).gather(-1, tokens[..., None])[..., 0]

    def grpo(x):
        # Liger's kernel for the old policy's logarithms has no gradient.
        old = grpo_loss.fused_selective_log_softmax(x.detach(), tokens)
        return triton_grpo_loss(x, old, None, tokens, advantages, beta=0.0)[0]

    yield (
        "grpo",
        grpo,
        lambda x: -(chosen(x) - chosen(x).detach()).exp() * advantages[:, None],
        [(2, 10, WORDS)],
    )


def gated(x, gate, up, down):
    return (F.silu(x @ gate.mT) * (x @ up.mT)) @ down.mT


def hyper_connections(x, phi, bias, alpha):
    """Around a layer that changes nothing."""
    streams = x.shape[-2]
    mix = alpha * (rms_norm(x.flatten(-2)) @ phi) + bias
    before, after, across = mix.split([streams, streams, streams**2], -1)
    across = across.unflatten(-1, (streams, streams)).exp()
    for _ in range(20):
        across = F.normalize(F.normalize(across, 1, -1), 1, -2)
    return across @ x + 2 * after.sigmoid()[..., None] * (before.sigmoid()[..., None, :] @ x)


def matmuls():
    yield (
        "mlp",
        lambda x, *weights: mlp.LigerMLPFunction.apply(x / 8, *weights),
        lambda x, *weights: gated(x / 8, *weights),
        [(2, 96, 128), (256, 128), (256, 128), (128, 256)],
    )
    shares, experts = random(100, 4).softmax(-1).topk(2)
    routing = torch.zeros(100, 4).to(shares).scatter(1, experts, shares).T[..., None]
    yield (
        "moe",
        lambda x, up, down: fused_moe.LigerFusedMoEFunction.apply(
            x / 8, up, down, experts.int(), shares.to(x)
        ),
        lambda x, up, down: (routing * gated(x / 8, *up.chunk(2, 1), down)).sum(0),
        [(100, 128), (4, 128, 128), (4, 128, 64)],
    )
    yield (
        "mhc",
        lambda x, phi, b, a: L.liger_mhc_forward(
            x, torch.clone, phi / 16, b.float(), *[a.float()] * 3, allow_fp32=True
        ),
        lambda x, phi, b, a: hyper_connections(x, phi / 16, b, a),
        [(2, 20, 4, 64), (256, 24), (24,), ()],
    )


def check_two_bit_matmul():
    a, b = (integers(255, 64, 512) - 127).to(torch.int8), integers(3, 512, 96) - 1
    got = mm_int8int2.matmul(a, mm_int8int2.pack_weights(b.clone()))
    assert torch.equal(got.double(), a.double() @ b.double())


GROUPS = {
    "rows": [norms, activations],
    "attention": [attention],
    "losses": [losses],
    "matmuls": [matmuls],
}


def checks(group):
    # Some kernels have a hundred configurations.
    for tuner in (item for item in gc.get_objects() if type(item) is Autotuner):
        tuner.configs = tuner.configs[:: len(tuner.configs) // TUNED_CONFIGURATIONS + 1]
    # Dots on float32 keep ten bits of each operand, and the last group chains several.
    tolerances = {torch.bfloat16: 3e-2, torch.float32: 5e-3 if group == "matmuls" else 2e-3}
    for cases, (dtype, tolerance) in itertools.product(GROUPS[group], tolerances.items()):
        for name, *case in cases():
            yield f"{name} {dtype}", partial(check_with_gradients, *case, dtype, tolerance)
    if group == "matmuls":
        yield "mm_int8int2", check_two_bit_matmul
