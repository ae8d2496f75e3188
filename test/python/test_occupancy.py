"""A second run of ptxas, for a kernel that is a few registers short of another block."""

import re

import pytest
import triton
from kernels import matmul, run_matmul

from tt_opt import _occupancy, _ptxas
from tt_opt._versions import triton_version


def blocks_asked(registers, threads, by_shared_memory=32, directive=""):
    ptx = f".entry k()\n.reqntid {threads}\n{directive}{{\n}}\n"
    tighter = _occupancy.with_more_blocks(ptx, f"Used {registers} registers", by_shared_memory)
    return tighter and int(re.search(r"minnctapersm (\d+)", tighter)[1])


@pytest.mark.parametrize(
    "registers, threads, blocks",
    [(140, 32, 16), (150, 128, 4), (173, 128, 3), (68, 256, 4), (140, 256, 2)]
    + [(128, 128, None), (156, 128, None), (68, 128, None), (64, 256, None), (173, 256, None)],
)
def test_only_a_near_and_high_step_is_tried(registers, threads, blocks):
    assert blocks_asked(registers, threads) == blocks


def test_not_where_shared_memory_or_the_kernel_decides():
    assert blocks_asked(138, 128, by_shared_memory=3) is None
    assert blocks_asked(138, 128, directive=".maxnreg 140\n") is None


@pytest.mark.skipif(triton_version() < (3, 2), reason="its shell takes ptxas's log away")
@pytest.mark.parametrize("blocks, is_kept", [(2, True), (16, False)], ids=["fits", "spills"])
def test_the_second_cubin_is_kept_unless_it_spills(blocks, is_kept, monkeypatch):
    tried = []

    def ask_anyway(ptx, log, most_blocks):
        tried.append(log)
        return ptx.replace(".reqntid", f".minnctapersm {blocks}\n.reqntid")

    monkeypatch.setenv("TRITON_ALWAYS_COMPILE", "1")
    settings = {"dtype": "f2", "result": "f4", "shape": (64, 64, 32), "BK": 32, "num_warps": 4}
    first = run_matmul(triton.jit(matmul.fn), **settings).asm["cubin"]
    monkeypatch.setattr(_ptxas, "with_more_blocks", ask_anyway)
    assert (run_matmul(triton.jit(matmul.fn), **settings).asm["cubin"] != first) == is_kept
    assert tried


@pytest.mark.parametrize(
    "directive, spilled, is_dropped",
    [
        (".minnctapersm 2", 456, True),
        (".minnctapersm 2", 48, False),
        (".minnctapersm 1", 456, False),
    ],
)
def test_second_block_is_given_up_for_large_spills(directive, spilled, is_dropped):
    ptx = f".entry k()\n.reqntid 256\n{directive}\n{{\n}}\n"
    looser = _occupancy.without_costly_block(ptx, f"{spilled} bytes spill stores")
    assert looser == (".entry k()\n.reqntid 256\n{\n}\n" if is_dropped else None)
