"""Runs a program in this interpreter, as `python` would have."""

from __future__ import annotations

import argparse
import atexit
import builtins
import contextlib
import importlib.machinery
import os
import pkgutil
import runpy
import sys
import threading
import types
from collections.abc import Iterator
from typing import Any

from ._output import flush_programs

# What the interpreter itself calls. Unlike run_module and run_path, it leaves the program as
# `__main__` for good, which exit handlers and threads need if they pickle its classes.
_run_module_as_main = runpy._run_module_as_main  # type: ignore[attr-defined]


def _split(arguments: list[str], take_values: set[str]) -> tuple[list[str], list[str]]:
    """Into ours and the program's, which argparse must not see: it would drop a `--`."""
    at = 0
    while at < len(arguments) and arguments[at].startswith("-") and arguments[at] != "-":
        word, rest = arguments[at], arguments[at + 1 :]
        if word == "--":
            return arguments[:at], rest
        if word[:2] in ("-m", "-c"):
            return arguments[:at], [word[:2], *filter(None, [word[2:]]), *rest]
        at += 2 if word in take_values else 1
    return arguments[:at], arguments[at:]


def parse(
    parser: argparse.ArgumentParser, arguments: list[str]
) -> tuple[argparse.Namespace, list[str]]:
    """Gives the parser's options, and the command for `run` that follows them."""
    flags = {flag for each in parser._actions if each.nargs != 0 for flag in each.option_strings}
    ours, command = _split(arguments, flags)
    options = parser.parse_args(ours)
    if command in ([], ["-m"], ["-c"]):
        parser.error("name a script, or a module with -m")
    if command[0] not in ("-m", "-c", "-") and not os.path.exists(command[0]):
        parser.error(f"cannot open {command[0]}")
    return options, command


def _new_main() -> dict[str, Any]:
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    if "__mp_main__" in sys.modules:  # Under this name a spawned child sends back its classes.
        sys.modules["__mp_main__"] = main
    vars(main).update(
        __builtins__=builtins, __annotations__={}, __loader__=importlib.machinery.BuiltinImporter
    )
    return vars(main)


def _replace_first_path(folder: str, always: bool = False) -> None:
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path[0] = folder
    elif always:
        sys.path.insert(0, folder)


def _run_file(name: str, scope: dict[str, Any]) -> None:
    path = os.path.join(os.getcwd(), name)
    if pkgutil.get_importer(path):  # A folder or an archive.
        _replace_first_path(path, always=True)
        _run_module_as_main("__main__", alter_argv=False)
        return
    _replace_first_path(os.path.dirname(os.path.realpath(path)))
    scope.update(__file__=path, __cached__=None)
    if path.endswith(".pyc"):
        scope["__loader__"] = importlib.machinery.SourcelessFileLoader("__main__", path)
        exec(scope["__loader__"].get_code("__main__"), scope)
        return
    scope["__loader__"] = importlib.machinery.SourceFileLoader("__main__", path)
    with open(path, "rb") as file:
        code = compile(file.read(), path, "exec", dont_inherit=True)
    exec(code, scope)


def run(command: list[str]) -> None:
    """The command is what follows `python`: a script, `-`, `-m MODULE` or `-c CODE`, and then the
    program's arguments."""
    first, scope = command[0], _new_main()
    sys.argv = [first, *command[2:]] if first in ("-m", "-c") else command
    if first == "-m":
        _run_module_as_main(command[1])
    elif first in ("-c", "-"):
        _replace_first_path("")
        text, name = (command[1], "<string>") if first == "-c" else (sys.stdin.read(), "<stdin>")
        exec(compile(text, name, "exec", dont_inherit=True), scope)
    else:
        _run_file(first, scope)


def _programs_frames(error: BaseException) -> types.TracebackType | None:
    start = error.__traceback__
    while start and start.tb_frame.f_globals.get("__package__") == __package__:
        start = start.tb_next
    return start


def _status_of(command: list[str]) -> int:
    try:
        run(command)
        return 0
    except SystemExit as end:
        if end.code is None or isinstance(end.code, int):
            return end.code or 0
        print(end.code, file=sys.stderr)
    except Exception as error:
        start = _programs_frames(error)
        sys.excepthook(type(error), error.with_traceback(start), start)
    return 1


def run_to_its_end(command: list[str]) -> int:
    """Also waits for the program's threads and calls its exit handlers, as Python does before it
    exits. Gives the exit status."""
    process = os.getpid()
    status = _status_of(command)
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()
    if os.getpid() != process:  # A forked child must not go on to its parent's report.
        flush_programs()
        os._exit(status)
    return status


@contextlib.contextmanager
def hidden_from_tracebacks() -> Iterator[None]:
    """An exception that ends the program is shown from the program's own first frame."""
    try:
        yield
    except SystemExit:
        raise
    except BaseException as error:
        programs_hook, start = sys.excepthook, _programs_frames(error)

        def show(kind: Any, error: BaseException, _: Any) -> None:
            sys.excepthook = programs_hook
            programs_hook(kind, error.with_traceback(start), start)

        sys.excepthook = show
        raise
