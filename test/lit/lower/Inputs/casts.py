"""Every cast from every 8- and 16-bit value, and from wider ones around every tie."""

import itertools

import numpy as np
from compare import E4M3, E5M2, FLOATS, INTEGERS, Kernel, main, random_bits, rng, width


def float_sources(type_):
    if width(type_) <= 16:
        return np.arange(max(2 ** width(type_), 512))
    # Ties of every narrower format, as a few high mantissa bits, and their neighbours.
    count, mantissa_bits = 2**14, 23 if type_ == "f32" else 52
    unit = 2.0 ** -rng.choice([3, 4, 8, 11, 24], count)
    near_one = 1 + np.floor(rng.random(count) / unit) * unit
    exponents = np.where(rng.random(count) < 0.8, rng.integers(-28, 18, count), 0)
    exponents[:1024] = rng.integers(-152, 130, 1024)
    values = near_one * 2.0**exponents * rng.choice([-1, 1], count)
    values[-8:] = [0, -0.0, np.inf, -np.inf, np.nan, 65520, 464, 61440]
    with np.errstate(over="ignore"):
        bits = values.astype(f"f{width(type_) // 8}").view(f"i{width(type_) // 8}")
    bits[:-8] += rng.integers(-1, 2, count - 8).astype(bits.dtype)
    bits[-10:-8] = [-1, (bits[-6] >> mantissa_bits << mantissa_bits) + 1]  # Unusual NaNs.
    return bits


def integer_sources(type_):
    if width(type_) <= 16:
        return np.arange(max(2 ** width(type_), 512))
    count = 2**12
    ties = rng.integers(-(2**12), 2**12, count) << rng.integers(0, width(type_) - 12, count)
    return np.concatenate(
        [ties + rng.integers(-1, 2, count), random_bits(type_, count).astype("i8")]
    )


def numbers(type_, bits):
    """The values of a float type's codes, where it matters whether an integer can hold them."""
    if type_ == E4M3:
        return ((bits & 0x7F) << 7).astype("u2").view("f2") * 256.0 * np.where(bits & 0x80, -1, 1)
    wide = {E5M2: "f16", "bf16": "f32"}.get(type_, type_)
    size = width(wide) // 8
    return (bits << (width(wide) - width(type_))).astype(f"u{size}").view(f"f{size}").astype("f8")


def from_float(source, bits, block):
    kernel = Kernel(f"from_{source}_{block}", len(bits), block)
    x = kernel.load(source, bits)
    for to in FLOATS:
        if width(to) > width(source):
            kernel.check(to, kernel.cast("tt.fp_to_fp", x, to))
        elif to != source:
            for mode in ("rtne", "rtz"):
                kernel.check(
                    f"{to} {mode}", kernel.cast("tt.fp_to_fp", x, to, f", rounding = {mode}")
                )
        if width(to) < width(source) and width(source) > 16:
            for mode in ("to_nearest_even", "downward", "upward"):
                kernel.check(f"{to} {mode}", kernel.cast("arith.truncf", x, to, f" {mode}"))
    with np.errstate(invalid="ignore"):
        values = np.where((source == E4M3) & (bits & 0x7F == 0x7F), np.nan, numbers(source, bits))
        for to in INTEGERS:
            fits = abs(values) < 2.0 ** (width(to) - 1)
            kernel.check(to, kernel.cast("arith.fptosi", x, to), where=fits)
            fits = (values > -1) & (values < 2.0 ** width(to))
            kernel.check(f"unsigned {to}", kernel.cast("arith.fptoui", x, to), where=fits)
        for op, to in itertools.product(("fptosi", "fptoui"), ("i32", "i64")):
            saturated = kernel.cast(f"arith.{op}", x, to)
            kernel.check(f"{op} saturates to {to}", saturated, where=~np.isnan(values))
    return kernel


def from_integer(source, bits, block):
    kernel = Kernel(f"from_{source}_{block}", len(bits), block)
    x = kernel.load(source, bits & 1 if source == "i1" else bits)
    for to in FLOATS:
        for op in ("arith.sitofp", "arith.uitofp"):
            kernel.check(f"{op} {to}", kernel.cast(op, x, to))
    for to in ["i1", *INTEGERS]:
        wider = width(to) > width(source)
        for op in ("arith.extsi", "arith.extui") if wider else ("arith.trunci",) * (to != source):
            kernel.check(f"{op} {to}", kernel.cast(op, x, to))
    return kernel


def from_conditions():
    """LLVM joins a chain of casts whose values have no other use, so each has loads of its own.
    The cast of a plain comparison would become a select."""
    kernel = Kernel("from_conditions", 128)
    for to in ["f16", "bf16", "f32", "f64"]:
        for sign in "su":
            for route in ("direct", "i32", "f32")[: 3 if width(to) == 16 else 2]:
                bits = (kernel.load("i1", np.arange(128) >> n & 1) for n in (0, 1))
                x = kernel.apply("arith.xori", *bits)
                x = kernel.cast(f"arith.ext{sign}i", x, "i32") if route == "i32" else x
                x = kernel.cast(f"arith.{sign}itofp", x, "f32" if route == "f32" else to)
                x = kernel.cast("arith.truncf", x, to) if route == "f32" else x
                kernel.check(f"{sign}itofp {to} {route}", x)
    return kernel


def kernels():
    yield from_conditions()
    for source in [*FLOATS, "i1", *INTEGERS]:
        is_float = source in FLOATS
        bits = float_sources(source) if is_float else integer_sources(source)
        make = from_float if is_float else from_integer
        yield make(source, bits, 512)
        # With one element in a thread, the packed instructions do not apply.
        yield make(source, bits[:: len(bits) // 512], 128)


main(kernels)
