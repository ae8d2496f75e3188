"""Talks to tt-lsp as an editor does."""

import json
import subprocess

URI = "file:///kernel.ttgir"
# In Triton 3.1's syntax, with locations that point elsewhere.
TEXT = """\
#blocked = #triton_gpu.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
module attributes {"triton_gpu.num-warps" = 4 : i32} {
  tt.func @twice(%x: i32 loc("k.py":1:1)) -> i32 {
    %y = arith.addi %x, %x : i32 loc("k.py":2:1)
    tt.return %y : i32
  }
  tt.func @kernel(%x: i32 loc("😀.py":7:1), %n: i32) {
    %r:2 = scf.for %i = %x to %n step %x iter_args(%a = %x, %b = %n) -> (i32, i32) : i32 {
      %y = tt.call @twice(%a) : (i32) -> i32
      scf.yield %y, %b : i32, i32
    }
    %y = tt.splat %r#1 : i32 -> tensor<256xi32, #blocked> loc("k.py":9:1)
    %z = triton_gpu.convert_layout %y : tensor<256xi32, #blocked> -> tensor<256xi32, #blocked>
    tt.return
  }
}
"""  # noqa: E501
server = subprocess.Popen(["tt-lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def exchange(body):
    server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    server.stdin.flush()
    length = int(server.stdout.readline().split(b":")[1])
    server.stdout.readline()
    return json.loads(server.stdout.read(length))


def ask(method, **params):
    message = {"jsonrpc": "2.0", "id": 7, "method": method, "params": params}
    reply = exchange(json.dumps(message).encode())
    assert reply["id"] == 7
    return reply.get("error") or reply["result"]


def diagnostics_after(method, **params):
    message = {"jsonrpc": "2.0", "method": "textDocument/" + method, "params": params}
    return exchange(json.dumps(message).encode())["params"]["diagnostics"]


def change_to(text):
    return diagnostics_after(
        "didChange", textDocument={"uri": URI}, contentChanges=[{"text": text}]
    )


def at(line, word):
    before = TEXT.splitlines()[line].split(word)[0]
    return {"line": line, "character": len(before.encode("utf-16-le")) // 2}


def about(method, position, **more):
    return ask("textDocument/" + method, textDocument={"uri": URI}, position=position, **more)


def starts(found):
    return [item["range"]["start"] for item in found]


def hover(position):
    return about("hover", position)["contents"]["value"]


assert ask("initialize", capabilities={})["capabilities"]["hoverProvider"]
assert diagnostics_after("didOpen", textDocument={"uri": URI, "text": TEXT}) == []

for use, definition in [
    (at(7, "%x"), at(6, "%x")),
    (at(7, "%n"), at(6, "%n")),
    (at(8, "%a"), at(7, "%a")),
    (at(8, "@twice"), at(2, "@twice")),
    (at(9, "%y"), at(8, "%y")),
    (at(11, "%r#1"), at(7, "%r")),
    (at(11, "#blocked"), at(0, "#blocked")),
    (at(12, "%y"), at(11, "%y")),
]:
    assert starts(about("definition", use)) == [definition], use
uses = about("references", at(11, "%y"), context={"includeDeclaration": False})
assert starts(uses) == [at(12, "%y")]

assert "each thread holds 2 elements" in hover(at(12, "%y"))
assert hover(at(8, "%a")).startswith("```mlir\ni32\n")
assert hover(at(11, "%r#1")).startswith("```mlir\ni32\n")
assert "Every element of the result" in hover(at(11, "tt.splat"))
assert "ttg.convert_layout" in hover(at(12, "triton_gpu"))
assert "sizePerThread = [2]" in hover(at(11, "#blocked"))
assert about("hover", {"line": 99, "character": 0}) is None

# A verifier's error stands at the op, not at its location in k.py; a parser's at its own column.
[problem] = change_to(TEXT.replace("%r#1 : i32 -> tensor<256xi32", "%r#1 : i32 -> tensor<256xi64"))
assert problem["severity"] == 1
assert starts(change_to(TEXT.replace("256xi32", "256xi64"))) == [at(11, "tt.splat")]
assert starts(change_to(TEXT.replace("layout %y", "layout %w"))) == [at(12, "%y")]
assert starts(about("definition", at(9, "%y"))) == [at(8, "%y")]
assert change_to(TEXT + "// -----\n" + TEXT) == []
assert change_to("") == []
assert diagnostics_after("didClose", textDocument={"uri": URI}) == []
assert about("hover", at(12, "%y")) is None

assert ask("no/such")["code"] == -32601
assert exchange(b"{oops")["error"]["code"] == -32700
assert ask("shutdown") is None
server.communicate(b'Content-Length: 17\r\n\r\n{"method":"exit"}')
assert server.returncode == 0
