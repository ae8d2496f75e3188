"""Random shape ops, reductions, scans and dots. `pool` holds the values that may be used."""

import math

from accesses import Accesses
from emitter import FP8, is_int, names, type_text, types
from launch import REGION

# Operand type, accumulator type, and the attribute that goes with them.
DOTS = [
    *[("f16", "f32", "")] * 3,
    *[("i8", "i32", "")] * 2,
    ("f16", "f16", ""),
    ("bf16", "f32", ""),
    ("f64", "f64", ""),
    *((element, "f32", "") for element in FP8),
    *(("f32", "f32", f", inputPrecision = {name}") for name in ("ieee", "tf32", "tf32", "tf32x3")),
]

SCALED_FORMATS = {"e2m1": "i8", "e4m3": "f8E4M3FN", "e5m2": "f8E5M2", "bf16": "bf16", "fp16": "f16"}


class Tensors(Accesses):
    def __init__(self, seed):
        super().__init__(seed)
        self.num_warps = self.pick([1, 2, 4, 4, 4, 8, 16])
        # Large tiles are slow to check, but only they run short of shared memory.
        self.is_large = self.num_warps >= 4 and self.chance(0.05)
        self.max_count = 8192 if self.is_large else min(2048, 256 * self.num_warps)

    def any_shape(self, count=None):
        limit = self.max_count
        count = count or self.pick(
            [1, 2, 8, 32, 64, 128, limit // 4, limit // 2, limit // 2, limit]
        )
        shape = [1] * self.pick([1, 1, 2, 2, 2, 2, 3, 4])
        while math.prod(shape) < count:
            shape[self.random.randrange(len(shape))] *= 2
        return tuple(shape)

    def source(self, shape, element, small):
        if self.chance(0.8):
            return self.load(shape, element, small)
        if len(shape) == 1 and self.chance(0.3):
            numbers = [self.random.randint(-9, 9) for _ in range(shape[0])]
            text = f"arith.constant dense<{numbers}> : {type_text(shape, 'i32')}"
            return self.cast(self.value(text, shape, bound=9), element)
        if self.chance(0.3):
            return self.constant(self.pick([0, 1, -2]), shape, element)
        return self.cast(self.odd_index(shape), element)

    def shaped(self, shape, pool, element, small=False):
        """A value of this shape, from the pool if one fits; else a new one of that element."""
        same = [x for x in pool if x.shape == shape]
        if same and self.chance(0.6):
            return self.pick(same[-3:])
        if not pool:
            return self.source(shape, element, small)
        x = self.pick(pool)
        if shape and not x.shape:
            return self.splat(x, shape)
        if shape and x.count == math.prod(shape):
            return self.move("reshape", x, shape)
        if len(shape) > 1 and len(x.shape) == 1 and x.count in shape:
            return self.spread(x, shape, shape.index(x.count))
        if shape and self.chance(0.2):
            dim = self.random.randrange(len(shape))
            return self.spread(self.source((shape[dim],), element, small), shape, dim)
        return self.source(shape, element, small)

    def like(self, x, pool):
        return self.cast(self.shaped(x.shape, pool, x.element, x.bound is not None), x.element)

    def any_axis(self, x):
        return self.random.randrange(len(x.shape))

    def combine(self, op, operands, axis, body, bound=None):
        shape = operands[0].shape
        attributes = f"axis = {axis} : i32"
        if op == "scan":
            attributes += f", reverse = {self.pick(['true', 'false'])}"
        else:
            shape = shape[:axis] + shape[axis + 1 :]
        results = [self.fresh(shape, x.element, bound) for x in operands]
        scalars = [self.fresh((), x.element) for x in operands * 2]
        return self.with_region(f"tt.{op}", operands, attributes, results, scalars, body)

    def fold(self, op, x, axis):
        """A reduction or a scan whose result does not depend on the order."""
        x = self.cast(x, "f32") if x.element in FP8 else x
        bound = None
        if is_int(x.element):
            name = self.pick(["addi", "addi", "xori", "muli", "maxsi", "minui", "ori"])
        elif self.chance(0.5):
            name, bound = self.pick(["maxnumf", "minimumf"]), x.bound
        else:
            x = self.small(x, x.element if x.shape[axis] <= 64 else "f32")
            name, bound = "addf", x.bound * x.shape[axis]
        return self.combine(op, [x], axis, lambda a, b: [self.apply(name, a, b)], bound)[0]

    def arg_max(self, x, axis):
        def body(a, i, b, j):
            tie = self.apply("andi", self.compare("eq", a, b), self.compare("slt", i, j))
            first = self.apply("ori", self.compare("sgt", a, b), tie)
            return [self.select(first, a, b), self.select(first, i, j)]

        places = self.spread(self.range(x.shape[axis]), x.shape, axis)
        values = self.cast(x, self.pick(["i8", "i32", "i64"]))
        return self.pick(self.combine("reduce", [values, places], axis, body))

    def reduce(self, x, pool):
        axis = self.any_axis(x)
        y = self.arg_max(x, axis) if self.chance(0.2) else self.fold("reduce", x, axis)
        if self.chance(0.5):
            return y
        y = (
            self.move("broadcast", self.expand(y, axis), x.shape)
            if y.shape
            else self.splat(y, x.shape)
        )
        return self.elementwise(y, self.cast(x, y.element))

    def scan(self, x, pool):
        def compose(a, b, c, d):  # Of affine maps, which do not commute.
            return [self.apply("muli", a, c), self.apply("addi", self.apply("muli", b, c), d)]

        if self.chance(0.7):
            return self.fold("scan", x, self.any_axis(x))
        x = self.cast(x, "i32")
        factors = self.apply("ori", self.like(x, pool), 1)
        return self.combine("scan", [factors, x], self.any_axis(x), compose)[1]

    def reshape(self, x, pool):
        if x.count == 1 and self.chance(0.5):
            return self.value(f"tt.unsplat {x} : {x.type}", (), x.element, x.bound)
        return self.move("reshape", x, self.any_shape(x.count))

    def permute(self, x, pool):
        return self.transpose(x, self.random.sample(range(len(x.shape)), len(x.shape)))

    def broadcast(self, x, pool):
        axis = self.random.randint(0, len(x.shape))
        size = min(self.pick([2, 8, 32]), max(1, self.max_count // x.count))
        return self.move(
            "broadcast", self.expand(x, axis), (*x.shape[:axis], size, *x.shape[axis:])
        )

    def join_or_split(self, x, pool):
        if x.count < self.max_count and (x.count == 1 or self.chance(0.5)):
            shape, y = (*x.shape, 2), self.like(x, pool)
            text = f"tt.join {x}, {y} : {x.type} -> {type_text(shape, x.element)}"
            bound = None if None in (x.bound, y.bound) else max(x.bound, y.bound)
            return self.value(text, shape, x.element, bound)
        pairs = self.move("reshape", x, (*self.any_shape(x.count // 2), 2))
        halves = [self.fresh(pairs.shape[:-1], x.element, x.bound) for _ in range(2)]
        self.line(f"{names(halves)} = tt.split {pairs} : {pairs.type} -> {halves[0].type}")
        return self.elementwise(*halves)

    def unordered(self, x, pool):
        """Sums what tt.cat and a reordering reshape give."""
        x = self.move("reshape", self.cast(x, "i32"), [x.count], "allow_reorder")
        y = self.source(x.shape, "i32", False)
        text = f"tt.cat {x}, {y} : {x.type} -> tensor<{2 * x.count}xi32>"
        return self.fold("reduce", self.value(text, [2 * x.count]), 0)

    def gather(self, x, pool):
        axis = self.any_axis(x)
        size = self.pick([x.shape[axis], 1, max(1, x.shape[axis] // 4), 2 * x.shape[axis]])
        shape = (*x.shape[:axis], size, *x.shape[axis + 1 :])
        shape = shape if math.prod(shape) <= self.max_count else x.shape
        places = self.apply(
            "andi", self.cast(self.shaped(shape, pool, "i32"), "i32"), x.shape[axis] - 1
        )
        text = f"tt.gather {x}[{places}] {{axis = {axis} : i32}} : ({types([x, places])})"
        return self.value(f"{text} -> {type_text(shape, x.element)}", shape, x.element, x.bound)

    def histogram(self, x, pool):
        bins = self.pick([2, 16, 64, 256])
        x = self.move(
            "reshape", self.cast(x, self.pick(["i8", "i16", "i32", "i32", "i64"])), [x.count]
        )
        if self.chance(0.2):
            x = self.truth(x)
        elif x.element != "i8" and self.chance(0.7):
            x = self.apply("andi", x, self.pick([bins - 1, 2 * bins - 1]))
        operands = [x] + ([self.mask(x.shape)] if self.chance(0.4) else [])
        text = f"tt.histogram {names(operands)} : {x.type} -> tensor<{bins}xi32>"
        return self.value(text, [bins], bound=x.count)

    def dot_sizes(self, like=()):
        """Batch dimensions, M, N and K. A matrix in `like` becomes the left operand."""
        sizes = [8, 16, 16, 16, 32, 32, 64] + [1, 2, 4] * self.chance(0.15)
        batch = self.pick([()] * 8 + [(2,), (4,)])
        m, n, k = (self.pick(sizes) for _ in range(3))
        if self.is_large:
            batch, (m, n, k) = (), self.random.sample([128, 64, self.pick([32, 64])], 3)
        elif len(like) == 2 and max(like) <= 64:
            batch, (m, k) = (), like
        while math.prod(batch) * m * n * k > 32 * self.max_count and n > 1 and not self.is_large:
            n //= 2
        if math.prod(batch) * max(m, n) * k > REGION // 2:  # It would reach past the small numbers.
            batch = (2,)
        return batch, m, n, k

    def dot_operand(self, shape, element, pool):
        if self.chance(0.25):
            order = (*range(len(shape) - 2), len(shape) - 1, len(shape) - 2)
            return self.transpose(
                self.dot_operand(tuple(shape[i] for i in order), element, pool), order
            )
        stored = self.pick([element, element, element, "i8", self.any_element()])
        if any(x.shape == shape for x in pool) or self.chance(0.15):
            return self.small(self.shaped(shape, pool, stored, True), element, 2)
        return self.cast(self.load(shape, stored, True), element)

    def multiply(self, a, b, c, attribute):
        text = f"tt.dot {a}, {b}, {c}{attribute} : {a.type} * {b.type} -> {c.type}"
        return self.value(text, c.shape, c.element, c.bound + a.bound * b.bound * a.shape[-1])

    def dot(self, x, pool):
        (batch, m, n, k), (element, total, attribute) = self.dot_sizes(x.shape), self.pick(DOTS)
        a, b = (self.dot_operand((*batch, *s), element, pool) for s in [(m, k), (k, n)])
        shape = (*batch, m, n)
        c = self.small(self.shaped(shape, pool, total, True), total, 100)
        if self.chance(0.5):
            return self.multiply(a, b, c, attribute)
        product = self.multiply(a, b, self.constant(0, shape, total), attribute)
        if self.chance(0.6):
            return product
        return self.apply(
            "addi" if is_int(total) else "addf", product, c, bound=product.bound + c.bound
        )

    def scaled_dot(self, x, pool):
        m, n, k = self.pick([8, 16, 32, 128]), self.pick([8, 16, 32]), self.pick([32, 64, 128])
        names = [self.pick(["e2m1", "e2m1", "e4m3", "e5m2"]), self.pick(list(SCALED_FORMATS))]
        if self.pick([False, True]):
            names.reverse()
        if names[0] != "e2m1" and m == 128:  # A larger tile would run past the small numbers.
            k = min(k, 64)
        runs = self.pick([k // 32, k // 32, k // 16, 1])
        in_floats = runs == k // 16 and self.pick([False, True])
        # Scales far from one, which f16 does not hold. The result is scaled back.
        shift = 0 if in_floats else self.pick([0, 0, -50, -26, -23, -12, 11, 40])
        a, b = (
            self.scaled_operand(name, side, outer, k, runs, in_floats, shift)
            for side, (name, outer) in enumerate(zip(names, (m, n), strict=True))
        )
        shift *= len(a) + len(b) - 2
        c = self.power_of_two(shift, (m, n))
        operands = ", ".join(" scale ".join(map(str, values)) for values in (a, b, [c]))
        formats = f"lhs = {names[0]} rhs = {names[1]} {{fastMath = false}}"
        text = f"tt.dot_scaled {operands} {formats} : {types(a)} * {types(b)} -> {c.type}"
        product = self.value(text, c.shape, "f32")
        return self.apply(
            "mulf", product, self.power_of_two(-shift, c.shape), bound=24 * 24 * k + 1
        )

    def power_of_two(self, exponent, shape):
        text = f"arith.constant dense<{127 + exponent << 23:#010x}> : {type_text(shape, 'f32')}"
        return self.value(text, shape, "f32")

    def scaled_operand(self, name, side, outer, k, runs, in_floats, shift):
        """Its elements and any scales, which but for the shift make e2m1 numbers integers."""
        shape = (outer, k // 2 if name == "e2m1" else k)
        stored = self.load(shape[::-1] if side else shape, SCALED_FORMATS[name], name != "e2m1")
        if name != "e2m1" and self.pick([False, True]):
            return [stored]
        bit = self.apply("andi", self.load((outer, runs), "i8", False), 8 if in_floats else 1)
        scales = self.apply("addi", bit, 0x40 if in_floats else shift % 256 - 128)
        if in_floats:
            floats = scales.type.replace("xi8", "xf8E4M3FN")
            text = f"tt.bitcast {scales} : {scales.type} -> {floats}"
            scales = self.value(text, scales.shape, "f8E4M3FN", 4)
        return [stored, scales]
