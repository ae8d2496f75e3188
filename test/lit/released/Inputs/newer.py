"""newer.py FILE: prints bytecode of one dialect, with that dialect's version raised to 63."""

import sys
from pathlib import Path

# A section of dialect versions: its kind, its length and the version, the last two as 2 n + 1.
FIRST, LATER = b"\x07\x03\x03", b"\x07\x03\x7f"
data = Path(sys.argv[1]).read_bytes()
assert FIRST in data
sys.stdout.buffer.write(data.replace(FIRST, LATER, 1))
