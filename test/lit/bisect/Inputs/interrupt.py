"""Presses Ctrl-C once a command has printed two lines of progress, and prints the rest."""

import os
import signal
import subprocess
import sys

process = subprocess.Popen(sys.argv[1:], stderr=subprocess.PIPE, text=True, start_new_session=True)
process.stderr.readline()
process.stderr.readline()
os.killpg(process.pid, signal.SIGINT)
print(process.stderr.read(), "status", process.wait())
