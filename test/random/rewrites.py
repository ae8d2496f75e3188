"""Random accesses to memory that the program has touched before, with no barrier between them.

Each program works in a part of an output that is its own. Elements are integers, so that reading
them back as another type gives the same bits everywhere.
"""

from accesses import argument
from emitter import BITS, INTS, names, types
from tensors import Tensors

PARTS = 4  # A program's area holds this many tensors.


class Rewrites(Tensors):
    def area_for(self, x):
        """The start of this program's area, or None."""
        room = x._replace(shape=(PARTS * max(x.count, 16),))
        base = self.reserve(room, aligned=True)
        return base and self.add_pointer(base, self.apply("muli", self.program_id(), room.count))

    def places(self, area, shape, count):
        """Distinct elements of the area's first three parts: in order, or moved about."""
        start = self.pick([0, 0, 0, count, count, count // 2, 1])
        index = self.dense_index(shape, self.constant(0))
        if shape and self.chance(0.4):
            index = self.apply("xori", index, self.pick([1, 32, count // 2, count - 1]) % count)
        if self.chance(0.1):
            area = self.add_pointer(area, self.wrapped_zero())
        return self.add_pointer(area, self.apply("addi", index, start))

    def wrapped_zero(self):
        """2^32, as a product that only the launch knows."""
        root = self.apply("ori", argument("zero"), 1 << 16)
        return self.apply("muli", root, root)

    def read(self, pointers, element):
        return self.value(f"tt.load {pointers} : {pointers.type}", pointers.shape, element)

    def write(self, pointers, x):
        mask = [self.mask(x.shape)] if self.chance(0.15) else []
        self.line(f"tt.store {names([pointers, x, *mask])} : {pointers.type}")

    def reread(self, area, x):
        """Through x's own shape, a single pointer, a short row, or a pointer to bytes."""
        kind = self.pick(["same", "same", "same", "scalar", "row", "bytes"])
        if kind == "scalar" or (kind == "row" and not x.shape):
            return self.splat(self.read(self.places(area, (), x.count), x.element), x.shape)
        if kind == "row":
            row = self.read(self.places(area, x.shape[-1:], x.shape[-1]), x.element)
            return self.spread(row, x.shape, len(x.shape) - 1)
        if kind == "bytes":
            area = self.convert("tt.bitcast", area, "!tt.ptr<i8>")
            return self.cast(self.read(self.places(area, x.shape, x.count), "i8"), x.element)
        return self.read(self.places(area, x.shape, x.count), x.element)

    def update(self, area, x):
        pointers = self.places(area, x.shape, x.count)
        order = self.pick(["relaxed", "relaxed", "acquire", "acq_rel"])
        kinds = f"({types([pointers, x])}) -> {x.type}"
        self.value(
            f"tt.atomic_rmw {self.pick(['add', 'xor'])}, {order}, gpu, {pointers}, {x} : {kinds}"
        )

    def through_descriptor(self, area, x):
        """A store or a load, perhaps from outside a tensor that may be ragged or empty."""
        rows, columns = x.shape
        chunk = 128 // BITS[x.element]
        extents = [
            self.pick([2 * rows, 2 * rows, rows + 1, 0]),
            self.pick([columns, columns, columns - 1, columns - chunk // 2]),
        ]
        # Adding a zero that only the launch knows leaves nothing to be proved.
        sizes = [self.hidden(n) for n in extents]
        strides = [self.constant(n, element="i64") for n in (columns, 1)]
        window = f"{area}, [{names(sizes)}], [{names(strides)}] : <{x.element}>, <{x.type}>"
        made = self.value(f"tt.make_tensor_descriptor {window}")
        corner = [self.pick([0, 0, rows, 1, -1, -rows]), self.pick([0, 0, 0, chunk, -chunk, 1])]
        at = f"{made}[{names(map(self.hidden, corner))}]"
        kind = f"!tt.tensordesc<{x.type}>"
        if self.chance(0.4):
            return self.value(f"tt.descriptor_load {at} : {kind} -> {x.type}", x.shape, x.element)
        op = "reduce add," if x.element == "i32" and self.chance(0.3) else "store"
        self.line(f"tt.descriptor_{op} {at}, {x} : {kind}, {x.type}")
        return x

    def rework(self, area, x):
        kinds = ["store", "store", "load", "load", "in place"] + ["atomic"] * (
            BITS[x.element] >= 32
        )
        is_block = len(x.shape) == 2 and x.shape[1] * BITS[x.element] >= 128
        kind = self.pick(kinds + ["descriptor"] * 4 * is_block)
        if kind == "load":
            return self.apply("addi", x, self.reread(area, x))
        if kind == "descriptor":
            return self.apply("addi", x, self.through_descriptor(area, x))
        if kind == "atomic":
            self.update(area, x)
            return x
        pointers = self.places(area, x.shape, x.count)
        y = self.apply("addi", x, self.read(pointers, x.element)) if kind == "in place" else x
        self.write(pointers, y)
        return self.apply("addi", y, 1)

    def in_place(self, x, repeat):
        """`repeat` runs a function of x in a loop, or is None."""
        x = self.cast(x, self.pick(INTS))._replace(bound=None)
        if not (area := self.area_for(x)):
            return x

        def several(y):
            for _ in range(self.random.randint(2, 4)):
                y = self.rework(area, y)
            return [y]

        self.write(self.places(area, x.shape, x.count), x)
        return (repeat([x], several) if repeat else several(x))[0]

    def recurrence(self, repeat):
        """A loop of dots that loads what an earlier trip stored, so it must not run ahead."""
        size = self.pick([16, 32, 32])
        x = self.load((size, size), "i8", True)
        if not (area := self.area_for(x)):
            return x
        for part in range(PARTS):
            start = self.constant(part * x.count)
            self.write(self.add_pointer(area, self.dense_index(x.shape, start)), x)
        distance = self.pick([0, 1, 1, 2])

        def tile_at(trip):
            start = self.apply("muli", self.apply("andi", trip, PARTS - 1), x.count)
            return self.add_pointer(area, self.dense_index(x.shape, start))

        def body(total):
            trip = self.counters[-1]
            earlier = self.read(tile_at(trip), "i8")._replace(bound=3)
            total = self.multiply(earlier, x, total._replace(bound=0), "")._replace(bound=None)
            self.write(tile_at(self.apply("addi", trip, distance)), self.small(total, "i8"))
            return [total]

        return repeat([self.constant(0, x.shape)._replace(bound=None)], body)[0]
