"""Operators, casts, mathematical functions, inline PTX and random numbers."""

import math

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from launching import (
    FLOAT8S,
    FLOATS,
    INTEGERS,
    assert_same,
    check,
    each,
    every_value,
    precision,
    random,
    rng,
    run,
    since,
    small,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
COMPARISONS = ["x == y", "x != y", "x < y", "x <= y", "x > y", "x >= y"]
SIZES = [(), (1,), (1024,)]


def by_numpy(expressions, **inputs):
    return {expression: eval(expression, inputs) for expression in expressions}


@each(dtype=INTEGERS, shape=SIZES)
def test_integer_operators(dtype, shape):
    x, y = random(dtype, *shape), random(dtype, *shape)
    y = np.where((y == 0) | (y + 1 == 0), 3, y).astype(dtype)
    count = rng.integers(0, x.itemsize * 8, shape).astype(dtype)
    same = ["x + y", "x - y", "x * y", "x & y", "x | y", "x ^ y", "~x", "-x", "x << n", "x >> n"]
    expected = by_numpy(same + COMPARISONS, x=x, y=y, n=count) | {
        "x % y": np.fmod(x, y),
        "x // y": (x - np.fmod(x, y)) // y,
        "tl.abs(x)": abs(x),
        "tl.minimum(x, y)": np.minimum(x, y),
        "tl.maximum(x, y)": np.maximum(x, y),
        "tl.where(x < y, n, x)": np.where(x < y, count, x),
    }
    check(expected, {"x": x, "y": y, "n": count})


@each(shape=SIZES)
def test_boolean_operators(shape):
    x, y = random("bool", *shape), random("bool", *shape)
    expected = by_numpy(["x & y", "x | y", "x ^ y", "~x", *COMPARISONS], x=x, y=y)
    expected["(x != 0) + (y != 0)"] = x ^ y
    expected["tl.where(x != 0, y != 0, y == 0)"] = x == y
    expected = {text.replace("~x", "~(x != 0)"): value for text, value in expected.items()}
    check(expected, {"x": x, "y": y})


@each(dtype=["int32", "uint32", "uint64"])
def test_high_product(dtype):
    x, y = abs(random(dtype, 128)), abs(random(dtype, 128))
    high = (x.astype(object) * y.astype(object) >> x.itemsize * 8).astype(dtype)
    check({"tl.umulhi(x, y)": high}, {"x": x, "y": y})


@since(3, 3)
@each(dtype=FLOATS, shape=[(), (2,), (1024,)])
def test_float_operators(dtype, shape):
    x, y = random(dtype, *shape), random(dtype, *shape)
    if shape == (1024,):
        x[:4], y[2:6] = [np.nan, np.inf, np.nan, -np.inf], [np.nan, 1, np.nan, np.inf]
    expected = by_numpy(["x + y", "x - y", "x * y", "-x", *COMPARISONS], x=x, y=y) | {
        "tl.abs(x)": abs(x),
        "tl.minimum(x, y)": np.fmin(x, y),
        "tl.maximum(x, y)": np.fmax(x, y),
        "tl.minimum(x, y, tl.PropagateNan.ALL)": np.minimum(x, y),
        "tl.maximum(x, y, tl.PropagateNan.ALL)": np.maximum(x, y),
        "tl.clamp(x, -0.5, 0.5, tl.PropagateNan.ALL)": np.minimum(np.maximum(x, -0.5), 0.5),
        "x % y": np.fmod(x, y),
    }
    check(expected, {"x": x, "y": y})
    check({"x / y": x / y, "tl.fma(x, y, x)": x * y + x}, {"x": x, "y": y}, 2 * precision(dtype))


@each(source=["bool", *INTEGERS, *FLOATS], size=[1, 512])
def test_casts(source, size):
    x = small(source, size, limit=100) if source != "bool" else random(source, size)
    if source in FLOATS:
        x = (x * 0.77).astype(source)
    expected = {"x != 0": x != 0}
    for result in INTEGERS + FLOATS:
        value = abs(x) if source in FLOATS and result[0] == "u" else x
        expected[f"{'x' if value is x else 'tl.abs(x)'}.to(tl.{result})"] = value.astype(result)
    check(expected, {"x": x})


@each(source=INTEGERS)
def test_large_integers_to_floats(source):
    x = random(source, 256)
    check({f"x.to(tl.{to})": x.astype(to) for to in ("float16", "float32", "float64")}, {"x": x})


@each(source=FLOAT8S, size=[2, 256])
def test_widening_8_bit_floats(source, size):
    x = every_value(source)[:: 256 // size]
    check({f"x.to(tl.{to})": x.astype(to) for to in FLOATS[:3]}, {"x": x})


@each(dtype=FLOAT8S)
def test_operators_on_8_bit_floats(dtype):
    x, y, c = random(dtype, 256), random(dtype, 256), random("bool", 256)
    expected = {"tl.abs(x)": abs(x), "tl.where(c != 0, x, y)": np.where(c, x, y)}
    check(expected, {"x": x, "y": y, "c": c})


@each(source=FLOATS[:3], result=FLOAT8S)
def test_narrowing_to_8_bit_floats(source, result):
    x = every_value("float16" if source == "float32" else source)[::16].astype(source)
    most = float(ml_dtypes.finfo(result).max)
    name = "float8e5" if result == "float8_e5m2" else "float8e4nv"
    check({f"x.to(tl.{name})": np.clip(x.astype("f4"), -most, most).astype(result)}, {"x": x})


@each(result=["float16", "bfloat16", "float8e5"])
def test_rounding_toward_zero(result):
    x = (random("float32", 512) + 9) * np.sign(random("float32", 512))
    dropped = {"float16": 13, "bfloat16": 16, "float8e5": 21}[result]
    want = (x.view("u4") >> dropped << dropped).view("f4")
    check({f"x.to(tl.{result}, 'rtz').to(tl.float32)": want}, {"x": x})


def test_8_bit_floats_of_bias_15():
    bits = np.tile(np.arange(0x7F, dtype="u1"), 9)[:1024]
    want = (bits.astype("u2") << 7).view("f2")
    expected = {
        "x.to(tl.float8e4b15, bitcast=True).to(tl.float16)": want,
        "tl.minimum(y, 1.5).to(tl.float16).to(tl.float8e4b15).to(tl.float32)": np.minimum(
            want, 1.5
        ),
    }
    check(expected, {"x": bits, "y": want})


@each(dtype=["float32", "float64"])
def test_functions(dtype):
    x = abs(random(dtype, 128)) + 0.1
    names = ["exp", "exp2", "log", "log2", "sin", "cos", "sqrt", "floor", "ceil"]
    expected = {f"tl.{name}(x)": getattr(np, name)(x) for name in names}
    expected |= {
        "tl.rsqrt(x)": x**-0.5,
        "tl.erf(x)": np.vectorize(math.erf)(x).astype(dtype),
        "tl.sigmoid(x)": 1 / (1 + np.exp(-x)),
        "tl.softmax(x)": np.exp(x) / np.exp(x).sum(),
        "tl.fdiv(x, x + 1)": x / (x + 1),
    }
    check(expected, {"x": x}, 8 * precision(dtype))


def test_correctly_rounded_functions():
    x, y = abs(random("float32", 256)), random("float32", 256)
    x[:8] *= 1e-39
    check({"tl.sqrt_rn(x)": np.sqrt(x), "tl.div_rn(x, y)": x / y}, {"x": x, "y": y})


@each(dtype=["float32", "float64"])
def test_libdevice_floats(dtype):
    x, y = rng.uniform(0.1, 0.9, 128).astype(dtype), random(dtype, 128) * 9
    same = ["tan", "tanh", "sinh", "cosh", "log1p", "log10", "expm1", "cbrt"]
    expected = {f"libdevice.{name}(x)": getattr(np, name)(x) for name in same}
    expected |= {f"libdevice.a{f}(x)": getattr(np, f"arc{f}")(x) for f in ("sin", "cos", "tanh")}
    for name, function in {"lgamma": math.lgamma, "tgamma": math.gamma, "erfc": math.erfc}.items():
        expected[f"libdevice.{name}(x)"] = np.vectorize(function)(x).astype(dtype)
    expected |= {
        "libdevice.pow(x, y)": x**y,
        **{f"libdevice.pow(x, {power})": x**power for power in (-2, 0, 1, 2, 5, 6)},
        "libdevice.atan2(x, y)": np.arctan2(x, y),
        "libdevice.hypot(x, y)": np.hypot(x, y),
        "libdevice.copysign(x, y)": np.copysign(x, y),
        "libdevice.nextafter(x, y)": np.nextafter(x, y),
        "libdevice.rint(y)": np.rint(y),
        "libdevice.trunc(y)": np.trunc(y),
        "libdevice.llrint(y)": np.rint(y).astype("i8"),
        "libdevice.sin(y * 1048576)": np.sin(y * 1048576),
        "libdevice.ldexp(x, y.to(tl.int32))": np.ldexp(x, y.astype("i4")),
        "libdevice.ilogb(x)": np.frexp(x)[1] - 1,
        "libdevice.signbit(y) != 0": y < 0,
        "libdevice.isnan(tl.sqrt(y))": y < 0,
        "libdevice.isinf(x / 0)": x > 0,
    }
    check(expected, {"x": x, "y": y}, 16 * precision(dtype))


def test_libdevice_integers():
    x = abs(random("int32", 128)) | 8
    expected = {
        "libdevice.popc(x)": np.bitwise_count(x).astype("i4"),
        "libdevice.clz(x)": 32 - np.frexp(x.astype("f8"))[1],
        "libdevice.ffs(x)": np.frexp(x & -x)[1],
        "libdevice.brev(libdevice.brev(x))": x,
        "libdevice.byte_perm(x, x, x * 0 + 0x0123)": x.byteswap(),
        "libdevice.mulhi(x, x)": (x.astype("i8") ** 2 >> 32).astype("i4"),
    }
    check(expected, {"x": x})


def assembly(text, constraints, arguments, dtype, pack=1):
    strings = f"{text!r}, {constraints!r}"
    return f"tl.inline_asm_elementwise({strings}, [{arguments}], {dtype}, True, {pack})"


@each(size=[4, 128, 1024])
def test_inline_assembly(size):
    x, h, b = random("uint32", size), random("float16", size), random("uint8", size)
    widen = "{ .reg .b8 t<4>; mov.b32 {t0, t1, t2, t3}, $4; // Four bytes.\n"
    widen += "".join(f"cvt.rn.f32.u8 ${i}, t{i};\n" for i in range(4)) + "}"
    both = assembly(
        "not.b32 $0, $2; shr.u32 $1, $2, 3;", "=r, =r, r", "x", "(tl.uint32, tl.uint32)"
    )
    expected = {
        assembly("shf.r.wrap.b32 $0, $1, $1, $2;", "=r,r,r", "x, 8", "tl.uint32"): x >> 8 | x << 24,
        assembly("neg.f16x2 $0, $1;", "=r,r", "h", "tl.float16", 2): -h,
        assembly("cvt.f32.f16 $0, $1;", "=r,h", "h", "tl.float32"): h.astype("f4"),
        assembly(widen, "=r,=r,=r,=r,r", "b", "tl.float32", 4): b.astype("f4"),
        assembly("xor.b32 $0, $1, 0x0F0F0F0F;", "=r,r", "b", "tl.uint8", 4): b ^ 15,
        f"{both}[0] + {both}[1]": ~x + (x >> 3),
    }
    check(expected, {"x": x, "h": h, "b": b})


def test_inline_assembly_on_pointers():
    @triton.jit
    def kernel(x, y):
        i = tl.arange(0, 256)
        text: tl.constexpr = "ld.global.b8 $0, [$1]; add.s32 $0, $0, 1; st.global.b8 [$2], $0;"
        tl.inline_asm_elementwise(text, "=r,l,l", [x + i, y + i], tl.int8, False, 1)

    x, y = random("uint8", 256), np.zeros(256, "u1")
    run(kernel, x, y)
    np.testing.assert_array_equal(y, x + 1)


@triton.jit
def steps_to_one(n):
    steps = 0
    if n % 7 == 0:
        return steps - 1
    while n > 1:
        n, steps = n // 2, steps + 1
    return steps


@triton.jit
def divide_pairs(x0, x1, y0, y1):
    return x0 // y0, x1 // y1, x0 % y0, x1 % y1


@since(3, 5)
def test_map_elementwise():
    x = rng.integers(1, 999, 512).astype("i4")
    expected = {
        "tl.map_elementwise(steps_to_one, x)": np.where(x % 7, np.frexp(x)[1] - 1, -1),
        "tl.map_elementwise(divide_pairs, x * x, x + 9, pack=2)[1]": x * x % (x + 9),
    }
    check(expected, {"x": x}, helpers=[steps_to_one, divide_pairs])


def philox(seed, counter):
    """Philox 4x32-10 of Salmon et al. (2011), with only the first counter in use."""
    low = 0xFFFFFFFF
    words, key = (
        [counter.astype("u8"), *np.zeros((3, len(counter)), "u8")],
        [seed & low, seed >> 32],
    )
    for _ in range(10):
        a, b = words[0] * 0xD2511F53, words[2] * 0xCD9E8D57
        words = [b >> 32 ^ words[1] ^ key[0], b & low, a >> 32 ^ words[3] ^ key[1], a & low]
        key = [key[0] + 0x9E3779B9 & low, key[1] + 0xBB67AE85 & low]
    return words[0].astype("u4")


@each(seed=[0, 42, 0xDEADBEEFCAFEB0BA])
def test_random_numbers(seed):
    x = np.arange(4096, dtype="i4")
    check({f"tl.randint({seed}, x)": philox(seed, x)}, {"x": x})
    moments = {
        f"tl.sum(tl.rand({seed}, x)) / 4096": 0.5,
        f"tl.sum(tl.randn({seed}, x)) / 4096": 0.0,
    }
    check(moments, {"x": x}, 0.05)


def test_random_numbers_are_made_once_for_two_layouts():
    @triton.jit
    def dropout(x, kept, seed):
        i = tl.arange(0, 1024)
        keep = tl.rand(seed, i) > 0.5
        tl.store(kept + i, keep.to(tl.int8))
        tl.store(x + i, tl.where(keep, tl.load(x + i), 0))

    x, kept = np.ones(1024, "f4"), np.zeros(1024, "i1")
    kernel = run(dropout, x, kept, 42, num_warps=1)
    assert_same(x, kept.astype("f4"))
    assert 400 < kept.sum() < 600
    assert kernel.asm["ttgir"].count("tt.mulhiui") <= kernel.asm["ttir"].count("tt.mulhiui")


def test_assembly_takes_a_wide_immediate():
    x, wide = random("int64", 32), 2**40 + 5
    given = f"'add.s64 $0, $1, $2;', '=l,l,n', [x, tl.full([32], {wide}, tl.int64)]"
    check({f"tl.inline_asm_elementwise({given}, tl.int64, True, 1)": x + wide}, {"x": x})


@each(dtype=["float16", "float32"], size=[64, 2048, 8192])
def test_mask_of_any_bytes(dtype, size):
    x, mask = random(dtype, size), random("int8", size) & 0x41
    check({"tl.where(mask != 0, x, 0)": np.where(mask != 0, x, 0)}, {"x": x, "mask": mask})


@each(dtype=["int8", "uint8", "int16", "uint16"])
def test_fields_of_packed_integers(dtype):
    x, y = random(dtype, 2048), random(dtype, 2048)
    counts = (0, 1, 4, 8 * x.itemsize - 1)
    shifts = [f"(x {shift} {count}) ^ y" for shift in ("<<", ">>") for count in counts]
    check(by_numpy([*shifts, "(x & 15) - 8", "(x | y) + y"], x=x, y=y), {"x": x, "y": y})
