"""Settings for lit, which runs every test: `lit build/test`, or `lit build/test/lit/FILE`.

Tests see build/bin and LLVM's tools on PATH, and these substitutions and features:
  %{root}    the repository     %{build}   its build folder
  %{python}  Python 3           %{plugin}  the mlir-opt plugin
  REQUIRES: ptxas, ptxas-pascal, libdevice, numpy, plugin, sanitizers
"""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import lit.formats

config.name = "tt-opt"
config.test_format = lit.formats.ShTest(execute_external=False)
config.suffixes = [".mlir", ".ttir", ".ttgir", ".ptx", ".test"]
config.excludes = ["Inputs", "cases"]
config.test_source_root = os.path.join(config.source_dir, "test")
config.test_exec_root = os.path.join(config.build_dir, "test")

config.environment["PATH"] = os.pathsep.join(
    [os.path.join(config.build_dir, "bin"), config.llvm_tools_dir, os.environ["PATH"]]
)
for name in ("HOME", "CUDA_HOME", "CUDA_PATH", "LLVM_PROFILE_FILE", "VIRTUAL_ENV"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

plugin = Path(config.build_dir, "lib", "tt-plugin.so")
config.substitutions += [
    ("%{root}", config.source_dir),
    ("%{build}", config.build_dir),
    ("%{python}", sys.executable),
    ("%{plugin}", str(plugin)),
]


def finds(part, *arguments):
    """Whether tt-compile's own search finds a part of the CUDA toolkit."""
    command = [Path(config.build_dir, "bin", "tt-compile"), *arguments, "-o", os.devnull]
    done = subprocess.run(command, capture_output=True, text=True, env=config.environment)
    return f"found no {part}" not in done.stderr


tool_tests = Path(config.test_source_root, "lit", "tools")
assemble = [tool_tests / "Inputs" / "kernel.mlir", "--emit=cubin"]
features = {
    "ptxas": finds("ptxas", *assemble),
    "ptxas-pascal": finds("ptxas", *assemble, "--target=sm_61"),
    "libdevice": finds("libdevice", tool_tests / "libdevice.mlir"),
    "numpy": importlib.util.find_spec("numpy"),
    "sanitizers": config.sanitize,
    "plugin": plugin.exists() and not config.sanitize,
}
config.available_features.update(name for name, present in features.items() if present)
