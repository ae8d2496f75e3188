"""Integer and float arithmetic on every pair of edge values, and on random ones."""

import numpy as np
from compare import FLOATS, INTEGERS, LAST_NUMBER, Kernel, magnitude, main, random_bits, width

COUNT = 1024


def operands(type_, edges):
    edges = np.array([edge % 2 ** width(type_) for edge in edges], random_bits(type_, 1).dtype)
    x, y, z = (random_bits(type_, COUNT) for _ in range(3))
    x[: len(edges) ** 2], y[: len(edges) ** 2] = (a.ravel() for a in np.meshgrid(edges, edges))
    return x, y, z


def integers(type_):
    sign = 2 ** (width(type_) - 1)
    a, b, _ = operands(type_, [0, 1, 2, 7, -1, -2, -7, sign, sign - 1, sign + 1])
    b[COUNT // 2 :] >>= width(type_) // 2
    divisor = np.where((b == 0) | ((a == a.dtype.type(sign)) & (~b == 0)), b.dtype.type(3), b)
    kernel = Kernel(f"integer_{type_}", COUNT)
    x, y, d, s = (kernel.load(type_, v) for v in (a, b, divisor, b % b.dtype.type(width(type_))))
    for op in ["addi", "subi", "muli", "andi", "ori", "xori", "maxsi", "maxui", "minsi", "minui"]:
        kernel.check(op, kernel.apply(f"arith.{op}", x, y))
    for op in ["divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi"]:
        kernel.check(op, kernel.apply(f"arith.{op}", x, d))
    for op in ["shli", "shrsi", "shrui"]:
        kernel.check(op, kernel.apply(f"arith.{op}", x, s))
        kernel.check(f"{op} by too much", kernel.apply(f"arith.{op}", x, y))
    # Dividing by zero or overflowing must not let LLVM conclude that it did not happen.
    for op in ["divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi"]:
        kernel.check(f"{op} by anything", kernel.apply(f"arith.{op}", x, y), where=b != 0)
    for edge in (0, -1):
        is_edge = kernel.apply("arith.cmpi eq,", y, kernel.constant(edge, type_), result="i1")
        kernel.check(f"divisor is {edge}", is_edge)
    for op, count in [("shli", width(type_)), ("divsi", 0), ("remui", 0)]:
        undefined = kernel.apply(f"arith.{op}", x, kernel.constant(count, type_))
        hidden = kernel.apply("arith.andi", undefined, kernel.apply("arith.andi", s, d))
        kernel.check(f"{op} by {count}, masked off", kernel.apply("arith.ori", hidden, d))
    for op in ["absi", "ctlz", "cttz", "ctpop"]:
        kernel.check(op, kernel.apply(f"math.{op}", y))
    for test in ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]:
        kernel.check(test, kernel.apply(f"arith.cmpi {test},", x, y, result="i1"))
    kernel.check("mulhiui", kernel.apply("tt.mulhiui", x, y))
    return kernel


def floats(type_):
    sign, last = 2 ** (width(type_) - 1), LAST_NUMBER[type_]
    edges = [0, 1, last // 2, last - 1, last, sign - 1]
    a, b, c = operands(type_, edges + [edge + sign for edge in edges])
    # Of like size, so that sums round and cancel.
    low = a.dtype.type(2 ** (width(type_) * 5 // 8) - 1)
    b[COUNT // 2 :] = (b & (low | a.dtype.type(sign)) | magnitude(type_, a) & ~low)[COUNT // 2 :]
    kernel = Kernel(f"float_{type_}", COUNT)
    x, y, z = (kernel.load(type_, bits) for bits in (a, b, c))
    for op in ["addf", "subf", "mulf", "maximumf", "minimumf"]:
        kernel.check(op, kernel.apply(f"arith.{op}", x, y))
    # These may give either of two zeros.
    for op in ["maxnumf", "minnumf"]:
        kernel.check(op, kernel.apply(f"arith.{op}", x, y), where=magnitude(type_, a | b) != 0)
    for op in ["tt.precise_divf", "math.copysign"]:
        kernel.check(op, kernel.apply(op, x, y))
    for op in ["absf", "floor", "ceil", "trunc", "roundeven"]:
        kernel.check(op, kernel.apply(f"math.{op}", x))
    for op in ["isnan", "isinf", "isfinite"]:
        kernel.check(op, kernel.apply(f"math.{op}", x, result="i1"))
    kernel.check("negf", kernel.apply("arith.negf", x))
    kernel.check("sqrt", kernel.apply("tt.precise_sqrt", x))
    kernel.check("fma", kernel.apply("math.fma", x, y, z))
    low, high = kernel.constant(-0.5, type_), kernel.constant(2.0, type_)
    for nan in ["none", "all"]:
        clamped = kernel.apply("tt.clampf", x, low, high, suffix=f", propagateNan = {nan}")
        kernel.check(f"clamp {nan}", clamped)
    for test in [kind + order for kind in "ou" for order in ["eq", "ne", "lt", "le", "gt", "ge"]]:
        kernel.check(test, kernel.apply(f"arith.cmpf {test},", x, y, result="i1"))
    return kernel


def shared_divisors():
    """Each program divides its block by one number, whose reciprocal may be out of range."""
    block, sign, last = 1024, 2**31, LAST_NUMBER["f32"]
    edges = [0, 1, 12345, 2**23 - 1, 2**23, 0x40400000, 0x7E800000, 0x7E800001, last - 1, last]
    edges = np.array([*edges, last + 1, *(edge + sign for edge in edges)], "u4")
    kernel = Kernel("shared_divisors", block * len(edges), block)
    x = kernel.load("f32", random_bits("f32", kernel.count))
    kernel.buffers.append(("f32", edges))
    program = kernel.define("tt.get_program_id x : i32", "i32")[0]
    pointer = kernel.define(f"tt.addptr %arg1, {program} : !tt.ptr<f32>, i32", "")[0]
    divisor = kernel.define(f"tt.load {pointer} : !tt.ptr<f32>", "f32")[0]
    y = kernel.define(f"tt.splat {divisor} : f32 -> {kernel.tensor('f32')}", "f32")
    kernel.check("divf", kernel.apply("arith.divf", x, y), ulps=2)
    return kernel


main(lambda: [*map(integers, INTEGERS), *map(floats, FLOATS), shared_divisors()])
