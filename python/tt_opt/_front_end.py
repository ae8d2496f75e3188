"""The little that is done to a kernel in Triton's own process, and doing that once for many
configurations."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from triton._C.libtriton import ir, passes

from ._compiler import CompileError

# What autotuners vary. Few kernels read these as they are translated.
TUNED_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")


def fixed_options(options: Any) -> str:
    return repr([item for item in vars(options).items() if item[0] not in TUNED_OPTIONS])


def tidy(module: Any, options: Any, spread_descriptors: bool) -> Any:
    """Stands for Triton's TTIR stage, with MLIR's generic passes alone. Triton's own can change a
    result: its unroller runs a loop whose start is past its end, and its combiner makes a tf32 dot
    of an f32 sum. Only its own pass knows another version's list for a descriptor, though."""
    if not getattr(options, "enable_reflect_ftz", True):
        module.set_attr("tt.keep_subnormals", ir.builder(module.context).get_unit_attr())
    manager = ir.pass_manager(module.context)
    passes.common.add_inliner(manager)
    if spread_descriptors:
        passes.ttir.add_rewrite_tensor_descriptor_to_pointer(manager)
    passes.common.add_canonicalizer(manager)
    passes.common.add_cse(manager)
    passes.common.add_symbol_dce(manager)
    try:
        with contextlib.suppress(TypeError):  # From 3.6 on, a run has a name.
            manager.run(module)
            return module
        manager.run(module, "ttir")
    except RuntimeError as error:
        raise CompileError("Triton's passes failed on the kernel, and printed why") from error
    return module


class _WatchedOptions:
    def __init__(self, options: Any) -> None:
        self._options = options
        self.read: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        self.read[name] = getattr(self._options, name)
        return self.read[name]


@dataclass
class _Translation:
    options_read: dict[str, Any]
    module: Any  # Until it is tidied.
    text: str
    tidied: str | None = None


@dataclass
class SharedModule:
    """As much of a module as Triton's stages use: its text."""

    translation: _Translation
    text: str
    make_own: Callable[[], Any]

    def __str__(self) -> str:
        return self.text

    def tidied(self, tidy_module: Callable[[Any], Any]) -> SharedModule:
        shared = self.translation
        if shared.tidied is None:
            module, shared.module = shared.module, None
            shared.tidied = str(tidy_module(module or self.make_own()))
        return SharedModule(shared, shared.tidied, self.make_own)


class Translations:
    """Runs the front end once for all the configurations that it cannot tell apart."""

    def __init__(self) -> None:
        self._made: dict[tuple[str, str], list[_Translation]] = {}

    def make_ir(self, source: Any, *arguments: Any) -> SharedModule:
        """Takes what `source.make_ir` takes, which differs between versions."""
        options = next(each for each in arguments if hasattr(each, "num_warps"))

        def translate(seen: Any = options) -> Any:
            given = (seen if each is options else each for each in arguments)
            return type(source).make_ir(source, *given)

        alike = self._made.setdefault((source.hash(), fixed_options(options)), [])
        for made in alike:
            if all(getattr(options, name) == value for name, value in made.options_read.items()):
                break
        else:
            watched = _WatchedOptions(options)
            module = translate(watched)
            alike.append(made := _Translation(watched.read, module, str(module)))
        return SharedModule(made, made.text, translate)
