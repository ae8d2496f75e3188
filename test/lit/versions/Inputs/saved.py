"""A module reads the same however it was saved or pasted, and errors keep their line."""

import subprocess

IR = r"""#loc = loc("C:\\Users\\Jörg\\模型😀\\new.py":3:4)
module {
  tt.func @f(%x: i32 loc(#loc)) {
    %y = arith.addi %x, %x : i32 loc(#loc)
    tt.return loc(#loc)
  } loc(#loc)
} loc(#loc)
"""
REPORT = "It fails:\n```python\nimport triton\n```\nThe IR:\n```mlir\n{}```\nThanks.\n"


def quoted(text):
    return "".join("> " + line for line in text.splitlines(keepends=True))


FORMS = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CRLF twice": lambda text: text.replace("\n", "\r\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16BE, no mark": lambda text: text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "no-break spaces": lambda text: text.replace("  ", "\u00a0\u00a0").encode(),
    "colours": lambda text: text.replace("arith.addi", "\x1b[1;31marith.addi\x1b[0m").encode(),
    "single backslashes": lambda text: text.replace("\\\\", "\\").encode(),
    "bug report": lambda text: REPORT.format(text).encode(),
    "quoted bug report": lambda text: quoted(REPORT.format(text)).encode(),
}


def run(tool, data, *flags):
    return subprocess.run([tool, "-", *flags], input=data, capture_output=True, check=False)


expected = run("tt-opt", IR.encode(), "--mlir-print-debuginfo").stdout
assert b"J\\C3\\B6rg" in expected
for name, save in FORMS.items():
    assert run("tt-opt", save(IR), "--mlir-print-debuginfo").stdout == expected, name
    assert b".entry f" in run("tt-compile", save(IR), "--emit=ptx").stdout, name
    line = 10 if "report" in name else 4
    errors = run("tt-opt", save(IR.replace("%x, %x", "%x, %z"))).stderr.decode()
    assert errors.startswith(f"<stdin>:{line}:"), (name, errors)
