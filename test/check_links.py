#!/usr/bin/env python3
"""check_links.py ROOT: lists the manual's broken links and anchors, and the pages that it omits."""

import re
import sys
from pathlib import Path

FENCE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
LINK = re.compile(r"\]\(([^):#]*)(?:#([^)]*))?\)")


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = HEADING.findall(prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def faults(root):
    manual = sorted(root.glob("docs/*.md"))
    for page in [*sorted(root.glob("*.md")), *manual, *root.glob("test/*/README.md")]:
        name = page.relative_to(root).as_posix()
        for path, anchor in LINK.findall(prose(page)):
            target = page.parent / path if path else page
            if not target.exists():
                yield f"{name}: there is no {path}"
            elif anchor and anchor not in anchors(target):
                yield f"{name}: {target.name} has no #{anchor}"
    listed = {root / path for path, _ in LINK.findall(prose(root / "README.md"))}
    yield from (f"README.md: does not list {page.name}" for page in manual if page not in listed)


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or 0)
