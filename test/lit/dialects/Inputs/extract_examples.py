"""Prints the examples of the op reference as modules for --split-input-file.

Fails if an op has no example that uses it. Usage: extract_examples.py OPS.md
"""

import re
import sys
from pathlib import Path

ALIAS = re.compile(r"^[#!]\w+ = .*\n", re.MULTILINE)
BLOCK = re.compile(r"```mlir\n(.*?)```", re.DOTALL)


def as_module(name, example):
    if name.startswith("#"):
        return f"module attributes {{tt.example = {example.strip()}}} {{}}\n"
    if given := re.match(r"// given (.*)\n", example):
        parameters = given[1].removeprefix("nothing")
        example = f"tt.func @example({parameters}) {{\n{example}tt.return\n}}\n"
    return f'module attributes {{"ttg.num-warps" = 4 : i32}} {{\n{example}}}\n'


def main():
    page = Path(sys.argv[1]).read_text()
    aliases = "".join(ALIAS.findall(page))
    modules = []
    for name, section in re.findall(r"^### `(.*?)`(.*?)(?=^##+ |\Z)", page, re.M | re.S):
        examples = BLOCK.findall(section)
        if name[0] not in "!#" and not any(name in example for example in examples):
            sys.exit(f"{name} has no example")
        modules += [aliases + as_module(name, example) for example in examples]
    print("// -----\n".join(modules))


if __name__ == "__main__":
    main()
