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
    "doctor": "check the installation",
}
OPTIONS_WITH_VALUES = ("--target", "--device")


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
    return parser


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Into ours and the program's, which argparse must not see: it would drop a `--`."""
    at = 0
    while at < len(arguments) and arguments[at].startswith("-") and arguments[at] != "-":
        word, rest = arguments[at], arguments[at + 1 :]
        if word == "--":
            return arguments[:at], rest
        if word[:2] in ("-m", "-c"):
            return arguments[:at], [word[:2], *filter(None, [word[2:]]), *rest]
        at += 2 if word in OPTIONS_WITH_VALUES else 1
    return arguments[:at], arguments[at:]


def main(arguments: list[str]) -> None:
    if arguments and arguments[0] in SUBCOMMANDS and not os.path.isfile(arguments[0]):
        sys.exit(importlib.import_module(f"tt_opt._{arguments[0]}").main(arguments[1:]))
    parser = _make_parser()
    ours, command = _split(arguments)
    options = parser.parse_args(ours)
    if command in ([], ["-m"], ["-c"]):
        parser.error("name a script, or a module with -m")
    if command[0] not in ("-m", "-c", "-") and not os.path.exists(command[0]):
        parser.error(f"cannot open {command[0]}")
    try:
        _switch.switch_to(Settings.checked(options.target, options.fallback, options.device))
    except (ValueError, FileNotFoundError) as error:
        parser.error(str(error))
    with _script.hidden_from_tracebacks():
        _script.run(command)


if __name__ == "__main__":
    main(sys.argv[1:])
