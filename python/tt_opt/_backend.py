"""Triton's NVIDIA back end, with its stages from TTIR to PTX replaced by one run of tt-compile.

Triton's ptxas still assembles the PTX, for the GPU that is present: that is how an older target's
code runs on a newer card.
"""

from __future__ import annotations

import dataclasses
import functools
import math
import os
import re
import warnings
from collections.abc import Callable
from typing import Any

from triton._C.libtriton import ir, passes
from triton.backends.nvidia.compiler import CUDABackend, ptx_get_version
from triton.language.extra import cuda
from triton.runtime.errors import OutOfResources

from ._compiler import Compiled, CompileError, Settings, compile_ir
from ._versions import scratch_parameters, triton_version

Stage = Callable[[Any, dict[str, Any]], Any]

STAGES = ("ttgir", "llir", "ptx")
LAUNCH_KEYS = ("name", "num_warps", "shared", "tmem_size", "tensordesc_meta")
MAX_THREADS = 1024
MOST_SHARED_BYTES = 227 * 1024  # Of any GPU.
NEWEST_PTX_VERSION = 90
FIRST_PTX_THAT_MAKES_TENSOR_MAPS = 87


def _capability(target: str) -> int:
    return int(re.sub(r"\D", "", target))


def _check_tiles(ttir: str) -> None:
    """tt-compile takes a dot in slices if it must. For tiles that fit on no GPU that means a minute
    of compiling and a kernel that mostly spills, which an autotuner should pass over."""
    for types in re.findall(r"tt\.dot .* : (.*) ->", ttir):
        needed = sum(
            math.prod(map(int, shape.split("x"))) * int(bits) // 8
            for shape, bits in re.findall(r"tensor<([\dx]+)xb?[fi](\d+)", types)
        )
        if needed > MOST_SHARED_BYTES:
            raise OutOfResources(needed, MOST_SHARED_BYTES, "shared memory")


def _takes_descriptors(ttir: str) -> bool:
    return bool(re.search(r"tt\.func public .*!tt\.tensordesc", ttir))


def _rewrite_descriptors(module: Any) -> None:
    """Each version's launcher has a list of its own for a descriptor, which its own pass knows."""
    manager = ir.pass_manager(module.context)
    passes.ttir.add_rewrite_tensor_descriptor_to_pointer(manager)
    manager.run(module, *(["descriptors"] if triton_version() >= (3, 6) else []))


class _Stages:
    """One kernel's way to PTX. The first of our stages does all the work, and the others hand out
    what it made, unless Triton's overriding of stages has given them another input."""

    def __init__(self, backend: Backend, options: Any, theirs: dict[str, Stage]) -> None:
        self.backend, self.options, self.theirs = backend, options, theirs
        self.made: dict[str, str] = {}
        self.fell_back = False
        self.rolled: tuple[Any, str] = (
            None,
            "",
        )  # A module in TTIR, and the text it was made from.

    def make_ttir(self, source: Any, metadata: dict[str, Any]) -> Any:
        if not getattr(self.options, "enable_reflect_ftz", True):
            source.set_attr("tt.keep_subnormals", ir.builder(source.context).get_unit_attr())
        text = str(source)
        module = self.theirs["ttir"](source, metadata)
        # Triton's unrolling makes a loop run whose start is past its end, so we start before it.
        if "tt.loop_unroll_factor" in text and not _takes_descriptors(text):
            self.rolled = module, text
        return module

    def run(self, stage: str, source: Any, metadata: dict[str, Any]) -> Any:
        before = ("ttir", *STAGES)[STAGES.index(stage)]
        if self.made and source is self.made.get(before):
            return self.made[stage]
        if not self.fell_back:
            try:
                self._record(self._compile(source, before), metadata)
                return self.made[stage]
            except CompileError as error:
                if not self.backend.settings.fallback:
                    raise
                warnings.warn(f"tt_opt hands this kernel to Triton: {error}", stacklevel=1)
                self.fell_back = True
        return self.theirs[stage](source, metadata)

    def _compile(self, source: Any, stage: str) -> Compiled:
        if stage == "llir":
            raise CompileError("tt_opt cannot start from LLVM IR")
        flags = self.backend.flags(self.options)
        text = self.rolled[1] if source is self.rolled[0] else str(source)
        if stage == "ttir":
            _check_tiles(text)
        has_old_ptxas = self.backend.ptx_version(self.options) < FIRST_PTX_THAT_MAKES_TENSOR_MAPS
        if stage == "ttir" and has_old_ptxas and "tt.make_tensor_descriptor" in text:
            flags.append("--disable-pass=choose-tma")
        compiled = compile_ir(text, stage, flags)
        as_pointers = stage == "ttir" and not compiled.metadata["tensordesc_meta"]
        if as_pointers and triton_version() >= (3, 4) and _takes_descriptors(text):
            _rewrite_descriptors(source)
            return compile_ir(str(source), stage, flags)
        return compiled

    def _record(self, compiled: Compiled, metadata: dict[str, Any]) -> None:
        self.made = compiled.stages
        # torch.compile's launcher passes a scratch pointer for each of these keys that it finds.
        scratch = [key for key in compiled.metadata if "_scratch_" in key]
        metadata.update({key: compiled.metadata[key] for key in (*LAUNCH_KEYS, *scratch)})
        metadata["tt_opt_target"] = self.backend.our_target(self.options)
        if "cluster_dims" in metadata:
            metadata["cluster_dims"] = (compiled.metadata["num_ctas"], 1, 1)


