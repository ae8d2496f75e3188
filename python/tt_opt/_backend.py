"""Triton's NVIDIA back end, with its stages from TTIR to PTX replaced by one run of tt-compile.

Triton's ptxas still assembles the PTX, for the GPU that is present: that is how an older target's
code runs on a newer card.
"""

from __future__ import annotations

import dataclasses
import os
import re
import warnings
from typing import Any

from triton.backends.nvidia.compiler import CUDABackend, ptx_get_version
from triton.language.extra import cuda
from triton.runtime.errors import OutOfResources

from . import _ttir
from ._compiler import Compiled, CompileError, Settings, compile_ir
from ._versions import scratch_parameters

STAGE_BEFORE = {"ttgir": "ttir", "llir": "ttgir", "ptx": "llir"}
LAUNCH_KEYS = ("name", "num_warps", "shared", "tmem_size", "tensordesc_meta")
REFUSED_OPTIONS = ("instrumentation_mode", "clc")
MAX_THREADS = 1024
FEWEST_REGISTERS, MOST_REGISTERS = 16, 255
NEWEST_PTX_VERSION = 90
FIRST_PTX_THAT_MAKES_TENSOR_MAPS = 87


def _capability(target: str) -> int:
    return int(re.sub(r"\D", "", target))


def _check_options(options: Any, warp_size: int) -> None:
    for name in REFUSED_OPTIONS:
        if value := getattr(options, name, None):
            raise CompileError(f"tt_opt does not support {name}={value!r}")
    if others := sorted(dict(options.extern_libs).keys() - {"libdevice"}):
        raise CompileError(f"tt_opt links only libdevice, not {', '.join(others)}")
    if os.environ.get("USE_IR_LOC") == "ttgir":
        raise CompileError("tt_opt takes USE_IR_LOC=ttir, but not ttgir")
    if options.num_warps * warp_size > MAX_THREADS:
        raise OutOfResources(options.num_warps * warp_size, MAX_THREADS, "threads")


class Backend(CUDABackend):  # type: ignore[misc]
    """Triton makes one for each kernel that it compiles. The first of our stages does all the work,
    and the others hand out what it made, unless a hook or an override gives them another input."""

    settings: Settings

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self._made: dict[str, Any] = {}
        self._before_unrolling: str | None = None
        self._fell_back = False

    def hash(self) -> str:
        return f"{super().hash()}-{self.settings.cache_key()}"

    # The front end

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

    # Stages. Each takes its input, the metadata, the options and, in most versions, a capability.

    def make_ttir(self, source: Any, metadata: dict[str, Any], options: Any, *rest: Any) -> Any:
        if not getattr(options, "enable_reflect_ftz", True):
            _ttir.keep_subnormals(source)
        self._before_unrolling = _ttir.text_before_unrolling(source)
        self._made = {"ttir": super().make_ttir(source, metadata, options, *rest)}
        return self._made["ttir"]

    def make_ttgir(self, *arguments: Any) -> Any:
        return self._stage("ttgir", *arguments) or super().make_ttgir(*arguments)

    def make_llir(self, *arguments: Any) -> Any:
        return self._stage("llir", *arguments) or super().make_llir(*arguments)

    def make_ptx(self, *arguments: Any) -> Any:
        return self._stage("ptx", *arguments) or super().make_ptx(*arguments)

    def _stage(
        self, stage: str, source: Any, metadata: dict[str, Any], options: Any, *_: Any
    ) -> str | None:
        """The stage's text, or None if it is left to Triton."""
        if self._fell_back:
            return None
        if stage not in self._made or source is not self._made.get(STAGE_BEFORE[stage]):
            try:
                compiled = self._compile(source, STAGE_BEFORE[stage], options)
            except CompileError as error:
                if not self.settings.fallback:
                    raise
                warnings.warn(f"tt_opt hands this kernel to Triton: {error}", stacklevel=1)
                self._fell_back = True
                return None
            self._made = compiled.stages
            self._describe(compiled, metadata, options)
        text: str = self._made[stage]
        return text

    def _compile(self, source: Any, stage: str, options: Any) -> Compiled:
        if stage == "llir":
            raise CompileError("tt_opt cannot start from LLVM IR")
        _check_options(options, self.target.warp_size)
        flags = self._flags(options)
        if stage == "ttgir":
            return compile_ir(str(source), stage, flags)

        text = (source is self._made.get("ttir") and self._before_unrolling) or str(source)
        _ttir.check_tiles(text)
        has_old_ptxas = self._ptx_version(options) < FIRST_PTX_THAT_MAKES_TENSOR_MAPS
        if has_old_ptxas and "tt.make_tensor_descriptor" in text:
            flags.append("--disable-pass=choose-tma")
        compiled = compile_ir(text, stage, flags)
        as_pointers = _ttir.takes_descriptors(text) and not compiled.metadata["tensordesc_meta"]
        if as_pointers and not _ttir.launcher_spreads_as_we_do():
            _ttir.spread_descriptors(source)
            return compile_ir(str(source), stage, flags)
        return compiled

    def _describe(self, compiled: Compiled, metadata: dict[str, Any], options: Any) -> None:
        # torch.compile's launcher passes a scratch pointer for each of these keys that it finds.
        scratch = [key for key in compiled.metadata if "_scratch_" in key]
        metadata.update({key: compiled.metadata[key] for key in (*LAUNCH_KEYS, *scratch)})
        metadata["shared"] = max(metadata["shared"], metadata.get("min_shared_mem") or 0)
        metadata["tt_opt_target"] = self._our_target(options)
        if "cluster_dims" in metadata:
            metadata["cluster_dims"] = (compiled.metadata["num_ctas"], 1, 1)

    # Options

    def _our_target(self, options: Any) -> str:
        present = int(self.target.arch)
        chosen = _capability(getattr(options, "arch", None) or str(present))
        target = self.settings.target or ("sm_90a" if chosen == present == 90 else f"sm_{chosen}")
        needed = _capability(target)
        if needed > present or (target.endswith("a") and needed != present):
            raise CompileError(f"code for {target} cannot run on this GPU, which is sm_{present}")
        return target

    def _ptx_version(self, options: Any) -> int:
        # Every version's hash holds the output of its `ptxas --version`.
        release = re.findall(r"release (\d+\.\d+)", super().hash())[0]
        return int(options.ptx_version or min(ptx_get_version(release), NEWEST_PTX_VERSION))

    def _flags(self, options: Any) -> list[str]:
        flags = [
            f"--target={self._our_target(options)}",
            f"--num-warps={options.num_warps}",
            f"--num-stages={max(options.num_stages, 1)}",
            f"--num-ctas={options.num_ctas}",
            f"--ptx-version={self._ptx_version(options)}",
            f"--libdevice={dict(options.extern_libs)['libdevice']}",
            f"--scratch-parameters={scratch_parameters()}",
        ]
        if options.maxnreg:
            # Triton takes any number, since ptxas moves it into range.
            registers = min(max(options.maxnreg, FEWEST_REGISTERS), MOST_REGISTERS)
            flags.append(f"--max-registers={registers}")
        if not options.enable_fp_fusion:
            flags.append("--no-fma")
        if os.environ.get("TRITON_DISABLE_LINE_INFO", "0").lower() in ("1", "true", "on"):
            flags.append("--no-line-info")
        return flags
