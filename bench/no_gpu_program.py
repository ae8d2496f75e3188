"""What no_gpu.py runs: three of the workloads' kernels at small sizes, checked against PyTorch."""

import json
import os
import resource
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch
import triton.language as tl

with mock.patch("torch.ones"):  # It makes a tensor on the GPU as it is imported.
    import workloads

DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") else "cuda"
LAUNCHES = 3


def processor_seconds() -> float:
    usage = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(each.ru_utime + each.ru_stime for each in usage)


def seconds(launch: Callable[[], Any], result: Any, expected: Any) -> float:
    times = []
    for _ in range(LAUNCHES):
        start = processor_seconds()
        launch()
        times.append(processor_seconds() - start)
    torch.testing.assert_close(result.float(), expected, atol=0.02, rtol=0.01)
    return min(times)


def random(count: int, *shape: int) -> list[Any]:
    return [torch.randn(shape, device=DEVICE).half() for _ in range(count)]


def matmul(n: int = 512, tile: int = 64) -> float:
    a, b, c = random(3, n, n)
    kernel = workloads.matmul[((n // tile) ** 2,)]
    arguments = (a, b, c, None, n, n, n, n, 1, None, tl.float32, True, tile, tile, 32)
    return seconds(lambda: kernel(*arguments), c, a.float() @ b.float())


def softmax(rows: int = 512, n: int = 1000) -> float:
    x, y = random(2, rows, n)
    kernel = workloads.rowwise[(rows,)]
    return seconds(lambda: kernel(x, y, n, "softmax", 1024), y, x.float().softmax(1))


def attention(heads: int = 4, n: int = 512, depth: int = 64, tile: int = 64) -> float:
    q, k, v, out = random(4, heads, n, depth)
    kernel = workloads.attention[(n // tile, heads)]
    arguments = (q, k, v, out, n, 1.4426950409 / depth**0.5, depth, False, tile, tile)
    expected = (q.float() @ k.float().mT / depth**0.5).softmax(2) @ v.float()
    return seconds(lambda: kernel(*arguments), out, expected)


if __name__ == "__main__":
    print(json.dumps({each.__name__: each() for each in (matmul, softmax, attention)}))
