"""The workloads of bench/workloads.py, which check every tile against the vendor's library."""

import sys
from functools import partial
from pathlib import Path

import torch
import triton

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench"))


def checks(share):
    """`share` is such as "2/4", for the second of every four."""
    import workloads

    torch.backends.cuda.matmul.allow_tf32 = True
    triton.set_allocator(lambda size, *_: torch.empty(size, device="cuda", dtype=torch.int8))
    first, step = map(int, share.split("/"))
    for name in list(workloads.WORKLOADS)[first - 1 :: step]:
        yield name, partial(workloads.measure, name, None)
