"""Settings for lit, which runs every test: `lit build/test`, or `lit build/test/lit/FILE`.

Tests see build/bin and LLVM's tools on PATH, and these substitutions and features:
  %{root}  the repository     %{python}  Python 3     %{plugin}  the mlir-opt plugin
  REQUIRES: ptxas, libdevice, numpy, plugin
"""

import importlib.util
import os
import shutil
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
for name in ("HOME", "CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV"):
    if name in os.environ:
        config.environment[name] = os.environ[name]

plugin = Path(config.build_dir, "lib", "tt-plugin.so")
config.substitutions += [
    ("%{root}", config.source_dir),
    ("%{python}", sys.executable),
    ("%{plugin}", str(plugin)),
]

ptxas = shutil.which("ptxas")
features = {
    "ptxas": ptxas,
    "libdevice": ptxas and (Path(ptxas).resolve().parents[1] / "nvvm" / "libdevice").is_dir(),
    "numpy": importlib.util.find_spec("numpy"),
    "plugin": plugin.exists() and not config.sanitize,
}
config.available_features.update(name for name, present in features.items() if present)