class Backend(CUDABackend):  # type: ignore[misc]
    settings: Settings

    def hash(self) -> str:
        return f"{super().hash()}-{self.settings.cache_key()}"

    def parse_options(self, given: dict[str, Any]) -> Any:
        options = super().parse_options(given)
        if hasattr(options, "allow_fp8e4nv"):
            return dataclasses.replace(options, allow_fp8e4nv=True)
        types = tuple(sorted({*options.supported_fp8_dtypes, "fp8e4nv"}))
        return dataclasses.replace(options, supported_fp8_dtypes=types)

    def get_codegen_implementation(self, *options: Any) -> dict[str, Any]:
        functions: dict[str, Any] = super().get_codegen_implementation(*options)
        functions["min_dot_size"] = lambda lhs, rhs: (1, 1, 1)
        if self.settings.target and _capability(self.settings.target) < 80:
            functions["convert_custom_types"] = cuda.convert_custom_float8_sm70
        return functions

    def add_stages(self, stages: dict[str, Stage], options: Any, *language: Any) -> None:
        super().add_stages(stages, options, *language)
        ours = _Stages(self, options, dict(stages))
        if "ttir" in stages:
            stages["ttir"] = ours.make_ttir
        # Gluon has no TTIR, and its first stage is part of its front end.
        for stage in STAGES if "ttir" in stages else STAGES[1:]:
            stages[stage] = functools.partial(ours.run, stage)

    def our_target(self, options: Any) -> str:
        present = int(self.target.arch)
        chosen = _capability(getattr(options, "arch", None) or str(present))
        target = self.settings.target or ("sm_90a" if chosen == present == 90 else f"sm_{chosen}")
        needed = _capability(target)
        if needed > present or (target.endswith("a") and needed != present):
            raise CompileError(f"code for {target} cannot run on this GPU, which is sm_{present}")
        return target

    def ptx_version(self, options: Any) -> int:
        # Every version's hash holds the output of its `ptxas --version`.
        release = re.findall(r"release (\d+\.\d+)", super().hash())[0]
        return int(options.ptx_version or min(ptx_get_version(release), NEWEST_PTX_VERSION))

    def flags(self, options: Any) -> list[str]:
        """tt-compile's flags for Triton's options. Refuses those that we cannot honour."""
        libraries = dict(options.extern_libs)
        libdevice = libraries.pop("libdevice")
        if getattr(options, "instrumentation_mode", ""):
            raise CompileError(f"tt_opt has no instrumentation '{options.instrumentation_mode}'")
        if os.environ.get("USE_IR_LOC") == "ttgir":
            raise CompileError("tt_opt takes USE_IR_LOC=ttir, but not ttgir")
        if libraries:
            raise CompileError(f"tt_opt links only libdevice, not {', '.join(libraries)}")
        if options.num_warps * self.target.warp_size > MAX_THREADS:
            raise OutOfResources(options.num_warps * self.target.warp_size, MAX_THREADS, "threads")
        flags = [
            f"--target={self.our_target(options)}",
            f"--num-warps={options.num_warps}",
            f"--num-stages={max(options.num_stages, 1)}",
            f"--num-ctas={options.num_ctas}",
            f"--ptx-version={self.ptx_version(options)}",
            f"--libdevice={libdevice}",
            f"--scratch-parameters={scratch_parameters()}",
        ]
        if options.maxnreg:
            flags.append(f"--max-registers={options.maxnreg}")
        if not options.enable_fp_fusion:
            flags.append("--no-fma")
        if os.environ.get("TRITON_DISABLE_LINE_INFO", "0").lower() in ("1", "true", "on"):
            flags.append("--no-line-info")
        return flags
