"""Multiplies tiles of every size and spread by diagonal ones, so that each sum is exact."""

import itertools
import json
import subprocess
import sys
from pathlib import Path

import numpy as np

SIZE, FRACTION_BITS, INFINITE = 64, 7, 255
source, folder = sys.argv[1], Path(sys.argv[2])
folder.mkdir(parents=True, exist_ok=True)
rng = np.random.default_rng(0)


def tile(top, span):
    """Its stored exponents reach from `top` down by `span`, and every last bit is set."""
    exponents = np.maximum(top - rng.integers(0, span + 1, (SIZE, SIZE)), 0)
    exponents[0, 0], exponents[1, 1] = top, max(top - span, 0)
    signs, fractions = (rng.integers(0, high, (SIZE, SIZE)) for high in (2, 1 << FRACTION_BITS))
    return (signs << 15 | exponents << FRACTION_BITS | fractions | 1).astype(np.uint16)


def widened(bits):
    return (bits.astype(np.uint32) << 16).view(np.float32).astype(np.float64)


def diagonal(bits):
    return np.diag(np.diag(bits))


pairs = []
for top, span in itertools.product([40, 78, 79, 80, 127, 205, 206, 240], [0, 31, 32, 33, 39]):
    partner = tile(min(254 - top + span // 2, 250), 2)
    pairs += [(tile(top, span), diagonal(partner)), (diagonal(partner), tile(top, span))]
pairs += [(tile(top, 1), diagonal(tile(top, 1))) for top in (79, 190)]
pairs.append((tile(127, 8) * 0, tile(127, 8)))
for special in INFINITE << FRACTION_BITS, INFINITE << FRACTION_BITS | 1:
    pairs.append((tile(127, 8), diagonal(tile(127, 8))))
    pairs[-1][0][3, 5] = special

left, right = map(np.stack, zip(*pairs, strict=True))
with np.errstate(invalid="ignore"):
    expected = (widened(left) @ widened(right)).astype(np.float32)
for name, data in ("a", left), ("b", right), ("c", np.zeros_like(expected)):
    np.save(folder / name, data)
launch = {"grid": [len(pairs)], "args": [{"file": f"{name}.npy"} for name in "abc"]}
(folder / "launch.json").write_text(json.dumps(launch))
for target in "sm_70", "sm_75":
    options = "--launch", folder / "launch.json", "--device=sim", "--out", folder / target
    subprocess.run(["tt-run", source, f"--target={target}", *options], check=True)
    np.testing.assert_array_equal(np.load(folder / target / "c.npy"), expected)
