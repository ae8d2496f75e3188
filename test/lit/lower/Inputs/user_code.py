"""Inline PTX on packs that are full and short, and the functions that libdevice computes."""

import numpy as np
from compare import Kernel, main, random_bits, rng

COUNT = 512
UNARY = "acos asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 log log10 log1p log2"
UNARY += " round rsqrt sin sinh sqrt tan tanh"


def asm(kernel, text, constraints, pack, result, *values):
    names = ", ".join(name for name, _ in values)
    types = ", ".join(kernel.tensor(type_) for _, type_ in values)
    attributes = f'{{constraints = "{constraints}", packed_element = {pack} : i32, pure = true}}'
    op = f'tt.elementwise_inline_asm "{text}" {attributes}'
    return kernel.define(f"{op} {names} : {types} -> {kernel.tensor(result)}", result)


def assembly(block):
    """Each piece of PTX is checked against plain ops, as the interpreter runs PTX as we do."""
    kernel = Kernel(f"assembly_{block}", COUNT, block)
    bytes_, halves, words = (kernel.load(t, random_bits(t, COUNT)) for t in ("i8", "i16", "i32"))
    flags = kernel.load("i1", random_bits("i1", COUNT))

    def expect(label, got, want):
        kernel.check(label, kernel.apply("arith.cmpi ne,", got, want, result="i1"), zero=True)

    def flipped(x):
        return kernel.apply("arith.xori", x, kernel.constant(-1, x[1]))

    expect("4 bytes", asm(kernel, "not.b32 $0, $1;", "=r,r", 4, "i8", bytes_), flipped(bytes_))
    expect("2 bytes", asm(kernel, "not.b16 $0, $1;", "=h,h", 2, "i8", bytes_), flipped(bytes_))
    expect("1 byte", asm(kernel, "not.b32 $0, $1;", "=r, r", 1, "i8", bytes_), flipped(bytes_))
    text = "not.b32 $0, $2; not.b32 $1, $3;"
    expect("4 halves", asm(kernel, text, "=r,=r,r,r", 4, "i16", halves), flipped(halves))
    expect("tied", asm(kernel, "not.b32 $0, $0;", "=r,0", 1, "i32", words), flipped(words))
    expect("predicate", asm(kernel, "not.pred $0, $1;", "=b,b", 1, "i1", flags), flipped(flags))
    return kernel


def functions(type_, dtype):
    kernel = Kernel(f"functions_{type_}", 128)
    x, y = (
        kernel.load(type_, rng.uniform(0.1, 0.9, 128).astype(dtype).view(f"u{dtype().itemsize}"))
        for _ in range(2)
    )
    for name in UNARY.split():
        kernel.check(name, kernel.apply(f"math.{name}", x), ulps=4)
    for op in ["math.atan2", "math.powf", "arith.divf"]:
        kernel.check(op, kernel.apply(op, x, y), ulps=4)
    kernel.check("remf", kernel.apply("arith.remf", x, y))
    return kernel


def kernels():
    yield from map(assembly, (512, 128))
    yield from map(functions, ("f16", "f32", "f64"), (np.float16, np.float32, np.float64))


main(kernels)
