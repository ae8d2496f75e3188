"""Triton's NVIDIA back end, with its stages from TTIR to PTX replaced by one request to tt-compile.

Triton's ptxas still assembles the PTX, for the GPU that is present: that is how an older target's
code runs on a newer card.
"""

from __future__ import annotations

import dataclasses
import functools
import logging
import os
import re
import sys
import traceback
import warnings
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NoReturn

from triton.backends.nvidia.compiler import CUDABackend, file_hash, ptx_get_version
from triton.language.extra import cuda
from triton.runtime.errors import OutOfResources

from . import _front_end, _lazy_stages
from ._compiler import STAGES, CompileError, Reply, Request
from ._front_end import SharedModule
from ._launch import link_flags
from ._liberties import Liberties, with_fp8
from ._line_edits import compile_or_move
from ._ptxas import Assembly, assemble
from ._settings import Settings
from ._targets import blocks_by_shared_memory, capability_of, check_target, is_specific, own_target
from ._versions import is_set, launcher_spreads_as_we_do, scratch_parameters
from ._workers import Message

STAGE_BEFORE = {"ttgir": "ttir", "llir": "ttgir", "ptx": "llir"}
LAUNCH_KEYS = ("name", "num_warps", "shared", "tmem_size", "tensordesc_meta")
REMARK_KEYS = ("file", "line", "message", "text")
REFUSED_OPTIONS = ("instrumentation_mode", "clc")
KERNEL_NAME = re.compile(r'tt\.func (?!private)(?:public )?@"?([^"(]+)')
# Its comments, or before Triton 3.3 its directive.
TRITONS_PTX = re.compile(r"// -- Begin function|\n\.maxntid ")
AHEAD_OF_TIME_TOOL = os.path.join("triton", "tools", "compile.py")
MAX_THREADS = 1024
FEWEST_REGISTERS, MOST_REGISTERS = 16, 255
NEWEST_PTX_VERSION = 90
# The compiler takes a dot in slices if it must. For operands that fit in no GPU's shared memory
# that means a minute of compiling and a kernel that mostly spills, which a tuner should pass over.
MAX_TILE_BYTES = 227 * 1024

# Gets each request, with the job that answers it and assembles the answer, and gives the reply. An
# autotuner sets it, to run the job ahead of time on another thread.
Scheduler = Callable[[Request, Callable[[], Reply]], Reply]
scheduler: ContextVar[Scheduler | None] = ContextVar("scheduler", default=None)


def registers_flag(maxnreg: int) -> str:
    # Triton takes any number, since ptxas moves it into range.
    return f"--max-registers={min(max(maxnreg, FEWEST_REGISTERS), MOST_REGISTERS)}"


def _check_options(options: Any, warp_size: int) -> None:
    for name in REFUSED_OPTIONS:
        if value := getattr(options, name, None):
            raise CompileError(f"tt_opt does not support {name}={value!r}")
    if os.environ.get("USE_IR_LOC") == "ttgir":
        raise CompileError("tt_opt takes USE_IR_LOC=ttir, but not ttgir")
    if options.num_warps * warp_size > MAX_THREADS:
        raise OutOfResources(options.num_warps * warp_size, MAX_THREADS, "threads")


def _check_parameters(artifacts: dict[str, Any]) -> None:
    is_spread = not artifacts["metadata"]["tensordesc_meta"]
    if artifacts["summary"]["takes_descriptors"] and is_spread and not launcher_spreads_as_we_do():
        raise CompileError(
            "this Triton's launcher has another list for a descriptor that is no tensor map; "
            "compile the kernel from its Python source"
        )


def _shows_stages(options: Any) -> bool:
    return bool(getattr(options, "ir_override", None)) or _lazy_stages.are_watched()


def _is_ahead_of_time() -> bool:
    """Triton's tool for that writes the warps that were asked for into its launcher."""
    frames = traceback.walk_stack(sys._getframe())
    return any(frame.f_code.co_filename.endswith(AHEAD_OF_TIME_TOOL) for frame, _ in frames)


@functools.cache
def _print_once(remarks: str) -> None:
    """Many of an autotuner's configurations have the same."""
    print(remarks, end="", file=sys.stderr)


