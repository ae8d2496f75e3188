"""Stands in for the Python of --triton: saves the module that it gets, and fails in a pass.

triton.py SAVED_MODULE -m tt_opt._triton_process MODULE LOG
"""

import struct
import sys
from pathlib import Path

LENGTH = struct.Struct("=Q")
HEADER = b"// -----// IR Dump Before Name (broken) ('builtin.module' operation) //----- //\n"


def receive():
    header = sys.stdin.buffer.read(LENGTH.size)
    return sys.stdin.buffer.read(LENGTH.unpack(header)[0]) if header else b""


while receive():
    module = receive()
    Path(sys.argv[1]).write_bytes(module)
    Path(sys.argv[-1]).write_bytes(HEADER + module)
    sys.stdout.buffer.write(LENGTH.pack(0) * 2)
    sys.stdout.buffer.flush()
