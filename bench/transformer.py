"""A language model with one GPT-2 block and one Llama block, and its training step."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

HEAD_SIZE = 64


@dataclass(frozen=True)
class Size:
    batch: int
    length: int
    width: int
    vocabulary: int


def rotate(x: Tensor) -> Tensor:
    """Rotary position embedding."""
    steps = torch.arange(0, HEAD_SIZE, 2, device=x.device) / HEAD_SIZE
    angles = torch.arange(x.shape[2], device=x.device)[:, None] * 10000.0**-steps
    low, high = x.float().chunk(2, -1)
    halves = low * angles.cos() - high * angles.sin(), high * angles.cos() + low * angles.sin()
    return torch.cat(halves, -1).to(x.dtype)


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, is_llama: bool) -> None:
        super().__init__()
        self.is_llama = is_llama
        norm = nn.RMSNorm if is_llama else nn.LayerNorm
        self.before_attention, self.before_mlp = norm(width, 1e-5), norm(width, 1e-5)
        self.qkv = nn.Linear(width, 3 * width, bias=not is_llama)
        self.mix = nn.Linear(width, width, bias=not is_llama)
        self.up = nn.Linear(width, (8 if is_llama else 4) * width, bias=not is_llama)
        self.down = nn.Linear(4 * width, width, bias=not is_llama)

    def forward(self, x: Tensor) -> Tensor:
        heads = self.qkv(self.before_attention(x)).unflatten(-1, (3, -1, HEAD_SIZE))
        q, k, v = heads.permute(2, 0, 3, 1, 4)
        if self.is_llama:
            q, k = rotate(q), rotate(k)
        attended = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.mix(attended.transpose(1, 2).flatten(2))
        hidden = self.up(self.before_mlp(x))
        if self.is_llama:
            gate, value = hidden.chunk(2, -1)
            return x + self.down(functional.silu(gate) * value)
        return x + self.down(functional.gelu(hidden, approximate="tanh"))


class Model(nn.Module):  # type: ignore[misc]
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.words = nn.Embedding(size.vocabulary, size.width)
        self.positions = nn.Parameter(torch.randn(size.length, size.width))
        self.blocks = nn.Sequential(Block(size.width, False), Block(size.width, True))
        self.norm = nn.LayerNorm(size.width)
        self.head = nn.Linear(size.width, size.vocabulary, bias=False)

    def forward(self, tokens: Tensor) -> Tensor:
        """The loss of predicting each next token."""
        logits = self.head(self.norm(self.blocks(self.words(tokens[:, :-1]) + self.positions)))
        return functional.cross_entropy(logits.flatten(0, 1).float(), tokens[:, 1:].flatten())


def trainer(size: Size, compiled: bool, in_bf16: bool, device: str = "cuda") -> Callable[[], float]:
    """A function that takes one step and gives its loss. Every trainer starts alike."""
    torch.manual_seed(0)
    with torch.device(device):
        model = Model(size)
        tokens = torch.randint(size.vocabulary, (size.batch, size.length + 1))
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    forward = torch.compile(model, disable=not compiled)

    def step() -> float:
        with torch.autocast(device, torch.bfloat16, enabled=in_bf16):
            loss = forward(tokens)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return float(loss.detach())

    return step
