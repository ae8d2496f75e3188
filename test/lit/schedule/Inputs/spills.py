"""Fails if ptxas spills more of a benchmark kernel's registers than is on record, or runs its
wgmmas one at a time.

spills.py FOLDER TARGET...
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

# Bytes that ptxas 12.9 stores. Any other kernel spills nothing.
KNOWN = {("attention_int8_qk", "sm_80"): 24}
# Other versions of ptxas differ a little where a kernel spills at all.
SLACK = 2

folder, *targets = sys.argv[1:]
failures = []
for name, config in json.loads(Path(folder, "configs.json").read_text()).items():
    for target in targets:
        command = ["tt-compile", f"{folder}/{name}.ttir", f"--target={target}", "--emit=cubin"]
        command += [f"--num-warps={config['num_warps']}", f"--num-stages={config['num_stages']}"]
        log = subprocess.run(
            [*command, "--ptxas-log", "-o", os.devnull], capture_output=True, text=True, check=True
        )
        (spilled,) = map(int, re.findall(r"(\d+) bytes spill stores", log.stdout + log.stderr))
        if spilled > SLACK * KNOWN.get((name, target), 0):
            failures.append(f"{name} spills {spilled} bytes on {target}")
        failures += re.findall(r".*wgmma.*serialized.*", log.stdout + log.stderr)
sys.exit("\n".join(failures) or None)
