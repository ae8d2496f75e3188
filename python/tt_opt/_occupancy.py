"""ptxas often takes a few registers more than would let another block in, and can do without them
if it is told to. Or it spills for a second block that the compiler asked for. Only its first answer
shows when either is so."""

from __future__ import annotations

import re

SCHEDULERS, REGISTERS_PER_LANE, GRANULE, WARP_SIZE = 4, 512, 8, 32
# Down to this many, registers are what limits the warps of every GPU.
FEWEST_REGISTERS = 64
# TUNING: on an H200, some 50 kernels of ten libraries within these limits gained 1.06 times, and
# the worst lost 9%. With less to gain, or with more spills, as many lost as gained.
LEAST_SHARE_KEPT, LEAST_GAIN, MOST_SPILLED_BYTES = 0.84, 1.25, 32
# TUNING: on an H100, nine kernels that spilled more than this for a second block were 1.18 times as
# fast without it, and the worst lost 10%. Nine that spilled less were no faster.
MOST_SPILLED_FOR_SECOND = 200

SECOND_BLOCK = "\n.minnctapersm 2\n"
THREADS = re.compile(r"^\.reqntid (\d+)", re.MULTILINE)
SETTLED = re.compile(r"\n\.(maxnreg|minnctapersm) ")  # With ^, a search takes 20 times as long.


def _largest(pattern: str, log: str) -> int:
    return max(map(int, re.findall(pattern, log)), default=0)


def _blocks_by_registers(registers: int, warps: int) -> int:
    allotted = -(-registers // GRANULE) * GRANULE
    return SCHEDULERS * (REGISTERS_PER_LANE // allotted) // warps


def with_more_blocks(ptx: str, log: str, blocks_by_shared_memory: int) -> str | None:
    """The PTX that asks for them, if ptxas's `log` of it says that that is worth a try."""
    used, threads = _largest(r"Used (\d+) registers", log), THREADS.search(ptx)
    if used <= FEWEST_REGISTERS or not threads or SETTLED.search(ptx):
        return None
    warps = int(threads[1]) // WARP_SIZE
    now = _blocks_by_registers(used, warps)
    for fewer in range(used - 1, FEWEST_REGISTERS - 1, -1):
        if fewer < LEAST_SHARE_KEPT * used:
            break
        blocks = min(_blocks_by_registers(fewer, warps), blocks_by_shared_memory)
        if blocks >= LEAST_GAIN * now:
            return f"{ptx[: threads.start()]}.minnctapersm {blocks}\n{ptx[threads.start() :]}"
    return None


def _spilled_bytes(log: str) -> int:
    return _largest(r"(\d+) bytes spill stores", log)


def spills_little(log: str) -> bool:
    return _spilled_bytes(log) <= MOST_SPILLED_BYTES


def without_costly_block(ptx: str, log: str) -> str | None:
    """The PTX without its wish for a second block, if the `log` says that this spills much."""
    is_costly = _spilled_bytes(log) > MOST_SPILLED_FOR_SECOND and SECOND_BLOCK in ptx
    return ptx.replace(SECOND_BLOCK, "\n") if is_costly else None
