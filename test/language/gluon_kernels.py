"""What the tests of Gluon share. Its API changes with each release, so they run under one only."""

from dataclasses import dataclass

import pytest
from launching import Described

from tt_opt._versions import triton_version

if triton_version()[:2] != (3, 6):
    pytest.skip("written in the Gluon of Triton 3.6", allow_module_level=True)

from triton.experimental import gluon  # noqa: E402
from triton.experimental.gluon import language as gl  # noqa: E402
from triton.experimental.gluon.language.nvidia import ampere, hopper  # noqa: E402
from triton.experimental.gluon.nvidia.hopper import TensorDescriptor  # noqa: E402

__all__ = ["Tiled", "ampere", "gl", "gluon", "hopper", "needs", "rows_of", "tile"]


def needs(capability, *able):
    if capability not in able:
        pytest.skip(f"for capabilities {able}")


def rows_of(blocks=()):
    """A plain layout for 4 warps."""
    return gl.BlockedLayout([1, 4], [8, 4], [4, 1], [1, 0], cga_layout=list(blocks))


@gluon.jit
def tile(base, M: gl.constexpr, N: gl.constexpr, layout: gl.constexpr):
    rows = gl.arange(0, M, gl.SliceLayout(1, layout))
    return base + rows[:, None] * N + gl.arange(0, N, gl.SliceLayout(0, layout))[None, :]


@dataclass
class Tiled(Described):
    """A descriptor with the widest swizzle, whose block a cluster may divide."""

    blocks: tuple = ()

    def on(self, tensor):
        columns = self.block[-1] >> sum(basis[-1] > 0 for basis in self.blocks)
        width = min(128, columns * self.array.itemsize)
        layout = gl.NVMMASharedLayout(width, 8 * self.array.itemsize, cga_layout=list(self.blocks))
        strides = [stride // self.array.itemsize for stride in self.array.strides]
        return TensorDescriptor(tensor, list(self.array.shape), strides, list(self.block), layout)
