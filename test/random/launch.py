"""The one signature and the inputs that all generated kernels share, and how outputs compare."""

import json
from typing import NamedTuple

import numpy as np
from emitter import BITS, FLOATS, FP8, INTS, is_int

PROGRAMS = 3
# An input holds a region of small integers, then one of anything. Indices count from the middle.
REGION, MIDDLE, SMALL = 16384, 4096, 2
INPUTS = INTS + FP8 + FLOATS
# One more input holds scales, in a region each: 1, 2 and 4 as exponents, and then as e4m3.
SCALE_CODES = [[127, 128, 129], [0x38, 0x40, 0x48]]
OUTPUTS, OUTPUT_BYTES = ["out0", "out1"], 1 << 17
SCALARS = {"aligned": 48, "odd": 37, "negative": -32, "zero": 0, "three": 3, "one": 1}

# The bits of 0, 1 and 2, and of the largest number that is not NaN.
NARROW = {
    "f8E4M3FN": ([0, 0x38, 0x40], 0x7E),
    "f8E5M2": ([0, 0x3C, 0x40], 0x7C),
    "bf16": ([0, 0x3F80, 0x4000], 0x7F80),
}


class Slot(NamedTuple):
    """A part of an output that holds floats."""

    output: str
    start: int
    end: int
    element: str
    tolerance: float


def parameters():
    aligned = " {tt.divisibility = 16 : i32}"
    pointers = [f"%in_{element}: !tt.ptr<{element}>{aligned}" for element in INPUTS]
    pointers += [f"%{name}: !tt.ptr<i8>{aligned}" for name in ["in_scales", *OUTPUTS]]
    return pointers + [f"%{name}: i32{aligned * (n % 16 == 0)}" for name, n in SCALARS.items()]


def input_data(element, random):
    bits = BITS[element]
    unsigned = np.dtype(f"u{bits // 8}")
    small = random.integers(-SMALL, SMALL + 1, REGION)
    anything = np.frombuffer(random.bytes(REGION * bits // 8), unsigned)
    if element in NARROW:
        small = np.array(NARROW[element][0])[abs(small)] | (small < 0) << bits - 1
        return np.concatenate([small.astype(unsigned), anything])
    kind = np.dtype(f"{element[0]}{bits // 8}")
    # Random bits are mostly huge or tiny, so ordinary and special numbers are mixed in.
    special = [0, 1, -1, 1 << bits - 2] if is_int(element) else [0, -0.0, np.inf, -np.inf, np.nan]
    choices = [random.normal(0, 40, REGION), random.choice(special, REGION)]
    choices = [anything, *(choice.astype(kind).view(unsigned) for choice in choices)]
    mixed = np.choose(random.choice(3, REGION, p=[0.45, 0.5, 0.05]), choices)
    return np.concatenate([small.astype(kind).view(unsigned), mixed])


def buffers():
    random = np.random.default_rng(0)
    inputs = {f"in_{element}": input_data(element, random) for element in INPUTS}
    inputs["in_scales"] = np.uint8([random.choice(codes, REGION) for codes in SCALE_CODES]).ravel()
    return inputs | {output: np.zeros(OUTPUT_BYTES, np.uint8) for output in OUTPUTS}


def write_launch(folder):
    files = []
    for name, data in buffers().items():
        np.save(folder / f"{name}.npy", data)
        files.append({"file": f"{name}.npy"})
    launch = {"grid": [PROGRAMS, 1, 1], "args": files + list(SCALARS.values())}
    (folder / "launch.json").write_text(json.dumps(launch))


def as_numbers(data, element):
    """An 8-bit float or a bf16 becomes its sign and magnitude bits, which order alike."""
    if element not in NARROW:
        return data.view(f"f{BITS[element] // 8}")
    bits = data.view(f"u{BITS[element] // 8}").astype(np.int32)
    sign = 1 << BITS[element] - 1
    magnitude = np.where(bits % sign > NARROW[element][1], np.nan, bits % sign)
    return np.where(bits & sign, -magnitude, magnitude)


def first_difference(expected, actual, slots):
    """Where two sets of outputs differ, or None. NaNs are equal, and so are the two zeros."""
    actual = {name: data.copy() for name, data in actual.items()}
    for output, start, end, element, tolerance in slots:
        x, y = (as_numbers(run[output][start:end], element) for run in (expected, actual))
        with np.errstate(all="ignore"):
            if np.allclose(x, y, rtol=tolerance, atol=tolerance, equal_nan=True):
                actual[output][start:end] = expected[output][start:end]
    for output in OUTPUTS:
        if (differing := np.flatnonzero(expected[output] != actual[output])).size:
            return f"{differing.size} bytes of {output} differ, from byte {differing[0]}"
    return None
