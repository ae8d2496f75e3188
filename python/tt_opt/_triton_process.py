"""Compiles modules with Triton's own compiler, for `tt-bisect --triton` and `tt-reduce --triton`.

debug/triton/compiler.c starts this and describes the messages. It needs no GPU.
"""

import json
import os
import struct
import sys
import traceback
from pathlib import Path
from typing import IO, Any

from ._switch import switch_to

LENGTH = struct.Struct("=Q")


def _receive(requests: IO[bytes]) -> bytes:
    header = requests.read(LENGTH.size)
    return requests.read(LENGTH.unpack(header)[0]) if header else b""


def _send(replies: IO[bytes], *strings: str) -> None:
    for string in strings:
        data = string.encode()
        replies.write(LENGTH.pack(len(data)) + data)
    replies.flush()


def _compile(path: Path, settings: dict[str, Any]) -> tuple[str, str]:
    """Triton's stages are run one by one: `triton.compile` would skip the first and run ptxas."""
    from triton._C.libtriton import ir
    from triton.backends import compiler
    from triton.compiler.compiler import make_backend

    target = compiler.GPUTarget("cuda", settings["capability"], 32)
    backend = make_backend(target)
    counts = ("num_warps", "num_stages", "num_ctas", "maxnreg")
    given = {name: settings[name] for name in counts if settings[name]}
    options = backend.parse_options(given | {"enable_fp_fusion": not settings["no_fma"]})
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    module = ir.parse_mlir_module(str(path), context)
    module.context = context
    stages: dict[str, Any] = {}
    language = [compiler.Language.TRITON] if hasattr(compiler, "Language") else []
    backend.add_stages(stages, options, *language)
    names = list(stages)
    has_layouts = module.get_int_attr("ttg.num-warps") is not None
    metadata = {"target": vars(target), **vars(options)}
    for name in names[
        names.index("llir") if has_layouts else 0 : names.index(settings["last"]) + 1
    ]:
        module = stages[name](module, metadata)
    return str(module), json.dumps(metadata, default=str)


def _serve(requests: IO[bytes], replies: IO[bytes], path: Path, log: Path) -> None:
    while request := _receive(requests):
        settings = json.loads(request)
        path.write_bytes(_receive(requests))
        with log.open("wb") as file:
            for stream in (sys.stdout, sys.stderr):
                os.dup2(file.fileno(), stream.fileno())
        os.environ["MLIR_ENABLE_DUMP"] = str(settings["log"])
        try:
            made = _compile(path, settings)
        except Exception as error:
            print("".join(traceback.format_exception_only(type(error), error)), file=sys.stderr)
            made = "", ""
        sys.stderr.flush()
        _send(replies, *made)


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    switch_to(None)  # Whatever the process that started this one has turned on.
    os.environ.pop("MLIR_DUMP_PATH", None)
    _serve(sys.stdin.buffer, replies, *map(Path, sys.argv[1:]))


if __name__ == "__main__":
    main()
