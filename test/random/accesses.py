"""Random loads, stores and atomics that stay in bounds, and never race between programs."""

from arithmetic import Arithmetic
from emitter import BITS, Value, is_int, names, type_text, types
from launch import MIDDLE, OUTPUT_BYTES, OUTPUTS, PROGRAMS, REGION, SMALL, Slot

ROW = 64  # The stride of the matrices that block pointers and descriptors see.
ATOMICS = ["add", "and", "or", "xor", "max", "min", "umax", "umin"]


def argument(name):
    return Value(f"%{name}", (), "i32")


class Accesses(Arithmetic):
    def __init__(self, seed):
        super().__init__(seed)
        self.used = dict.fromkeys(OUTPUTS, 0)
        self.slots = []
        self.counters = []  # Of the enclosing loops: from -2 to 12.

    def program_id(self):
        return self.value("tt.get_program_id x : i32", bound=PROGRAMS)

    def scalar(self):
        """A number from -64 to 192."""
        if self.counters and self.chance(0.5):
            return self.apply("muli", self.pick(self.counters), self.pick([1, 4, 16]))
        if self.chance(0.05):
            return self.value("tt.get_num_programs x : i32")
        if self.chance(0.5):
            return argument(self.pick(["aligned", "odd", "negative", "zero"]))
        return self.apply("muli", self.program_id(), self.pick([1, 16, 64, -16]))

    def dense_index(self, shape, start):
        """Numbers the elements from `start`, mostly in row-major order."""
        dims = list(reversed(range(len(shape))))
        if self.chance(0.35):
            self.random.shuffle(dims)
        index, stride = self.splat(start, shape), 1
        for dim in dims:
            line = self.apply("muli", self.range(shape[dim]), stride)
            index = self.apply("addi", index, self.spread(line, shape, dim))
            stride *= shape[dim]
        return index

    def strided_index(self, shape):
        """Each dimension's stride is a parameter, which may be 1."""
        index = self.splat(self.scalar(), shape)
        for dim, size in enumerate(shape):
            stride = self.splat(argument(self.pick(["one", "three", "zero"])), (size,))
            line = self.apply("muli", self.range(size), stride)
            index = self.apply("addi", index, self.spread(line, shape, dim))
        return index

    def odd_index(self, shape):
        """Indices that may be negative, repeat, or wrap in a narrow type."""
        index = self.dense_index(shape, self.scalar())
        for _ in range(self.pick([0, 0, 0, 1, 1, 2, 3])):
            op = self.pick(
                ["addi", "subi", "subi", "divsi", "remsi", "remui", "andi", "minsi", "wrap"]
            )
            if op == "wrap":
                index = self.cast(self.convert("arith.trunci", index, "i8"), "i32")
            else:
                index = self.apply(op, index, self.pick([1, 4, 6, 16, 48, 63, 64, 512]))
        return index

    def hidden(self, number):
        """Sometimes a number that only the launch knows."""
        known = self.constant(number)
        return self.apply("addi", known, argument("zero")) if self.chance(0.3) else known

    def wild_start(self):
        """A multiple of 16 that wraps, or is below zero, in some programs."""
        kind = self.pick(["product", "sum", "quotient", "loaded", "plain"])
        program = self.program_id()
        if kind == "product":
            return self.apply("muli", program, self.pick([1 << 30, 3 << 29]))
        if kind == "sum":
            return self.apply("addi", self.apply("muli", program, 16), (1 << 31) - 32)
        if kind == "quotient":
            divisor = self.apply("addi", argument("negative"), self.pick([31, 33]))
            return self.apply("muli", self.apply("divsi", program, divisor), 192)
        return self.apply("muli", self.load((), "i32", True) if kind == "loaded" else program, 192)

    def ring(self, index):
        """Brings such indices back within 96 of zero."""
        if self.chance(0.2):
            width, height = (
                self.splat(argument(name), index.shape) for name in ("aligned", "three")
            )
            row = self.apply("remsi", self.apply("divsi", index, width), height)
            return self.apply(
                "addi", self.apply("remsi", index, width), self.apply("muli", row, 17)
            )
        if self.chance(0.3):
            index = self.apply("divsi", index, self.pick([16, 48]))
        size = self.pick([16, 64, 96, self.splat(argument("aligned"), index.shape)])
        return self.apply("remsi", index, size)

    def mask(self, shape):
        if self.chance(0.15):
            return self.splat(self.truth(self.scalar()), shape)
        if len(shape) > 1 and self.chance(0.6):
            dim = self.random.randrange(len(shape))
            return self.spread(self.mask([shape[dim]]), shape, dim)
        limit = self.splat(argument(self.pick(["aligned", "odd"])), shape)
        predicate = self.pick(["slt", "slt", "slt", "sle", "sge", "sgt", "ult", "ne"])
        return self.compare(predicate, self.odd_index(shape), self.pick([limit, 31, 200]))

    def input(self, element, small):
        base = Value(f"%in_{element}", (), f"!tt.ptr<{element}>")
        return self.add_pointer(base, MIDDLE + REGION * (not small))

    def load_from(self, pointers, element, small):
        operands = [pointers]
        if self.chance(0.4):
            other = self.constant(self.pick([0, 0, 2]), pointers.shape, element)
            operands += [self.mask(pointers.shape), other]
        hint = self.pick(
            [""] * 6 + ["cacheModifier = cg", "evictionPolicy = evict_last", "{isVolatile = true}"]
        )
        text = f"tt.load {names(operands)} {hint} : {pointers.type}"
        return self.value(text, pointers.shape, element, SMALL if small else None)

    def window(self, base, shape, extents):
        """The operands that make a block pointer or a descriptor of rank 2."""
        strides = [self.constant(n, element="i64") for n in (ROW, 1)]
        choices = [[n, n + 16, 48] * 3 + [0, n + 3] for n in shape]
        sizes = [self.constant(self.pick(some), element=extents) for some in choices]
        return f"{base}, [{names(sizes)}], [{names(strides)}]"

    def corner(self):
        starts = [
            self.constant(self.pick([0, 0, 16, -16])),
            self.apply("muli", self.program_id(), 16),
        ]
        starts += [self.apply("muli", counter, 16) for counter in self.counters]
        return names([self.pick(starts), self.pick(starts)])

    def load_block(self, shape, element, small):
        base, block = self.input(element, small), type_text(shape, element)
        if shape[1] * BITS[element] >= 128 and self.chance(0.5):
            window = self.window(base, shape, "i32")
            made = self.value(f"tt.make_tensor_descriptor {window} : <{element}>, <{block}>")
            text = (
                f"tt.descriptor_load {made}[{self.corner()}] : !tt.tensordesc<{block}> -> {block}"
            )
        else:
            window = f"{self.window(base, shape, 'i64')}, [{self.corner()}]"
            made = self.value(
                f"tt.make_tensor_ptr {window} {{order = array<i32: 1, 0>}} : <{block}>"
            )
            made = self.value(f"tt.advance {made}, [{self.corner()}] : <{block}>")
            checks = "{boundaryCheck = array<i32: 0, 1>, padding = 1 : i32}"
            text = f"tt.load {made} {checks} : !tt.ptr<{block}>"
        return self.value(text, shape, element, SMALL if small else None)

    def load(self, shape, element, small):
        if len(shape) == 2 and max(shape) <= ROW and self.chance(0.15):
            return self.load_block(shape, element, small)
        is_wild = shape and self.chance(0.12)
        index = (
            self.ring(self.dense_index(shape, self.wild_start()))
            if is_wild
            else self.odd_index(shape)
        )
        if len(shape) > 1 and min(shape) > 2 and self.chance(0.1):
            index = self.strided_index(shape)
        if shape and self.chance(0.1):
            rows = self.apply("muli", self.load(shape[:1], "i32", small=True), 16)
            index = self.apply("addi", index, self.spread(rows, shape, 0))
        index = self.convert("arith.extsi", index, "i64") if self.chance(0.15) else index
        pointers = self.add_pointer(self.input(element, small), index)
        if self.chance(0.05):
            others = self.add_pointer(self.input(element, small), self.odd_index(shape))
            pointers = self.select(self.pick([self.mask(shape), self.mask(())]), pointers, others)
        if self.chance(0.05):
            addresses = self.convert("tt.ptr_to_int", pointers, "i64")
            pointers = self.convert("tt.int_to_ptr", addresses, pointers.element)
        return self.load_from(pointers, element, small)

    def reserve(self, x, tolerance=0.0, aligned=False):
        """A pointer to unused output with room for x in every program, or None."""
        output, size = self.pick(OUTPUTS), BITS[x.element] // 8
        start = -(-self.used[output] // 16) * 16 + size * (not aligned and self.chance(0.1))
        end = start + size * x.count * PROGRAMS
        if end > OUTPUT_BYTES:
            return None
        self.used[output] = end
        if not is_int(x.element):
            self.slots.append(Slot(output, start, end, x.element, tolerance))
        base = self.add_pointer(Value(f"%{output}", (), "!tt.ptr<i8>"), start)
        return self.convert("tt.bitcast", base, f"!tt.ptr<{x.element}>")

    def own_pointers(self, base, x):
        start = self.apply("muli", self.program_id(), x.count)
        return self.add_pointer(base, self.dense_index(x.shape, start))

    def store_block(self, base, x):
        """Through a descriptor of all the programs' rows, or all but the last."""
        rows, columns = x.shape
        sizes = [self.constant(max(1, rows * PROGRAMS - self.pick([0, 1]))), self.constant(columns)]
        strides = [self.constant(n, element="i64") for n in (columns, 1)]
        window = f"{base}, [{names(sizes)}], [{names(strides)}] : <{x.element}>, <{x.type}>"
        made = self.value(f"tt.make_tensor_descriptor {window}")
        corner = names([self.apply("muli", self.program_id(), rows), self.constant(0)])
        reduces = x.element == "i32" and self.chance(0.5)
        op = f"reduce {self.pick(['add', 'xor', 'or'])}," if reduces else "store"
        self.line(f"tt.descriptor_{op} {made}[{corner}], {x} : !tt.tensordesc<{x.type}>, {x.type}")

    def store(self, x, tolerance=0.0):
        """Returns the base of what it wrote through pointers, if it did."""
        is_block = len(x.shape) == 2 and x.shape[1] * BITS[x.element] >= 128 and self.chance(0.1)
        base = self.reserve(x, tolerance, aligned=is_block)
        if base and is_block:
            return self.store_block(base, x)
        if base:
            pointers = self.own_pointers(base, x)
            operands = [pointers, x] + ([self.mask(x.shape)] if self.chance(0.2) else [])
            self.line(f"tt.store {names(operands)} : {pointers.type}")
        return base

    def store_and_reload(self, x):
        if not (base := self.store(x)):
            return x
        self.line("gpu.barrier")
        pointers = self.own_pointers(base, x)
        again = self.value(f"tt.load {pointers} : {pointers.type}", x.shape, x.element, x.bound)
        self.line("gpu.barrier")
        return again

    def atomic(self, x):
        """Updates that collide give no result, as their order is open."""
        element = self.pick(["i32", "i32", "i64", "f32", "f16"])
        x = self.cast(x, element) if is_int(element) else self.small(x, element, 1)
        if not (base := self.reserve(x)):
            return x
        collides = x.shape and element != "f16" and self.chance(0.4)
        if collides:
            pointers = self.add_pointer(
                base, self.apply("andi", self.odd_index(x.shape), x.count // 2)
            )
        else:
            pointers = self.own_pointers(base, x)
        order = f"{self.pick(['relaxed', 'acq_rel', 'acquire', 'release'])}, gpu"
        kind = self.pick(ATOMICS + ["exch", "cas"] * (not collides)) if is_int(element) else "fadd"
        operands = (
            [pointers, self.constant(0, x.shape, element), x] if kind == "cas" else [pointers, x]
        )
        mask = self.mask(x.shape) if kind != "cas" and self.chance(0.4) else None
        operands += [mask] if mask else []
        op = "tt.atomic_cas" if kind == "cas" else f"tt.atomic_rmw {kind},"
        text = f"{op} {order}, {names(operands)} : ({types(operands)}) -> {x.type}"
        old = self.value(text, x.shape, element)
        if collides:
            return x
        return self.select(mask, old, x) if mask else old
