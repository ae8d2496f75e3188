"""Fails if a message of the dialects' verifiers or other checks has no expected-error in the tests.

Usage: check_messages.py REPOSITORY
"""

import re
import sys
from pathlib import Path

COMMENT_OR_STATIC_ASSERT = re.compile(r"^\s*//.*|^_Static_assert.*", re.MULTILINE)
ADJACENT_LITERALS = re.compile(r'(?:"[^"\n]*"\s*)+')
CONVERSION = re.compile(r"%\w")


def messages(source):
    """Every string of several words."""
    for literals in ADJACENT_LITERALS.findall(COMMENT_OR_STATIC_ASSERT.sub("", source.read_text())):
        text = "".join(re.findall(r'"([^"]*)"', literals))
        if re.search(r"[a-z] \w", text):
            yield text


def is_expected(message, expectations):
    pattern = ".*".join(re.escape(part.strip("' ")) for part in CONVERSION.split(message))
    return re.search(pattern, expectations) is not None


def main():
    root = Path(sys.argv[1])
    tests = "".join(path.read_text() for path in (root / "test/lit").rglob("*.mlir"))
    expectations = "\n".join(re.findall(r"expected-error.*?{{(.*)}}", tests))
    sources = sorted(c for part in (".", "tt*", "nvws") for c in root.glob(f"dialects/{part}/*.c"))
    found = [(s, m) for s in sources for m in messages(s)]
    missing = [f"{s.name}: {m}" for s, m in found if not is_expected(m, expectations)]
    sys.exit("\n".join(missing) or None if found else "no verifier messages were found")


if __name__ == "__main__":
    main()
