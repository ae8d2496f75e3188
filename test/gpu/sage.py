"""SageAttention's kernels against PyTorch."""

import itertools
from functools import partial

import torch
from reference import assert_near, random
from sageattention import sageattn, sageattn_varlen
from torch.nn import functional as F

LENGTH = 768  # SageAttention 1.0.6 attends to the padding of a partial block.


def attention(q, k, v, causal):
    q, k, v = (x.float() for x in (q, k, v))
    return F.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=True)


def check_sage(size, causal, dtype):
    q, k, v = (random(1, heads, LENGTH, size, dtype=dtype) for heads in (4, 2, 2))
    # Rounding Q and K to 8 bits costs about 1%.
    assert_near(sageattn(q, k.clone(), v, is_causal=causal), attention(q, k, v, causal), 0.025)


def check_sage_varlen(causal):
    q, k, v = (random(LENGTH, 2, 64, dtype=torch.float16) for _ in range(3))
    cuts = [0, LENGTH // 3, LENGTH]
    starts = torch.tensor(cuts, device=q.device, dtype=torch.int32)
    got = sageattn_varlen(q, k.clone(), v, starts, starts, LENGTH, LENGTH, is_causal=causal)
    for start, end in itertools.pairwise(cuts):
        heads = [x[start:end].transpose(0, 1) for x in (q, k, v, got)]
        assert_near(heads[3], attention(*heads[:3], causal), 0.025)


def checks():
    for size, causal in itertools.product((64, 96, 128), (False, True)):
        dtype = torch.bfloat16 if causal else torch.float16
        yield f"sageattn {size} causal={causal}", partial(check_sage, size, causal, dtype)
    for causal in (False, True):
        yield f"sageattn_varlen causal={causal}", partial(check_sage_varlen, causal)
