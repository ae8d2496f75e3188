"""python -m tt_opt: runs a script or a module with tt-opt as Triton's compiler."""

from __future__ import annotations

import argparse
import os
import runpy
import sys

from . import _switch
from ._compiler import Settings


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m tt_opt",
        usage="%(prog)s [options] (SCRIPT | -m MODULE) [ARGUMENT ...]",
        description="Runs a Python program with tt-opt as the compiler behind Triton's JIT.",
        allow_abbrev=False,
    )
    parser.add_argument("--target", metavar="sm_NN", help="take an older GPU's code path")
    parser.add_argument(
        "--fallback", action="store_true", help="give Triton the kernels that tt-opt refuses"
    )
    parser.add_argument("-m", dest="module", nargs=argparse.REMAINDER, help="run a module")
    parser.add_argument("script", nargs=argparse.REMAINDER, help="a script and its arguments")
    options = parser.parse_args()
    command = (options.module or []) + options.script
    if not command:
        parser.error("name a script, or a module with -m")
    if options.module is None and not os.path.exists(command[0]):
        parser.error(f"cannot open {command[0]}")
    try:
        _switch.turn_on(Settings.checked(options.target, options.fallback))
    except (ValueError, FileNotFoundError) as error:
        parser.error(str(error))

    sys.argv = command
    if options.module is None:
        sys.path[0] = os.path.dirname(os.path.realpath(command[0]))
        runpy.run_path(command[0], run_name="__main__")
    else:
        runpy.run_module(command[0], run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    main()
