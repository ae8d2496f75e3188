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


def blocked(random, rank, warp_bits):
    sizes, lanes, warps = (
        share_out(random, n, rank) for n in (random.randint(0, 3), LANE_BITS, warp_bits)
    )
    order = random.sample(range(rank), rank)
    return (
        f"#ttg.blocked<{{sizePerThread = {sizes}, threadsPerWarp = {lanes}, "
        f"warpsPerCTA = {warps}, order = {order}}}>"
    )


def linear(random, rank, warp_bits):
    threads = LANE_BITS + warp_bits
    bases = [[0] * rank] * random.randint(0, MAX_COPY_BITS)
    for dim, size in enumerate(share_out(random, threads + random.randint(0, 2), rank)):
        bases += [[(d == dim) << bit for d in range(rank)] for bit in range(size.bit_length() - 1)]
    random.shuffle(bases)
    registers = [basis for basis in bases[threads:] if any(basis)]
    return (
        f"#ttg.linear<{{register = {registers}, lane = {bases[:LANE_BITS]}, "
        f"warp = {bases[LANE_BITS:threads]}, block = []}}>"
    )


def scramble_layouts(random, text, num_warps):
    def replace(match):
        alias, rank = match[1], match[2].count(",") + 1
        is_for_dot = re.search(rf"opIdx = \d, parent = {alias}\b", text)
        make = blocked if is_for_dot or random.random() < 0.5 else linear
        return f"{alias} = {make(random, rank, num_warps.bit_length() - 1)}"

    return BLOCKED.sub(replace, text)
