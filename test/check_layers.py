#!/usr/bin/env python3
"""check_layers.py ROOT: lists the includes that break docs/architecture.md's folder table."""

import re
import sys
from pathlib import Path

ROW = re.compile(r"^\| `([\w/]+/)` \|.*\| ([^|]*) \|$", re.MULTILINE)
INCLUDE = re.compile(r'^\s*#?\s*include\s*["<]([^">]+)[">]')
OUTSIDE = {"MLIR": ["mlir/", "mlir-c/"], "LLVM": ["llvm/", "llvm-c/"]}
SOURCES = {".c", ".h", ".cpp", ".def", ".td", ".inc"}
NOT_LAYERS = ("test", "examples", "bench", "python", "build", ".")


def read_table(page):
    """For each folder, the prefixes of the paths that it may include."""
    allowed = {}
    for folder, cell in ROW.findall(page):
        named = re.findall(r"`([^`]+)`", cell)
        if cell.startswith("all above"):
            named = [other for other in allowed if other not in named]
            cell = " ".join(OUTSIDE)
        outside = [path for name, paths in OUTSIDE.items() if name in cell for path in paths]
        allowed[folder] = (folder, *named, *outside)
    return allowed


def violations(root):
    allowed = read_table((root / "docs/architecture.md").read_text(encoding="utf-8"))
    folders = [path for path in root.iterdir() if path.is_dir()]
    governed = (*(f"{path.name}/" for path in folders), *OUTSIDE["MLIR"], *OUTSIDE["LLVM"])
    layers = [path for path in folders if not path.name.startswith(NOT_LAYERS)]
    for path in sorted(path for layer in layers for path in layer.rglob("*")):
        name = path.relative_to(root).as_posix()
        folder = next((row for row in allowed if name.startswith(row)), None)
        if path.suffix not in SOURCES:
            continue
        if not folder:
            yield f"{name}: its folder has no row in the table"
            continue
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            header = found[1] if (found := INCLUDE.match(line)) else ""
            if "../" in header or (
                header.startswith(governed) and not header.startswith(allowed[folder])
            ):
                yield f"{name}:{number}: {folder} may not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1]))) or 0)
