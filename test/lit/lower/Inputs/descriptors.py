"""Fails unless each descriptor of a wgmma in the PTX is a pair of 32-bit words."""

import re
import sys

text = sys.stdin.read()
lines = [line for line in text.splitlines() if "wgmma.mma_async" in line]
descriptors = {name for line in lines for name in re.findall(r"%rd\d+", line)}
joined = set(re.findall(r"mov.b64 (%rd\d+), {", text))
assert descriptors and descriptors <= joined, descriptors - joined
