"""Python imports this as it starts, in the children of a process that has enabled tt_opt."""

import importlib.machinery
import importlib.util
import os
import sys

_HERE = os.path.dirname(os.path.abspath(__file__))


def _follow_parent() -> None:
    # The package may not be on this interpreter's path.
    sys.path.insert(0, os.path.dirname(os.path.dirname(_HERE)))
    try:
        from tt_opt import _switch
    finally:
        del sys.path[0]
    _switch.follow_parent()


def _run_the_one_that_this_hides() -> None:
    others = [folder for folder in sys.path if os.path.abspath(folder) != _HERE]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


_run_the_one_that_this_hides()
if "TT_OPT_SETTINGS" in os.environ:
    _follow_parent()
