"""Random elementwise ops and casts whose results the IR defines exactly.

Sums of floats are exact only for small integers, so each value carries a bound. Floats without one
go only through ops that round once.
"""

import random

from emitter import BITS, FLOATS, FP8, INTS, Emitter, exact_limit, is_int, types

INT_PREDICATES = ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"]
FLOAT_PREDICATES = [
    "oeq",
    "ogt",
    "oge",
    "olt",
    "ole",
    "one",
    "ord",
    "ueq",
    "ult",
    "uge",
    "une",
    "uno",
]
DIVISIONS = ["divsi", "divui", "remsi", "remui", "ceildivsi", "floordivsi"]
EXTREMES = ["maxnumf", "minnumf", "maximumf", "minimumf"]


class Arithmetic(Emitter):
    def __init__(self, seed):
        super().__init__()
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.fuses = self.chance(0.7)  # Whether the compiler may fuse a product and a sum.

    def chance(self, probability):
        return self.random.random() < probability

    def any_element(self):
        return self.pick(INTS + FLOATS + FP8 + ["i32", "i32", "f32", "f32", "f16"])

    def truth(self, x, y=0):
        if x.element in FP8:
            return self.truth(self.cast(x, "f32"))
        return self.compare(
            self.pick(INT_PREDICATES if is_int(x.element) else FLOAT_PREDICATES), x, y
        )

    def cast_float(self, x, element, bound):
        if x.element in FP8 and element in [*FP8, "f64"]:
            return self.cast(self.cast(x, "f16"), element)
        if x.element in FP8:
            return self.convert("tt.fp_to_fp", x, element, bound)
        if element in FP8:
            x = self.cast(x, "f32") if x.element == "f64" else x
            return self.convert("tt.fp_to_fp", x, element, bound, ", rounding = rtne")
        if BITS[element] == BITS[x.element]:
            return self.cast(self.cast(x, "f32"), element)
        if x.element == "f32" and BITS[element] == 16 and self.chance(0.1):
            return self.convert("tt.fp_to_fp", x, element, bound, ", rounding = rtz")
        widens = BITS[element] > BITS[x.element]
        return self.convert("arith.extf" if widens else "arith.truncf", x, element, bound)

    def cast(self, x, element):
        """Keeps the value if it has a bound and fits."""
        if x.element == element:
            return x
        if x.element == "i1":
            first = "f16" if element in FP8 else element
            op = self.pick(["extui", "extsi"] if is_int(first) else ["uitofp", "sitofp"])
            return self.cast(self.convert(f"arith.{op}", x, first, 1), element)
        bound = x.bound if x.bound is not None and x.bound <= exact_limit(element) else None
        unsigned = x.bound is None and self.chance(0.3)
        if not is_int(x.element) and not is_int(element):
            return self.cast_float(x, element, bound)
        if x.element in FP8 or element in FP8:
            return self.cast(self.cast(x, "f16"), element)
        if not is_int(element):
            return self.convert("arith.uitofp" if unsigned else "arith.sitofp", x, element, bound)
        if is_int(x.element):
            op = "trunci" if BITS[element] < BITS[x.element] else "extui" if unsigned else "extsi"
            return self.convert(f"arith.{op}", x, element, bound)
        if bound is not None:
            return self.convert("arith.fptosi", x, element, bound)
        low = self.pick([0, -100])
        inside = self.apply("minnumf", self.apply("maxnumf", x, low), 100)
        return self.convert("arith.fptosi" if low else "arith.fptoui", inside, element, 100)

    def small(self, x, element, limit=3):
        """Integers within the limit that depend on x."""
        if x.bound is None or x.bound > limit:
            x = x if is_int(x.element) else self.cast(x, "i32")
            x = self.apply("remsi", x, min(limit, 100) + 1, bound=min(limit, 100))
        return self.cast(x, element)

    def int_op(self, x, y):
        bits = BITS[x.element]
        kind = self.pick(["plain", "plain", "plain", "divide", "shift", "other"])
        if kind == "divide":
            divisor = self.apply("addi", self.apply("andi", y, 31), self.pick([1, -34]))
            divisor = self.pick([divisor, 1, 3, 8, -4])
            return self.apply(self.pick(DIVISIONS), x, divisor)
        if kind == "shift":
            amount = self.pick([self.apply("andi", y, bits - 1), self.random.randrange(bits)])
            return self.apply(self.pick(["shli", "shrsi", "shrui"]), x, amount)
        if kind == "other":
            return self.other_int_op(x, y)
        ops = ["addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxsi", "minui", "maxui"]
        return self.apply(self.pick(ops), x, self.pick([y, y, y, 0, 1, -1, 5]))

    def other_int_op(self, x, y):
        if BITS[x.element] < 32 or self.chance(0.3):
            return self.apply("math.absi", x)
        if x.element == "i64" or not x.shape or self.chance(0.3):
            return self.apply("tt.mulhiui", x, y)
        if self.chance(0.5):
            fields = '{constraints = "=r,r,r", packed_element = 1 : i32, pure = true}'
            text = f'tt.elementwise_inline_asm "sub.s32 $0, $1, $2;" {fields} {x}, {y}'
            return self.value(f"{text} : {types([x, y])} -> {x.type}", x.shape)
        results, scalars = [self.fresh(x.shape)], [self.fresh(), self.fresh()]
        return self.with_region(
            "tt.map_elementwise", [x, y], "pack = 1 : i32", results, scalars,
            lambda a, b: [self.int_op(a, b)],
        )[0]  # fmt: skip

    def exact_float_op(self, x, y):
        x, y = self.small(x, x.element, 100), self.small(y, x.element, self.pick([1, 100]))
        if (product := x.bound * y.bound + x.bound) > exact_limit(x.element) or self.chance(0.5):
            return self.apply(self.pick(["addf", "subf"]), x, y, bound=x.bound + y.bound)
        if self.chance(0.3):
            return self.apply("math.fma", x, y, x, bound=product)
        return self.apply("mulf", x, y, bound=product)

    def float_op(self, x, y):
        bounded = None not in (x.bound, y.bound)
        kind = self.pick(["sum", "sum", "sum", "extreme", "unary", "precise"])
        if kind == "extreme":
            return self.apply(
                self.pick(EXTREMES), x, y, bound=max(x.bound, y.bound) if bounded else None
            )
        if kind == "unary" and self.chance(0.3):
            suffix = f", propagateNan = {self.pick(['none', 'all'])}"
            numbers = self.select(self.compare("ord", x, x), x, 1)
            return self.apply("tt.clampf", numbers, -3, 5, bound=x.bound and 5, suffix=suffix)
        if kind == "unary":
            op = self.pick(["negf", "math.absf", "math.floor", "math.ceil"])
            return self.apply(op, x, bound=x.bound)
        if kind == "precise" and x.element == "f32":
            return self.apply(
                "tt.precise_divf", x, self.apply("tt.precise_sqrt", self.apply("math.absf", y))
            )
        # A sum with a dot's result may be moved into the dot, where it would round differently.
        if (x.bound, y.bound) != (None, None):
            return self.exact_float_op(x, y)
        if self.chance(0.2):
            return self.apply("math.fma", x, y, x)
        return self.apply(self.pick(["addf", "subf"] + ["mulf"] * (not self.fuses)), x, y)

    def elementwise(self, x, y):
        """y has x's type."""
        if x.element in FP8:
            element = self.pick(FLOATS)
            x, y = self.cast(x, element), self.cast(y, element)
        if self.chance(0.15):
            condition = self.truth(x, y)
            if self.chance(0.4):
                condition = self.apply(self.pick(["andi", "ori", "xori"]), condition, self.truth(y))
            return self.pick([self.select(condition, x, y), self.cast(condition, x.element)])
        return self.int_op(x, y) if is_int(x.element) else self.float_op(x, y)

    def inexact(self, x):
        """A function that may be approximated, on numbers from 1 to 4."""
        x = self.apply("addf", self.apply("math.absf", self.small(x, "f32")), 1)
        name = self.pick(
            ["exp", "exp2", "log", "log2", "sqrt", "rsqrt", "sin", "cos", "erf", "", "div"]
        )
        if name == "div":
            return self.apply("divf", x, 3)
        if name:
            return self.apply(f"math.{name}", x)
        fields = '{libname = "", libpath = "", pure = true, symbol = "__nv_tanhf"}'
        text = f"tt.extern_elementwise {x} {fields} : ({x.type}) -> {x.type}"
        return self.value(text, x.shape, "f32")
