"""What the package reads from and does to a module of Triton's, before tt-compile gets its text."""

from __future__ import annotations

import math
import re
from typing import Any

from triton._C.libtriton import ir, passes
from triton.runtime.errors import OutOfResources

from ._compiler import CompileError
from ._versions import triton_version

MOST_SHARED_BYTES = 227 * 1024  # Of any GPU.


def keep_subnormals(module: Any) -> None:
    module.set_attr("tt.keep_subnormals", ir.builder(module.context).get_unit_attr())


def text_before_unrolling(module: Any) -> str | None:
    """The front end's IR, if it is to be compiled in place of Triton's TTIR: a loop that Triton has
    unrolled runs even if its start is past its end. Descriptor parameters need Triton's passes."""
    text = str(module)
    return text if "tt.loop_unroll_factor" in text and not takes_descriptors(text) else None


def check_tiles(text: str) -> None:
    """tt-compile takes a dot in slices if it must. For tiles that fit on no GPU that means a minute
    of compiling and a kernel that mostly spills, which an autotuner should pass over."""
    for types in re.findall(r"tt\.dot .* : (.*) ->", text):
        needed = sum(
            math.prod(map(int, shape.split("x"))) * int(bits) // 8
            for shape, bits in re.findall(r"tensor<([\dx]+)xb?[fi](\d+)", types)
        )
        if needed > MOST_SHARED_BYTES:
            raise OutOfResources(needed, MOST_SHARED_BYTES, "shared memory")


def takes_descriptors(text: str) -> bool:
    return triton_version() >= (3, 4) and bool(
        re.search(r"tt\.func public .*!tt\.tensordesc", text)
    )


def launcher_spreads_as_we_do() -> bool:
    """Whether it passes a descriptor that is no tensor map as the list that tt-compile makes."""
    return triton_version() in ((3, 5), (3, 6))


def spread_descriptors(module: Any) -> None:
    """Each version's launcher has a list of its own for a descriptor, which its own pass knows."""
    manager = ir.pass_manager(module.context)
    passes.ttir.add_rewrite_tensor_descriptor_to_pointer(manager)
    try:
        manager.run(module, *(["descriptors"] if triton_version() >= (3, 6) else []))
    except RuntimeError as error:
        raise CompileError(
            "this Triton cannot turn the kernel's descriptors into pointers"
        ) from error
