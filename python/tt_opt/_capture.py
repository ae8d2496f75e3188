"""Saves a program's launches, for tt-run and tt-bisect.

Every version of Triton calls CompiledKernel.launch_metadata with the grid and the arguments just
before a launch, whichever compiler made the kernel, so that is where this looks.
"""

from __future__ import annotations

import contextlib
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ._launch import Launch, keeps_descriptors
from ._patching import replaced
from ._versions import triton_version

MAX_NAME_LENGTH = 100
WARPS = re.compile(r'\.num-warps" = (\d+)')


def own_warps(kernel: Any) -> int:
    """Those that the program named. Either compiler may give the metadata another count."""
    if named := getattr(kernel.metadata, "tt_opt_named_warps", None):
        return int(named)
    in_layouts = WARPS.search(kernel.asm.get("ttgir", ""))
    return int(in_layouts[1] if in_layouts else kernel.metadata.num_warps)


def counts_of(kernel: Any) -> dict[str, int]:
    stages, blocks = max(kernel.metadata.num_stages, 1), kernel.metadata.num_ctas
    return {"num_warps": own_warps(kernel), "num_stages": stages, "num_ctas": blocks}


def _launch_of(kernel: Any, arguments: tuple[Any, ...]) -> Launch:
    if "ttir" not in kernel.asm:
        raise ValueError("it has no TTIR")
    return Launch(kernel.src, arguments, keeps_descriptors(kernel.asm["ttir"]))


def save_launch(kernel: Any, grid: Any, arguments: tuple[Any, ...], folder: Path) -> None:
    """Writes kernel.ttir, launch.json and the buffers, or raises ValueError with the reason."""
    _launch_of(kernel, arguments).save(folder, grid, **counts_of(kernel))
    (folder / "kernel.ttir").write_text(kernel.asm["ttir"], encoding="utf-8")


class _Recorder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.seen: set[str] = set()
        self.saved: list[Path] = []

    def record(self, kernel: Any, grid: Any, arguments: tuple[Any, ...]) -> None:
        try:
            launch = _launch_of(kernel, arguments)
        except ValueError as error:
            warnings.warn(f"tt_opt cannot capture {kernel.name}: {error}", stacklevel=1)
            return
        grid = [int(size) for size in grid]
        identity = repr((kernel.hash, grid, launch.entries, launch.addresses))
        if identity in self.seen or 0 in grid:
            return
        self.seen.add(identity)
        folder = self._new_folder(kernel.name)
        save_launch(kernel, grid, arguments, folder)
        self.saved.append(folder)

    def _new_folder(self, name: str) -> Path:
        """Numbered after whatever is there, so that nothing is overwritten."""
        number = len(os.listdir(self.folder))
        while True:
            folder = self.folder / f"{number:03}_{name[:MAX_NAME_LENGTH]}"
            try:
                folder.mkdir()
                return folder
            except FileExistsError:
                number += 1


def _ignore(_: Any) -> None:
    pass


@contextlib.contextmanager
def on_launch(callback: Callable[[Any, Any, tuple[Any, ...]], None]) -> Iterator[None]:
    """Calls back with the kernel, the grid and the arguments before each launch in the block."""
    triton_version()
    import triton
    from triton.compiler import CompiledKernel

    original = CompiledKernel.launch_metadata

    def launch_metadata(kernel: Any, grid: Any, stream: Any, *arguments: Any) -> Any:
        callback(kernel, grid, arguments)
        return original(kernel, grid, stream, *arguments)

    # torch.compile calls launch_metadata only if there is a hook, and only without its static
    # launcher. From Triton 3.5 on there always is a hook.
    hooks = triton.knobs.runtime if hasattr(triton, "knobs") else CompiledKernel
    with contextlib.ExitStack() as stack:
        stack.enter_context(replaced(CompiledKernel, "launch_metadata", launch_metadata))
        if hooks.launch_enter_hook is None:
            stack.enter_context(replaced(hooks, "launch_enter_hook", _ignore))
        yield


def _without_static_launcher() -> Any:
    """Not for use while Triton is being imported, which PyTorch may do from these very modules."""
    if "torch" in sys.modules:
        from torch._inductor import config

        if hasattr(config, "use_static_cuda_launcher"):
            return config.patch(use_static_cuda_launcher=False)
    return contextlib.nullcontext()


@contextlib.contextmanager
def capture(folder: str | os.PathLike[str]) -> Iterator[list[Path]]:
    """Saves each launch in the block to a folder of its own, with its buffers as they were before.

    A launch that repeats an earlier one with the same addresses and scalars, as an autotuner's do,
    is left out. Gives the list of the folders, which grows as they are written.
    """
    recorder = _Recorder(Path(folder).absolute())
    with on_launch(recorder.record), _without_static_launcher():
        recorder.folder.mkdir(parents=True, exist_ok=True)
        yield recorder.saved
