"""tt-opt takes each flag of triton_passes.def, and docs/triton-flags.md lists it."""

import re
import subprocess
import sys
from pathlib import Path

root = Path(sys.argv[1])
table = (root / "compiler/triton_passes.def").read_text()
manual = (root / "docs/triton-flags.md").read_text()
rows = re.findall(r'^(?:SAME|NOTE)\(((?:\s*"[^"]*")+),', table, re.MULTILINE)
flags = ["--" + flag for row in rows for flag in row.replace('"', "").split()]
assert "--tritongpu-prefetch" in flags
assert not [flag for flag in flags if f"`{flag}`" not in manual]
subprocess.run(["tt-opt", *flags], input=b"module {}", check=True)
