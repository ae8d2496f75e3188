"""Kernels shaped like real matmuls and attention: aligned tiles that stream through a loop of dots.

Such loops are what asynchronous copies, TMA and wgmma are for, and random steps seldom make one.
"""

from collections.abc import Callable
from typing import NamedTuple

from accesses import argument
from emitter import BITS, Value, is_int, names, type_text
from kernels import MAX_DOT_SUM, Kernel
from launch import SMALL
from tensors import DOTS

MAX_SPAN = 10_000  # Of a tile's indices, which leaves room to move inside an input's region.
MAX_PRODUCTS = 1 << 18


class Stream(NamedTuple):
    """A tile for each trip of a loop."""

    start: list[Value]  # What the loop carries for it.
    read: Callable  # From those values to the tile and their successors.


class TiledKernel(Kernel):
    specializes = 0.4

    def __init__(self, seed):
        super().__init__(seed)
        self.num_warps = self.pick([4, 4, 4, 4, 8, 8, 8, 8, 2, 16])
        self.is_plain = self.chance(
            0.4
        )  # One oddity is enough to keep a loop off the fastest path.
        self.likes_descriptors = self.chance(0.25)
        self.is_large, self.max_count = False, 2048
        self.element, self.total, self.precision = self.pick(
            DOTS + [("f16", "f32", ""), ("bf16", "f32", "")] * 3
        )

    def oddly(self, probability):
        return self.chance(probability / 6 if self.is_plain else probability)

    def tile_sizes(self):
        m, n = (
            self.pick([64, 64, 64, 64, 128, 128, 16, 32, 256]),
            self.pick([8, 16, 32, 32, 64, 64, 128]),
        )
        k = self.pick([16, 32, 32, 64, 64, 128 if self.total != "f16" else 16])
        most = MAX_PRODUCTS // (8 if "ieee" in self.precision or self.total == "f64" else 1)
        while m * n * k > most or m * n > 8192:
            n, k = (n // 2, k) if n > k or m * n > 8192 else (n, k // 2)
        return m, n, k

    # Streams

    def row_numbers(self, count):
        rows = self.range(count)
        if self.oddly(0.2):  # Neighbours share a word, as packed weights do.
            return self.apply("divsi", rows, self.pick([2, 4, 8, 64]))
        if self.chance(0.75):
            return rows
        # Past the matrix's edge, which some programs reach, kernels read some row that exists.
        edge = self.apply("addi", self.apply("muli", self.program_id(), 8), count - 9)
        edges = self.splat(self.apply("addi", edge, argument("one")), rows.shape)
        kind = self.pick(["remsi", "minsi", "select"])
        if kind == "select":
            return self.select(self.compare("slt", rows, edges), rows, 0)
        return self.apply(kind, rows, self.apply("maxsi", edges, 1) if count <= 8 else edges)

    def tile_pointers(self, shape, element):
        rows, columns = self.random.sample([0, 1], 2) if self.chance(0.5) else (0, 1)
        pitch = self.pick([p for p in (16, 32, 64, 80, 128) if p * shape[rows] < MAX_SPAN])
        starts = self.row_numbers(shape[rows])
        if self.chance(0.25) and shape[rows] <= 64:
            pitch = self.splat(
                argument(self.pick(["aligned"] * 4 + ["negative", "zero"])), starts.shape
            )
        starts = self.apply("muli", starts, pitch)
        if self.oddly(0.1):
            starts = self.apply("muli", self.load((shape[rows],), "i32", small=True), 16)
        line = self.range(shape[columns])
        if self.oddly(0.25):
            line = self.ring(self.apply("addi", self.splat(self.wild_start(), line.shape), line))
        index = self.apply(
            "addi", self.spread(starts, shape, rows), self.spread(line, shape, columns)
        )
        first = self.apply(
            "muli", self.program_id(), self.pick([1, 2] if self.oddly(0.3) else [16, 64])
        )
        return self.add_pointer(self.add_pointer(self.input(element, True), first), index)

    def load_tile(self, pointers, element):
        operands = [pointers]
        if self.chance(0.35):
            dim = self.pick(range(len(pointers.shape)))
            line = self.range(pointers.shape[dim])
            if self.counters:
                moved = self.apply("muli", self.counters[-1], 16)
                line = self.apply("addi", line, self.splat(moved, line.shape))
            limit = self.splat(argument("odd" if self.oddly(0.3) else "aligned"), line.shape)
            operands.append(self.spread(self.compare("slt", line, limit), pointers.shape, dim))
            operands.append(self.constant(int(self.oddly(0.25)), pointers.shape, element))
        text = f"tt.load {names(operands)} : {pointers.type}"
        return self.value(text, pointers.shape, element, SMALL)

    def descriptor_stream(self, shape, element):
        block = type_text(shape, element)
        window = self.window(self.input(element, True), shape, "i32")
        made = self.value(f"tt.make_tensor_descriptor {window} : <{element}>, <{block}>")

        def read():
            corner = self.corner()
            text = f"tt.descriptor_load {made}[{corner}] : !tt.tensordesc<{block}> -> {block}"
            return [self.value(text, shape, element, SMALL)]

        return Stream([], read)

    def stored_stream(self, shape, element):
        is_descriptor = self.likes_descriptors != self.oddly(0.15)
        if is_descriptor and max(shape) <= 128 and shape[1] * BITS[element] >= 128:
            return self.descriptor_stream(shape, element)
        pointers, step = self.tile_pointers(shape, element), self.pick([16, 32, 64])
        if self.chance(0.5):
            return Stream(
                [pointers], lambda at: [self.load_tile(at, element), self.add_pointer(at, step)]
            )

        def read():
            offset = self.apply("muli", self.counters[-1], step) if self.counters else None
            at = self.add_pointer(pointers, self.splat(offset, shape)) if offset else pointers
            return [self.load_tile(at, element)]

        return Stream([], read)

    def unpack(self, x):
        """Takes a small field from each element, as for packed weights."""
        op = self.pick(["addi", "subi", "xori", "muli"])
        x = self.apply(op, x, self.random.randint(-128, 127))
        if x.element == "i32":
            return self.apply("andi", self.apply("shrsi", x, self.pick([0, 3, 30])), 1, bound=SMALL)
        if self.chance(0.5):
            return self.apply("shrsi", self.apply("shli", x, self.pick([0, 2, 6])), 6, bound=SMALL)
        field = self.apply("andi", self.apply("shrui", x, self.pick([0, 2, 6])), 3)
        return self.apply("subi", field, 2, bound=SMALL)

    def stream(self, shape, stays=0.1):
        """Of a dot's operand, which may be transposed or computed after it is loaded."""
        transposes, unpacks = self.chance(0.4), self.oddly(0.4)
        stored = (
            self.pick(["i8", "i8", "i32", "f16", "f8E5M2"]) if self.oddly(0.35) else self.element
        )
        source = self.stored_stream(shape[::-1] if transposes else shape, stored)

        def read(*carried):
            tile, *following = source.read(*carried)
            tile = self.unpack(tile) if unpacks and is_int(stored) else tile
            tile = self.cast(tile, self.element)
            return [self.transpose(tile, [1, 0]) if transposes else tile, *following]

        if self.chance(stays):
            tile = read(*source.start)[0]
            return Stream([], lambda: [tile])
        return Stream(source.start, read)

    def over_streams(self, streams, initial, body):
        """A loop. `body` takes the carried values and then functions that each read a tile."""

        def trip(*carried):
            rest = iter(carried[len(initial) :])
            states = [[next(rest) for _ in stream.start] for stream in streams]

            def reader(index):
                def read():
                    tile, *states[index] = streams[index].read(*states[index])
                    return tile

                return read

            results = body(*carried[: len(initial)], *map(reader, range(len(streams))))
            return results + [x for state in states for x in state]

        results = self.counted(initial + [x for stream in streams for x in stream.start], trip)
        return [x._replace(bound=MAX_DOT_SUM) for x in results[: len(initial)]]

    # Sums

    def product(self, a, b, total=None):
        total = total or self.constant(0, (a.shape[0], b.shape[1]), self.total)
        return self.multiply(a, b, total._replace(bound=0), self.precision)

    def arithmetic(self, name, x, y):
        op = f"{name}{'i' if is_int(x.element) else 'f'}"
        return self.apply(op, x, y, bound=MAX_DOT_SUM)

    def signs(self, rows, shape):
        """A factor from -1 to 1 for each row, as softmax rescales its sums."""
        return self.spread(self.small(rows, self.total, 1), shape, 0)

    def gates(self, shape):
        """Such a factor for each row or column, from a vector that each trip loads."""
        if self.chance(0.4):
            return self.signs(self.load(shape[:1], "i32", True), shape)
        dim, element = self.pick([0, 1]), self.pick(["i8", "f16", "f32"])
        line = self.apply("muli", self.range(shape[dim]), self.pick([1, 1, 16]))
        moved = self.splat(self.apply("muli", self.counters[-1], 16), line.shape)
        pointers = self.add_pointer(self.input(element, True), self.apply("addi", line, moved))
        return self.spread(self.small(self.load_tile(pointers, element), self.total, 1), shape, dim)

    def maybe(self, total, update):
        """Updates the sum on some trips only."""
        result = self.value(
            f"scf.if {self.truth(self.counters[-1])} -> {total.type} {{", *total[1:]
        )
        self.close([update()], " else {")
        self.close([self.pick([total, self.constant(0, total.shape, total.element)])])
        return result

    def accumulate(self, a, b, total):
        kind = (
            self.pick(["add", "scale", "rescale", "maybe", "reset", "store"])
            if self.oddly(0.6)
            else "plain"
        )
        if kind == "add":
            return self.arithmetic("add", total, self.product(a, b))
        if kind == "scale":
            factors = self.gates(total.shape)
            return self.arithmetic(
                "add", total, self.arithmetic("mul", self.product(a, b), factors)
            )
        if kind == "maybe":
            return self.maybe(total, lambda: self.product(a, b, total))
        if kind == "rescale":
            factors = self.gates(total.shape)
            total = self.arithmetic("mul", total, factors)
        if kind == "reset":
            total = self.select(self.truth(self.counters[-1]), total, 0)
        result = self.product(a, b, total)
        if kind == "store":
            self.store(self.fold("reduce", self.cast(self.pick([total, result]), "i32"), 1))
        return result

    def start(self, shape):
        if self.chance(0.8):
            return self.constant(0, shape, self.total)
        return self.load_tile(self.tile_pointers(shape, self.total), self.total)

    # Loops

    def matmul(self, m, n, k):
        streams = [self.stream((m, k)), self.stream((k, n))]
        return self.over_streams(
            streams, [self.start((m, n))], lambda total, a, b: [self.accumulate(a(), b(), total)]
        )

    def two_matmuls(self, m, n, k):
        """They share an operand, and may share their sum or trade sums on each trip."""
        kind = self.pick(["apart", "apart", "trade"] + ["together"] * (self.total != "f16"))

        def body(first, second, a, b, c):
            left = a()
            one = self.accumulate(left, b(), first)
            other = self.accumulate(left, c(), one if kind == "together" else second)
            return {"apart": [one, other], "trade": [other, one], "together": [other, first]}[kind]

        streams = [self.stream((m, k)), self.stream((k, n)), self.stream((k, n))]
        return self.over_streams(streams, [self.start((m, n)), self.start((m, n))], body)

    def attention(self, m, n, k):
        """Scores, a stand-in for softmax that stays exact, and a second dot on the result."""
        n, is_backward = min(max(n, 16), 64), self.oddly(0.35)
        if self.is_plain and self.num_warps == 8:  # Each warp group gets rows of its own.
            m, n, k = 128, min(n, 32), min(k, 32)
        sums_weights = self.chance(0.5)
        shape = (n if is_backward else m, self.pick([16, 32, min(k, 64)]))

        def body(total, top, mass, queries, keys, values):
            scores = self.product(queries(), keys())
            early = values() if self.chance(0.3) else None
            if self.chance(0.3):
                scores = self.select(self.mask(scores.shape), scores, -1)
            larger = "maxsi" if is_int(self.total) else "maxnumf"
            highest = self.combine("reduce", [scores], 1, lambda x, y: [self.apply(larger, x, y)])
            new_top = self.apply(larger, top, highest[0], bound=MAX_DOT_SUM)
            below = self.arithmetic("sub", scores, self.spread(new_top, scores.shape, 0))
            weights = self.small(below, self.element, 1)
            if sums_weights:
                row_sums = self.combine(
                    "reduce",
                    [self.cast(weights, self.total)],
                    1,
                    lambda x, y: [self.arithmetic("add", x, y)],
                )
                mass = self.arithmetic("add", mass, row_sums[0])
            if is_backward:
                weights = self.transpose(weights, [1, 0])
            elif self.chance(0.7):
                factors = self.signs(self.arithmetic("sub", top, new_top), shape)
                total = self.arithmetic("mul", total, factors)
            return [self.product(weights, early or values(), total), new_top, mass]

        streams = [self.stream((m, k), stays=0.9 if self.is_plain else 0.6), self.stream((k, n))]
        streams.append(self.stream((m if is_backward else n, shape[1])))
        return self.over_streams(
            streams,
            [self.start(shape), *(self.constant(x, (m,), self.total) for x in (-1, 0))],
            body,
        )

    def store_rows(self, x):
        """As an epilogue does. A mask that cuts the tile on some trips only leaves older rows."""
        if not (base := self.reserve(x, aligned=True)):
            return
        line = self.range(x.shape[0])
        first = self.apply("muli", self.program_id(), x.shape[0])
        rows = self.apply("addi", self.splat(first, line.shape), line)
        starts = self.spread(self.apply("muli", rows, x.shape[1]), x.shape, 0)
        index = self.apply("addi", starts, self.spread(self.range(x.shape[1]), x.shape, 1))
        operands = [self.add_pointer(base, index), x]
        if self.chance(0.6):
            trip = self.counters[-1] if self.counters else self.program_id()
            edge = self.apply("addi", self.apply("andi", trip, 1), x.shape[0] - 1)
            inside = self.compare("slt", line, self.splat(edge, line.shape))
            operands.append(self.spread(inside, x.shape, 0))
        self.line(f"tt.store {names(operands)} : {operands[0].type}")

    def tiles(self):
        loop = self.pick([self.matmul] * 3 + [self.attention] * 3 + [self.two_matmuls])
        results = loop(*self.tile_sizes())
        for x in results:
            store = self.store_rows if len(x.shape) == 2 and self.chance(0.5) else self.store
            store(self.cast(x, self.pick([x.element, "f16", "i16"])))
        return results

    def bounds(self):
        """Mostly enough trips to fill a pipeline."""
        if self.chance(0.4):
            return super().bounds()
        upper = self.pick([argument("three"), self.apply("addi", self.program_id(), 3)])
        return self.constant(0), upper, self.constant(1)

    def body(self):
        if self.chance(0.25):  # A persistent kernel.
            trips = self.constant(0)
            self.counted([trips], lambda x: self.tiles() and [self.apply("addi", x, 1)])
            return
        result = self.tiles()[0]
        if self.chance(0.15):
            self.tiles()
        elif self.chance(0.4) and result.count <= self.max_count:
            self.store(self.steps([result], 1)[-1])
