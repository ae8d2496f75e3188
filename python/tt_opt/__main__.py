"""python -m tt_opt: runs a program with tt-opt as Triton's compiler, or one of the subcommands."""

from __future__ import annotations

import argparse
import importlib
import os
import sys

from . import _script, _switch
from ._settings import DEVICES, Settings

# Each is the module of that name behind an underscore, with `main(arguments) -> status`.
SUBCOMMANDS = {
    "bisect": "find the pass of Triton's that breaks a program",
    "compare": "set tt-opt beside Triton on each kernel of a program",
    "doctor": "check the installation",
}


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m tt_opt",
        usage="%(prog)s [options] (SCRIPT | -m MODULE | -c CODE) [ARGUMENT ...]\n"
        "       %(prog)s SUBCOMMAND [ARGUMENT ...]",
        description="Runs a Python program with tt-opt as the compiler behind Triton's JIT.",
        epilog="subcommands:\n" + "".join(f"  {a:20}{b}\n" for a, b in SUBCOMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument(
        "--target", metavar="sm_NN", help="take an older GPU's code path, or simulate this GPU"
    )
    parser.add_argument("--device", choices=DEVICES, help="run the kernels without a GPU")
    parser.add_argument(
        "--fallback", action="store_true", help="give Triton the kernels that tt-opt refuses"
    )
    parser.add_argument(
        "--leave",
        metavar="NAME",
        action="append",
        default=[],
        help="give Triton the kernels of this name, which may hold a *; may be repeated",
    )
    parser.add_argument(
        "--remarks", action="store_true", help="say what was chosen, and what was not optimized"
    )
    return parser


def main(arguments: list[str]) -> None:
    if arguments and arguments[0] in SUBCOMMANDS and not os.path.isfile(arguments[0]):
        sys.exit(importlib.import_module(f"tt_opt._{arguments[0]}").main(arguments[1:]))
    parser = _make_parser()
    options, command = _script.parse(parser, arguments)
    try:
        others = {"leave": tuple(options.leave), "remarks": options.remarks}
        settings = Settings.checked(options.target, options.fallback, options.device, **others)
        _switch.switch_to(settings)
    except (ValueError, FileNotFoundError) as error:
        parser.error(str(error))
    with _script.hidden_from_tracebacks():
        _script.run(command)


if __name__ == "__main__":
    main(sys.argv[1:])
