"""Checks the layout passes' answers on random integer kernels: random_layouts.py FOLDER COUNT.

A kernel mixes loads through odd index arithmetic with shape ops, reductions, dots and control flow.
Its compiled form must store what the interpreter stores for the plain IR.
"""

import math
import random
import subprocess
import sys
from pathlib import Path

ALIGNED = "{tt.divisibility = 16 : i32}"
MAX_ELEMENTS = 2048
MIDDLE = 1 << 14  # Indices may be negative, but not below this.
HEADER = f"""tt.func @kernel(%i8: !tt.ptr<i8> {ALIGNED}, %i32: !tt.ptr<i32> {ALIGNED},
                %out: !tt.ptr<i32> {ALIGNED}) {{
%id = tt.get_program_id x : i32
"""


def tensor(shape, element="i32"):
    return f"tensor<{'x'.join(map(str, shape))}x{element}>"


class Program:
    """Tensors are (name, shape) pairs."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines = []
        self.names = self.stores = 0

    def name(self):
        self.names += 1
        return f"%v{self.names}"

    def value(self, text):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def number(self, n):
        return self.value(f"arith.constant {n} : i32")

    def splat(self, scalar, shape, element="i32"):
        return self.value(f"tt.splat {scalar} : {element} -> {tensor(shape, element)}"), shape

    def full(self, n, shape):
        return self.value(f"arith.constant dense<{n}> : {tensor(shape)}"), shape

    def binary(self, op, x, y):
        y = self.full(y, x[1]) if isinstance(y, int) else y
        return self.value(f"arith.{op} {x[0]}, {y[0]} : {tensor(x[1])}"), x[1]

    def move(self, op, x, shape, attribute=""):
        return self.value(f"tt.{op} {x[0]} {attribute} : {tensor(x[1])} -> {tensor(shape)}"), shape

    def expand(self, x, axis):
        shape = (*x[1][:axis], 1, *x[1][axis:])
        return self.move("expand_dims", x, shape, f"{{axis = {axis} : i32}}")

    def coordinate(self, shape, dim):
        bounds = f"{{start = 0 : i32, end = {shape[dim]} : i32}}"
        x = self.value(f"tt.make_range {bounds} : {tensor([shape[dim]])}"), (shape[dim],)
        for axis in range(len(shape)):
            x = x if axis == dim else self.expand(x, axis)
        return self.move("broadcast", x, shape)

    def dense_index(self, shape):
        """Numbers the elements from a multiple of the program id, in a random dimension order."""
        start = self.value(f"arith.muli %id, {self.number(MAX_ELEMENTS)} : i32")
        index, stride = self.splat(start, shape), 1
        for dim in self.random.sample(range(len(shape)), len(shape)):
            step = self.binary("muli", self.coordinate(shape, dim), stride)
            index, stride = self.binary("addi", index, step), stride * shape[dim]
        return index

    def odd_index(self, shape):
        index = self.dense_index(shape)
        for _ in range(self.random.choice([0, 0, 1, 2, 3])):
            op = self.random.choice(["addi", "subi", "subi", "divsi", "remsi", "andi", "minsi"])
            index = self.binary(op, index, self.random.choice([1, 4, 6, 16, 48, 63, 64, 1024]))
        return index

    def pointers(self, base, element, index, skip):
        pointer = f"!tt.ptr<{element}>"
        base = self.value(f"tt.addptr {base}, {self.number(skip)} : {pointer}, i32")
        bases, kind = self.splat(base, index[1], pointer)[0], tensor(index[1], pointer)
        return self.value(f"tt.addptr {bases}, {index[0]} : {kind}, {tensor(index[1])}"), kind

    def mask(self, shape):
        test = self.random.choice(["slt", "sle", "sge", "sgt", "ult"])
        index, bound = self.odd_index(shape), self.full(self.random.choice([0, 31, 40, 64]), shape)
        return self.value(f"arith.cmpi {test}, {index[0]}, {bound[0]} : {tensor(shape)}")

    def cast(self, op, x, source, result):
        types = f"{tensor(x[1], source)} to {tensor(x[1], result)}"
        return self.value(f"arith.{op} {x[0]} : {types}"), x[1]

    def load(self, index):
        element = self.random.choice(["i8", "i32"])
        pointers, kind = self.pointers(f"%{element}", element, index, MIDDLE)
        if self.random.random() < 0.3:
            other = self.value(f"arith.constant dense<7> : {tensor(index[1], element)}")
            pointers += f", {self.mask(index[1])}, {other}"
        x = self.value(f"tt.load {pointers} : {kind}"), index[1]
        return x if element == "i32" else self.cast("extsi", x, "i8", "i32")

    def store(self, x):
        self.stores += 1
        skip = self.stores * 4 * MAX_ELEMENTS
        pointers, kind = self.pointers("%out", "i32", self.dense_index(x[1]), skip)
        mask = f", {self.mask(x[1])}" if self.random.random() < 0.2 else ""
        self.lines.append(f"tt.store {pointers}, {x[0]}{mask} : {kind}")

    def shape(self, count):
        shape = [1] * self.random.randint(1, 3)
        while math.prod(shape) < count:
            shape[self.random.randrange(len(shape))] *= 2
        return tuple(shape)

    def combine(self, op, x, attributes, shape):
        a, b, c = self.name(), self.name(), self.name()
        body = f"^bb0({a}: i32, {b}: i32): {c} = arith.addi {a}, {b} : i32 tt.{op}.return {c} : i32"
        types = f"({tensor(x[1])}) -> {tensor(shape)}"
        return self.value(f'"tt.{op}"({x[0]}) <{{{attributes}}}> ({{{body}}}) : {types}'), shape

    def like(self, shape, pool):
        """Some earlier tensor in this shape, or a new one."""
        fits = [x for x in pool if math.prod(x[1]) == math.prod(shape)]
        if not fits or self.random.random() < 0.3:
            return self.load(self.odd_index(shape))
        return self.move("reshape", self.random.choice(fits), shape)

    def dot(self, pool):
        a, b = (self.cast("trunci", self.like((32, 32), pool), "i32", "i8")[0] for _ in "ab")
        c, narrow = self.like((32, 32), pool), tensor((32, 32), "i8")
        return self.value(f"tt.dot {a}, {b}, {c[0]} : {narrow} * {narrow} -> {tensor(c[1])}"), c[1]

    def swap_pairs(self, x):
        pairs = self.move("reshape", x, (math.prod(x[1]) // 2, 2))
        halves, types = self.name(), (tensor(pairs[1]), tensor(pairs[1][:1]))
        self.lines.append(f"{halves}:2 = tt.split {pairs[0]} : {types[0]} -> {types[1]}")
        return self.value(f"tt.join {halves}#1, {halves}#0 : {types[1]} -> {types[0]}"), pairs[1]

    def nested(self, x, pool, depth):
        inner = self.block([*pool, x], depth + 1, 3)
        return self.binary("xori", self.like(x[1], inner[-2:]), x)[0]

    def loop(self, x, pool, depth):
        zero, one, kind = self.number(0), self.number(1), tensor(x[1])
        start, loop = self.odd_index(x[1]), self.name()
        self.lines.append(
            f"{loop}:2 = scf.for {loop}i = {zero} to %id step {one} "
            f"iter_args({loop}x = {x[0]}, {loop}at = {start[0]}) -> ({kind}, {kind}) : i32 {{"
        )
        at = f"{loop}at", x[1]
        total = self.binary("addi", (f"{loop}x", x[1]), self.load(self.binary("remsi", at, 64)))
        at = self.binary("addi", at, self.random.choice([-64, 2, 16]))
        self.lines.append(
            f"scf.yield {self.nested(total, pool, depth)}, {at[0]} : {kind}, {kind}}}"
        )
        return self.binary("addi", (f"{loop}#0", x[1]), (f"{loop}#1", x[1]))

    def branch(self, x, pool, depth):
        taken = self.value(f"arith.cmpi ne, %id, {self.number(1)} : i32")
        result = self.value(f"scf.if {taken} -> {tensor(x[1])} {{")
        self.lines.append(f"scf.yield {self.nested(x, pool, depth)} : {tensor(x[1])} }} else {{")
        self.lines.append(f"scf.yield {self.like(x[1], pool)[0]} : {tensor(x[1])} }}")
        return result, x[1]

    def step(self, pool, depth):
        x = self.random.choice(pool[-3:])
        shape, axis = x[1], self.random.randrange(len(x[1]))
        kinds = ["add", "add", "trans", "reshape", "reduce", "spread", "scan", "swap", "dot"]
        kind = self.random.choice(kinds + ["loop", "branch"] * (depth < 2))
        if kind == "trans":
            order = self.random.sample(range(len(shape)), len(shape))
            attribute = f"{{order = array<i32: {', '.join(map(str, order))}>}}"
            return self.move("trans", x, tuple(shape[dim] for dim in order), attribute)
        if kind == "reshape":
            return self.move("reshape", x, self.shape(math.prod(shape)))
        if kind in ("reduce", "spread") and len(shape) > 1:
            y = self.combine("reduce", x, f"axis = {axis} : i32", shape[:axis] + shape[axis + 1 :])
            if kind == "reduce":
                return y
            return self.binary("subi", x, self.move("broadcast", self.expand(y, axis), shape))
        if kind == "scan":
            return self.combine("scan", x, f"axis = {axis} : i32, reverse = false", shape)
        if kind == "swap" and math.prod(shape) > 1:
            return self.swap_pairs(x)
        if kind == "dot":
            return self.dot(pool)
        if kind in ("loop", "branch"):
            return getattr(self, kind)(x, pool, depth)
        return self.binary("addi", x, self.like(shape, pool))

    def block(self, pool, depth, steps):
        for _ in range(steps):
            pool = [*pool, self.step(pool, depth)]
        return pool

    def text(self):
        shape = self.shape(self.random.choice([64, 1024, 1024, MAX_ELEMENTS]))
        for x in self.block([self.load(self.odd_index(shape))], 0, 8)[-4:]:
            self.store(x)
        return HEADER + "\n".join(self.lines) + "\ntt.return\n}\n"


def stored(kernel, *flags):
    command = ["tt-run", kernel, "--grid=3", "--out", kernel.parent, *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, f"{kernel} {flags}: {done.stderr}"
    return kernel.with_name("arg2.npy").read_bytes()


for seed in range(int(sys.argv[2])):
    kernel = Path(sys.argv[1], str(seed), "kernel.ttir")
    kernel.parent.mkdir(parents=True, exist_ok=True)
    kernel.write_text(Program(seed).text())
    options = [f"--num-warps={1 << seed % 4}", f"--target=sm_{(80, 75, 61)[seed % 3]}"]
    expected = stored(kernel, "--device=ref")
    assert stored(kernel, "--device=sim", *options) == expected, f"{kernel} {options}: wrong answer"