class Backend(CUDABackend):  # type: ignore[misc]
    """Triton makes one for each kernel that it compiles. The first of our stages does all the work,
    and the others hand out what it made, unless a hook or an override gives them another input."""

    settings: Settings

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self._made: dict[str, Any] = {}
        self._tritons_ttir_stage: Callable[[Any], Any] = lambda module: module
        self._remarks: list[Message] = []
        self._ttir: Any = None
        self._liberties = Liberties()
        self._keeps_warps = _is_ahead_of_time()
        self._is_tritons = False
        self._is_from_python = False  # Then kernel.asm has the input of our stages.

    def hash(self) -> str:
        ours = own_target(self.target.arch), self.settings.cache_key(), _lazy_stages.are_watched()
        return "-".join(map(str, [super().hash(), *ours, self._keeps_warps]))

    def pack_metadata(self, metadata: Any) -> Any:
        """Triton calls this for each kernel, whether it is new or comes from the cache."""
        if remarks := getattr(metadata, "tt_opt_remarks", None):
            _print_once("".join(remark["text"] for remark in remarks))
        return super().pack_metadata(metadata)

    # The front end

    def parse_options(self, given: dict[str, Any]) -> Any:
        options = super().parse_options(given)
        if hasattr(options, "sanitize_overflow") and not options.debug:
            # Without `debug` the front end writes the checks for overflow, but asserts none.
            options = dataclasses.replace(options, sanitize_overflow=False)
        return with_fp8(options)

    def get_codegen_implementation(self, *options: Any) -> dict[str, Any]:
        functions: dict[str, Any] = super().get_codegen_implementation(*options)
        if tritons := functions.get("min_dot_size"):
            functions["min_dot_size"] = self._liberties.any_dot_size(tritons)
        if self.settings.target and capability_of(self.settings.target) < 80:
            functions["convert_custom_types"] = cuda.convert_custom_float8_sm70
        return functions

    # Stages. Each takes its input, the metadata, the options and, in most versions, a capability.

    def make_ttir(self, source: Any, metadata: dict[str, Any], options: Any, *rest: Any) -> Any:
        theirs, self._is_from_python = super().make_ttir, True
        if self._is_left_to_triton(source):
            return theirs(self._for_triton(source), metadata, options, *rest)
        self._tritons_ttir_stage = lambda module: theirs(module, metadata, options, *rest)
        tidy = functools.partial(self._tidy, options=options)
        return source.tidied(tidy) if isinstance(source, SharedModule) else tidy(source)

    def gluon_to_ttgir(self, *arguments: Any) -> Any:
        self._is_from_python = True
        return super().gluon_to_ttgir(*arguments)

    def make_ttgir(self, source: Any, metadata: dict[str, Any], options: Any, *rest: Any) -> Any:
        self._ttir = source if _shows_stages(options) else None  # Triton keeps its back ends.
        given = source, metadata, options, *rest
        return self._stage("ttgir", *given) or self._tritons_ttgir(*given)

    def _tritons_ttgir(self, source: Any, *rest: Any) -> Any:
        return super().make_ttgir(self._tritons_ttir_stage(self._for_triton(source)), *rest)

    def make_llir(self, source: Any, *rest: Any) -> Any:
        ours = self._stage("llir", source, *rest)
        return ours or super().make_llir(self._for_triton(source), *rest)

    def make_ptx(self, *arguments: Any) -> Any:
        return self._stage("ptx", *arguments) or super().make_ptx(*arguments)

    def make_cubin(self, ptx: str, metadata: dict[str, Any], options: Any, capability: int) -> Any:
        if self._ttir and self._made and ptx is not self._made["ptx"] and TRITONS_PTX.search(ptx):
            self._describe_as_triton(metadata, options, capability)
        if not self._wants_cubin():
            return b""
        assembly = self._assemble(ptx, metadata["shared"], options, capability)
        if assembly.cubin is None:
            return super().make_cubin(ptx, metadata, options, capability)
        for text in assembly.printed:
            print(text)
        return assembly.cubin

    def _for_triton(self, source: Any) -> Any:
        module = source.make_own() if isinstance(source, SharedModule) else source
        self._liberties.check_none_taken(module, super().parse_options({}))
        return module

    def _wants_cubin(self) -> bool:
        """A dump disassembles it."""
        return not self.settings.device or is_set("TRITON_KERNEL_DUMP")

    def _is_left_to_triton(self, source: Any) -> bool:
        if self.settings.leave and (name := KERNEL_NAME.search(str(source))):
            self._is_tritons |= self.settings.leaves(name[1])
        return self._is_tritons

    def _tidy(self, module: Any, options: Any) -> Any:
        has_tma = is_specific(self._our_target(options))
        return _front_end.tidy(module, options, not has_tma and not launcher_spreads_as_we_do())

    def _stage(
        self, stage: str, source: Any, metadata: dict[str, Any], options: Any, *_: Any
    ) -> str | None:
        """The stage's text, or None if it is left to Triton."""
        if self._is_left_to_triton(source):
            return None
        if stage not in self._made or source is not self._made.get(STAGE_BEFORE[stage]):
            try:
                self._made = self._compile(str(source), STAGE_BEFORE[stage], options)
            except CompileError as error:
                if not self.settings.fallback:
                    raise
                warnings.warn(f"tt_opt hands this kernel to Triton: {error}", stacklevel=1)
                self._is_tritons = True
                return None
            self._describe(self._made, metadata)
            metadata["tt_opt_named_warps"] = options.num_warps
        text: str = self._made[stage]
        return text

    def _compile(self, text: str, stage: str, options: Any) -> dict[str, Any]:
        if stage == "llir":
            raise CompileError("tt_opt cannot start from LLVM IR")
        _check_options(options, self.target.warp_size)
        request = self._request(text, stage, options)
        if schedule := scheduler.get():
            reply = schedule(request, functools.partial(self._compile_ahead, request, options))
        else:
            reply = compile_or_move(request)
        if not reply.ok:
            self._refuse(request, reply)
        if reply.diagnostics:
            logging.getLogger("tt_opt").info("%s", reply.message())
        self._remarks = [{key: each[key] for key in REMARK_KEYS} for each in reply.diagnostics]
        _check_parameters(reply.artifacts)
        note = _lazy_stages.note_for(request, is_input_kept=self._is_from_python)
        return {**dict.fromkeys(STAGES, note), **reply.artifacts}

    def _request(self, text: str, stage: str, options: Any) -> Request:
        paths = dict(options.extern_libs)
        libraries = f"--libdevice={os.path.abspath(paths['libdevice'])}", *link_flags(options)
        wanted = STAGES if _shows_stages(options) else ("ptx",)
        # Triton remembers each path's hash, though a library may be rebuilt.
        versions = [f"{file_hash(path)}{os.stat(path).st_mtime_ns}" for path in paths.values()]
        return Request(text, stage, (*self._flags(options), *libraries), " ".join(versions), wanted)

    def _compile_ahead(self, request: Request, options: Any) -> Reply:
        reply = compile_or_move(request)
        if reply.ok:
            made = reply.artifacts
            self._assemble(made["ptx"], made["metadata"]["shared"], options, self.target.arch)
        return reply

    def _assemble(self, ptx: str, shared: int, options: Any, capability: int) -> Assembly:
        blocks = (
            1 if self._is_tritons else blocks_by_shared_memory(self._our_target(options), shared)
        )
        return assemble(super().make_cubin, ptx, options, capability, blocks)

    def _refuse(self, request: Request, reply: Reply) -> NoReturn:
        message = reply.message()
        if lack := reply.error("resources"):
            # Triton's own exception makes an autotuner go on to the next configuration.
            numbers = lack["needed"], lack["available"]
            raise OutOfResources(*numbers, lack["resource"]) from CompileError(message)
        if not self.settings.fallback:
            message += f"\nThis repeats the failure: {request.save_for_a_report()}"
        raise CompileError(message)

    def _describe(self, artifacts: dict[str, Any], metadata: dict[str, Any]) -> None:
        ours = artifacts["metadata"]
        # torch.compile's launcher passes a scratch pointer for each of these keys that it finds.
        scratch = [key for key in ours if "_scratch_" in key]
        metadata.update({key: ours[key] for key in (*LAUNCH_KEYS, *scratch)})
        metadata["shared"] = max(metadata["shared"], metadata.get("min_shared_mem") or 0)
        metadata["tt_opt_target"] = artifacts["summary"]["target"]
        if self.settings.remarks:
            metadata["tt_opt_remarks"] = self._remarks
        if "cluster_dims" in metadata:
            metadata["cluster_dims"] = (ours["num_ctas"], 1, 1)

    def _describe_as_triton(self, metadata: dict[str, Any], options: Any, capability: int) -> None:
        """An override that was saved from Triton needs the warps and the memory that it chose."""
        self._is_tritons = True
        del metadata["tt_opt_target"]
        metadata["num_warps"] = options.num_warps
        given = metadata, options, capability
        super().make_llir(self._tritons_ttgir(self._ttir, *given), *given)

    # Options

    def _our_target(self, options: Any) -> str:
        if self.settings.target:
            return self.settings.target
        # TRITON_OVERRIDE_ARCH may name another capability.
        chosen = capability_of(getattr(options, "arch", None) or str(self.target.arch))
        return own_target(chosen) if chosen == self.target.arch else f"sm_{chosen}"

    def _ptx_version(self, options: Any) -> int:
        if options.ptx_version or not self._wants_cubin():
            return int(options.ptx_version or NEWEST_PTX_VERSION)
        # Every version's hash holds the output of its `ptxas --version`, or a mock number.
        release = re.findall(r"(?:^|release )(\d+\.\d+)", super().hash())[0]
        return int(min(ptx_get_version(release), NEWEST_PTX_VERSION))

    def _flags(self, options: Any) -> list[str]:
        target = self._our_target(options)
        check_target(target, self.target.arch)
        flags = [
            f"--target={target}",
            f"--num-warps={options.num_warps}",
            f"--num-stages={max(int(options.num_stages), 1)}",
            f"--num-ctas={options.num_ctas}",
            f"--ptx-version={self._ptx_version(options)}",
            f"--scratch-parameters={scratch_parameters()}",
            f"--max-tile-bytes={MAX_TILE_BYTES}",
        ]
        if options.maxnreg:
            flags.append(registers_flag(options.maxnreg))
        elif not (self._keeps_warps or getattr(options, "launch_cooperative_grid", False)):
            flags.append("--any-warps")
        if self.settings.remarks:
            flags.append("--remarks")
        if not options.enable_fp_fusion:
            flags.append("--no-fma")
        if is_set("TRITON_DISABLE_LINE_INFO"):
            flags.append("--no-line-info")
        return flags
