"""Swaps a module's blocked layouts for random ones. Any layout must give the same answer."""

import re

BLOCKED = re.compile(r"^(#\w+) = #ttg\.blocked<\{sizePerThread = \[([^\]]*)\].*$", re.MULTILINE)
LANE_BITS = 5
MAX_COPY_BITS = 2  # Threads that only hold copies make the other threads' share larger.


def share_out(random, bits, rank):
    counts = [1] * rank
    for _ in range(bits):
        counts[random.randrange(rank)] *= 2
    return counts


def steps(random, bits, rank):
    """Bases for the lowest bits of the dimensions, `bits` in all."""
    return [
        [(d == dim) << bit for d in range(rank)]
        for dim, size in enumerate(share_out(random, bits, rank))
        for bit in range(size.bit_length() - 1)
    ]


def blocked(random, rank, warp_bits, block_bits):
    sizes, lanes, warps = (
        share_out(random, n, rank) for n in (random.randint(0, 3), LANE_BITS, warp_bits)
    )
    order = random.sample(range(rank), rank)
    cluster = ""
    if block_bits:
        copies = int(random.random() < 0.25)
        cuts = steps(random, block_bits - copies, rank) + [[0] * rank] * copies
        cluster = f", CGALayout = {random.sample(cuts, block_bits)}"
    return (
        f"#ttg.blocked<{{sizePerThread = {sizes}, threadsPerWarp = {lanes}, "
        f"warpsPerCTA = {warps}, order = {order}{cluster}}}>"
    )


def linear(random, rank, warp_bits, block_bits):
    in_block = LANE_BITS + warp_bits
    threads = in_block + block_bits
    bases = [[0] * rank] * random.randint(0, MAX_COPY_BITS)
    bases += steps(random, threads + random.randint(0, 2), rank)
    random.shuffle(bases)
    registers = [basis for basis in bases[threads:] if any(basis)]
    return (
        f"#ttg.linear<{{register = {registers}, lane = {bases[:LANE_BITS]}, "
        f"warp = {bases[LANE_BITS:in_block]}, block = {bases[in_block:threads]}}}>"
    )


def scramble_layouts(random, text, num_warps, num_ctas):
    bits = (num_warps.bit_length() - 1, num_ctas.bit_length() - 1)

    def replace(match):
        alias, rank = match[1], match[2].count(",") + 1
        is_for_dot = re.search(rf"opIdx = \d, parent = {alias}\b", text)
        make = blocked if is_for_dot or random.random() < 0.5 else linear
        return f"{alias} = {make(random, rank, *bits)}"

    return BLOCKED.sub(replace, text)
