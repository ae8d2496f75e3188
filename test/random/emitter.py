"""Writes Triton IR as text, one op at a time."""

import math
from typing import NamedTuple

INTS = ["i8", "i16", "i32", "i64"]
FP8 = ["f8E4M3FN", "f8E5M2"]
FLOATS = ["f16", "bf16", "f32", "f64"]
BITS = dict(
    zip(["i1", *INTS, *FP8, *FLOATS], [1, 8, 16, 32, 64, 8, 8, 16, 16, 32, 64], strict=True)
)


def type_text(shape, element):
    return f"tensor<{'x'.join(map(str, shape))}x{element}>" if shape else element


def is_int(element):
    return element.startswith("i")


def exact_limit(element):
    """The type holds every integer up to this size."""
    floats = dict(zip(FP8 + FLOATS, [16, 8, 2048, 256, 1 << 24, 1 << 30], strict=True))
    return floats.get(element) or (1 << BITS[element] - 1) - 1


class Value(NamedTuple):
    name: str
    shape: tuple  # Empty for a scalar.
    element: str
    bound: int | None = None  # If known, every element is an integer of at most this size.

    def __str__(self):
        return self.name

    @property
    def type(self):
        return type_text(self.shape, self.element)

    @property
    def count(self):
        return math.prod(self.shape)


def names(values):
    return ", ".join(map(str, values))


def types(values):
    return ", ".join(x.type for x in values)


def typed(values):
    return ", ".join(f"{x}: {x.type}" for x in values)


class Emitter:
    def __init__(self):
        self.lines = []
        self.names = 0

    def fresh(self, shape=(), element="i32", bound=None):
        self.names += 1
        return Value(f"%v{self.names}", tuple(shape), element, bound)

    def fresh_like(self, x):
        return self.fresh(*x[1:])

    def line(self, text):
        self.lines.append(text)

    def value(self, text, shape=(), element="i32", bound=None):
        result = self.fresh(shape, element, bound)
        self.line(f"{result} = {text}")
        return result

    def constant(self, number, shape=(), element="i32"):
        text = str(number) if is_int(element) else f"{number:.1f}"
        text = f"dense<{text}>" if shape else text
        return self.value(
            f"arith.constant {text} : {type_text(shape, element)}", shape, element, abs(number)
        )

    def operand(self, y, like):
        return self.constant(y, like.shape, like.element) if isinstance(y, int) else y

    def apply(self, op, x, *others, bound=None, suffix=""):
        """An op whose operands and result have one type. Numbers become constants."""
        operands = [x, *(self.operand(y, x) for y in others)]
        op = op if "." in op else f"arith.{op}"
        return self.value(f"{op} {names(operands)}{suffix} : {x.type}", x.shape, x.element, bound)

    def compare(self, predicate, x, y):
        op = "cmpi" if is_int(x.element) else "cmpf"
        text = f"arith.{op} {predicate}, {x}, {self.operand(y, x)} : {x.type}"
        return self.value(text, x.shape, "i1")

    def select(self, condition, x, y):
        y = self.operand(y, x)
        kinds = types([condition, x] if condition.shape else [x])
        bound = None if None in (x.bound, y.bound) else max(x.bound, y.bound)
        return self.value(
            f"arith.select {condition}, {x}, {y} : {kinds}", x.shape, x.element, bound
        )

    def convert(self, op, x, element, bound=None, suffix=""):
        arrow = "->" if op.startswith("tt.") else "to"
        text = f"{op} {x}{suffix} : {x.type} {arrow} {type_text(x.shape, element)}"
        return self.value(text, x.shape, element, bound)

    def move(self, op, x, shape, attribute=""):
        text = f"tt.{op} {x} {attribute} : {x.type} -> {type_text(shape, x.element)}"
        return self.value(text, shape, x.element, x.bound)

    def splat(self, x, shape):
        return self.move("splat", x, shape) if shape else x

    def expand(self, x, axis):
        shape = (*x.shape[:axis], 1, *x.shape[axis:])
        return self.move("expand_dims", x, shape, f"{{axis = {axis} : i32}}")

    def transpose(self, x, order):
        shape = [x.shape[dim] for dim in order]
        return self.move("trans", x, shape, f"{{order = array<i32: {names(order)}>}}")

    def range(self, size):
        text = f"tt.make_range {{start = 0 : i32, end = {size} : i32}} : tensor<{size}xi32>"
        return self.value(text, [size], bound=size)

    def spread(self, line, shape, dim):
        """Repeats a vector along every other dimension."""
        for axis in range(len(shape)):
            line = line if axis == dim else self.expand(line, axis)
        return self.move("broadcast", line, shape)

    def add_pointer(self, pointers, offsets):
        offsets = self.constant(offsets, pointers.shape) if isinstance(offsets, int) else offsets
        if offsets.shape != pointers.shape:
            pointers = self.splat(pointers, offsets.shape)
        text = f"tt.addptr {pointers}, {offsets} : {types([pointers, offsets])}"
        return self.value(text, pointers.shape, pointers.element)

    def with_region(self, op, operands, attributes, results, arguments, body):
        """`body` takes the block's arguments and returns what it yields."""
        self.line(f'{names(results)} = "{op}"({names(operands)}) <{{{attributes}}}> ({{')
        self.line(f"^bb0({typed(arguments)}):")
        yielded = body(*arguments)
        self.line(f"{op}.return {names(yielded)} : {types(yielded)}")
        self.line(f"}}) : ({types(operands)}) -> ({types(results)})")
        return results

    def close(self, yielded, after=""):
        self.line(f"scf.yield {names(yielded)} : {types(yielded)}")
        self.line("}" + after)
