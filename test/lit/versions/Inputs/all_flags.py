"""tt-opt takes each flag of triton_passes.def, and the manual lists those that run a pass."""

import re
import subprocess
import sys
from pathlib import Path

root = Path(sys.argv[1])
table = (root / "compiler/triton_passes.def").read_text()
manual = (root / "docs/versions.md").read_text()
rows = re.findall(r'^(SAME|NOTE)\(((?:\s*"[^"]*")+),', table, re.MULTILINE)
flags = ["--" + flag for _, row in rows for flag in row.replace('"', "").split()]
assert "--tritongpu-prefetch" in flags
same = [flag for kind, row in rows if kind == "SAME" for flag in row.replace('"', "").split()]
assert not [flag for flag in same if f"`--{flag}`" not in manual]
subprocess.run(["tt-opt", *flags], input=b"module {}", check=True)
