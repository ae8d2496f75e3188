"""pasted.py FILE: IR that was copied out of a log reads the same, or the error names the cause."""

import re
import subprocess
import sys


def read(text, *flags):
    return subprocess.run(["tt-opt", "-", *flags], input=text.encode(), capture_output=True)


with open(sys.argv[1]) as source:
    IR = read(source.read(), "--convert-to-gpu", "--mlir-print-debuginfo").stdout.decode()
LINES = IR.splitlines(keepends=True)
MIDDLE = next(i for i, line in enumerate(LINES) if "tt.store" in line)
BAR = "\r  0%|     | 0/20 [00:00<?, ?it/s]\rEpoch 1:  5%|\u258c    | 1/20 [00:01<00:30,  1.1s/it]"
TRACEBACK = 'Traceback (most recent call last):\n  File "k.py", line 3, in <module>\n    k[1](x)\n'


def prefixed(margin, text=IR):
    return "".join(margin(i) + line for i, line in enumerate(text.splitlines(keepends=True)))


def wrapped(text, width):
    return re.sub(f"(.{{{width}}})(?=.)", "\\1\n", text)


def mixed(message):
    return "".join([*LINES[:MIDDLE], message, *LINES[MIDDLE:]])


def in_log(text):
    return f"python: Foo.cpp:12: Assertion `x' failed.\n{text}k.py:3:0: error: failed\n{TRACEBACK}"


FORMS = {
    "rank": prefixed(lambda i: "[rank0]: ", in_log(IR)),
    "timestamps": prefixed(lambda i: f"2025-01-31T23:59:{i // 9:02}.{i * 37}Z "),
    "logger": prefixed(lambda i: f"(Worker pid=71) ERROR 01-02 12:00:{i % 60:02} [core.py:386] "),
    "line numbers": prefixed(lambda i: f"{i + 1:6}\t"),
    "diff": prefixed(lambda i: "+"),
    "two ranks": "".join(f"[rank0]: {line}[rank1]: {line}" for line in LINES),
    "prefix on the first line": "INFO:root:the IR is " + IR,
    "log around": in_log(IR),
    "traceback after": IR + TRACEBACK,
    "progress bar before": BAR + IR,
    "progress bar within": mixed(BAR),
    "warning within": mixed("WARNING: 90% of memory is in use {device: 0}\n"),
    "timed line within": mixed("12:00:01 step 7\n"),
    "prose within": mixed("step 10 loss 0.35\n"),
    "Python warning within": mixed("/lib/a.py:12: UserWarning: it is old\n  warnings.warn(\n"),
    "dictionary within": mixed("{'loss': 0.25, 'epoch': 1.0}\n"),
    "worker's line within": mixed("(Worker pid=71) INFO loaded\n"),
    "cut within a #loc line": IR.rstrip()[:-4],
    "without #loc lines": "".join(line for line in LINES if not line.startswith("#loc")),
    "dump, twice": prefixed(lambda i: "> ", f"// -----// IR Dump After A //----- //\n{IR}" * 2),
    **{f"wrapped at {width}": wrapped(in_log(IR), width) for width in (79, 80, 120)},
    "prefixed and wrapped": wrapped(prefixed(lambda i: "[rank0]: "), 100),
}
expected = read(IR).stdout
assert b"tt.dot" in expected
for name, text in FORMS.items():
    done = read(text)
    assert done.stdout == expected, (name, done.stderr.decode())

# Errors keep their line.
broken = wrapped(IR.replace("tt.store", "tt.stor"), 80)
line = broken[: broken.index("tt.stor")].count("\n") + 1
assert read(broken).stderr.startswith(b"<stdin>:%d:" % line)

# An op is never dropped with a message.
refusal = read(mixed("WARNING: low on memory")).stderr.decode()
assert refusal.startswith(f"<stdin>:{MIDDLE + 1}:1: error: a log message is mixed"), refusal
assert b"if it was wrapped" in read(IR.replace('"<stdin>"', '"<std\nin>"', 1)).stderr

# What cannot be mended is named, but a plain mistake is not put down to copying.
for text in (
    IR.replace("tt.store", "tt.stINFO:root:saved\nore", 1),
    mixed("=== step 7 ===\n"),
    prefixed(lambda i: "[rank0]: ", wrapped(IR, 80)),
):
    assert b"if a line was wrapped" in read(text).stderr, read(text).stderr
assert b"wrapped" not in read(IR.replace("tt.store", "store")).stderr
