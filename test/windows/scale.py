"""The kernel of these tests. As a script, it prints the reply that tt-compile gives for it."""

import json
import subprocess
import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit
def scale(data, factor):
    offsets = tl.arange(0, 128)
    tl.store(data + offsets, tl.load(data + offsets) * factor)


def compile_scale():
    source = ASTSource(scale, {"data": "*fp32", "factor": "fp32"})
    return triton.compile(source, GPUTarget("cuda", 80, 32))


if __name__ == "__main__":
    request = {
        "name": "scale.ttir",
        "source": compile_scale().asm["ttir"],
        "flags": ["--target=sm_80", "--ptx-version=8.4"],
        "want": ["ttgir", "llir", "ptx", "metadata", "summary"],
    }
    body = json.dumps(request).encode()
    message = b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
    subprocess.run([sys.argv[1], "--serve"], input=message, check=True)
