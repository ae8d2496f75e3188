"""A write that is lost is an error, and a run that fails leaves the old output.

outputs.py KERNEL SCRATCH_DIRECTORY
"""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

KERNEL = sys.argv[1]
os.chdir(sys.argv[2])
OLD = Path("old")


def status(*command, **options):
    return subprocess.run(command, stderr=subprocess.PIPE, check=False, **options).returncode


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


def old_is_whole():
    return OLD.read_text() == "old" and os.listdir() == ["old"]


for tool in ("tt-opt", "tt-compile", "tt-run", "tt-bisect"):
    with open("/dev/full", "w") as full:
        assert status(tool, KERNEL, stdout=full) == 1, tool
    reader, writer = os.pipe()
    os.close(reader)
    assert status(tool, KERNEL, stdout=writer) == 1, tool
    os.close(writer)

for tool in ("tt-opt", "tt-compile"):
    OLD.write_text("old")
    OLD.chmod(0o640)
    assert status(tool, "-", "-o", OLD, input=b"module { nonsense }") == 1 and old_is_whole()
    assert status(tool, KERNEL, "-o", OLD, preexec_fn=limit_file_size) == 1 and old_is_whole()
    with subprocess.Popen([tool, "-", "-o", OLD], stdin=subprocess.PIPE) as waiting:
        waiting.send_signal(signal.SIGTERM)
    assert waiting.returncode != 0 and old_is_whole()
    assert status(tool, KERNEL, "-o", "/dev/full") == 1

    assert status(tool, KERNEL, "-o", OLD) == 0 and OLD.stat().st_mode & 0o777 == 0o640
    assert OLD.read_bytes() == subprocess.check_output([tool, KERNEL]), "the same on every run"

ODD = "a b;$(touch made)'\"`x`.ptx"
assert status("tt-compile", KERNEL, "-o", ODD) == 0 and sorted(os.listdir()) == [ODD, "old"]
