"""Fails if a message in the dialects' verifiers has no expected-error in the tests.

Usage: check_messages.py REPOSITORY
"""

import re
import sys
from pathlib import Path

# A call that reports, up to the end of its first run of string literals.
REPORT = re.compile(r'(?:\b\w+_error|\breport)\([^";]*((?:"(?:[^"\\]|\\.)*"\s*)+)')
CONVERSION = re.compile(r"%\w")


def messages(source):
    for literals in REPORT.findall(source.read_text()):
        yield "".join(re.findall(r'"((?:[^"\\]|\\.)*)"', literals))


def is_expected(message, expectations):
    pattern = ".*".join(re.escape(part.strip("' ")) for part in CONVERSION.split(message))
    return re.search(pattern, expectations) is not None


def main():
    root = Path(sys.argv[1])
    tests = "".join(path.read_text() for path in (root / "test/lit").rglob("*.mlir"))
    expectations = "\n".join(re.findall(r"expected-error.*?{{(.*)}}", tests))
    found = [(s, m) for s in sorted(root.glob("dialects/**/verify*.c")) for m in messages(s)]
    missing = [f"{s.name}: {m}" for s, m in found if not is_expected(m, expectations)]
    sys.exit("\n".join(missing) or None if found else "no verifier messages were found")


if __name__ == "__main__":
    main()
