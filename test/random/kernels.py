"""Whole random kernels: a few steps, each an op or control flow around more steps."""

from accesses import argument
from corners import Corners
from emitter import Value, is_int, names, typed, types
from launch import parameters
from tensors import DOTS

MAX_DEPTH = 2
# Products of small integers mostly cancel, so sums stay far inside this, which f16 holds exactly.
MAX_DOT_SUM = 2048


class Kernel(Corners):
    specializes = 0.1  # The share of loops that ask for a producer.

    def __init__(self, seed):
        super().__init__(seed)
        self.functions = []
        self.depth = 0

    def bounds(self):
        """A loop's lower bound, upper bound and step, which may give no trips at all."""
        lower = self.pick(
            [self.constant(self.pick([0, 0, 0, 1, -2])), self.program_id(), argument("zero")]
        )
        step = self.pick([1, 1, 1, 2, 3])
        uppers = [self.constant(self.pick([0, 1, 2, 4, 5]) * step), self.program_id()]
        upper = self.pick([*uppers, argument("three"), argument("three"), argument("negative")])
        return lower, upper, self.constant(step)

    def counted(self, initial, body, bounds=None):
        """An scf.for. `body` takes the carried values and returns the next ones."""
        element = self.pick(["i32", "i32", "i32", "i64"])
        lower, upper, step = (
            x if element == "i32" else self.convert("arith.extsi", x, element)
            for x in bounds or self.bounds()
        )
        carried, results = ([self.fresh_like(x) for x in initial] for _ in range(2))
        counter = self.fresh((), element)
        starts = ", ".join(f"{x} = {y}" for x, y in zip(carried, initial, strict=True))
        self.line(
            f"{names(results)} = scf.for {counter} = {lower} to {upper} step {step} "
            f"iter_args({starts}) -> ({types(initial)}) : {element} {{"
        )
        self.counters.append(self.apply("minsi", self.cast(counter, "i32"), 12))
        self.close(body(*carried), f" {{{', '.join(self.loop_attributes())}}}")
        self.counters.pop()
        return results

    def loop_attributes(self):
        attributes = [f"tt.num_stages = {self.random.randint(1, 4)} : i32", "tt.flatten"]
        attributes += [f"tt.loop_unroll_factor = {self.pick([2, 3])} : i32"]
        chosen = [self.pick(attributes)] * self.chance(0.3)
        return chosen + ["tt.warp_specialize"] * self.chance(self.specializes)

    def carriable(self, x):
        """A value whose bound can hold for every iteration."""
        if is_int(x.element):
            return x._replace(bound=None)
        return x if x.bound is None else self.small(x, x.element)._replace(bound=3)

    def successor(self, x, pool):
        """A few nested steps, ending in a value that can take x's place."""
        self.depth += 1
        pool = self.steps([*pool, x], self.random.randint(1, 2))
        self.depth -= 1
        last = pool[-1]
        if last.shape != x.shape:
            self.store(last)
        y = self.cast(self.elementwise(self.like(x, pool[-2:]), x), x.element)
        if x.bound is not None:
            return self.small(y, x.element, x.bound)
        return (
            y if is_int(y.element) or y.bound is None else self.cast(self.cast(y, "i32"), y.element)
        )

    def loop(self, x, pool):
        def body(total, offsets, first, second):
            loaded = self.load_from(
                self.add_pointer(self.input("i32", False), offsets), "i32", False
            )
            advanced = self.apply("addi", offsets, self.pick([-64, 2, 16]))
            return [self.successor(total, [*pool, loaded, first]), advanced, second, first]

        x = self.carriable(x)
        swapped = [self.carriable(self.cast(self.pick(pool), "i16"))] * 2
        swapped[1] = self.apply("xori", swapped[0], 5)
        results = self.counted([x, self.odd_index(x.shape), *swapped], body)
        self.store(self.pick(results[1:]))
        return results[0]

    def matmul_loop(self, x, pool):
        """The loop that --pipeline is for, with whatever else kernels put in it."""
        (batch, m, n, k), (element, total, attribute) = self.dot_sizes(), self.pick(DOTS)
        stored = self.pick([element, element, "i8"])
        start = self.add_pointer(self.input(stored, True), self.odd_index((*batch, k, n)))
        fixed = self.dot_operand((*batch, m, k), element, pool) if self.chance(0.3) else None

        def body(total, pointers):
            a = fixed or self.dot_operand((*batch, m, k), element, [])
            b = self.cast(self.load_from(pointers, stored, True), element)
            product = self.multiply(a, b, total, attribute)._replace(bound=MAX_DOT_SUM)
            if self.chance(0.4):
                self.depth += 1
                self.store(
                    self.steps([*pool, self.pick([a, b, product, product])], 1, latest=True)[-1]
                )
                self.depth -= 1
            return [product, self.add_pointer(pointers, self.pick([16, 64, k, 1]))]

        zero = self.constant(0, (*batch, m, n), total)
        return self.counted([zero, start], body)[0]._replace(bound=MAX_DOT_SUM)

    def short_sum(self, x, pool):
        """Sums a few rows. Those that it leaves out lie outside every buffer."""

        def add_row(total, depth):
            row = self.load((), "i32", small=True)
            is_kept = self.compare(self.pick(["sge", "ne"]), row, 0)
            start = self.select(is_kept, self.apply("muli", row, 64), self.constant(1 << 28))
            result = self.value(f"scf.if {is_kept} -> {total.type} {{", *total[1:])
            pointers = self.add_pointer(self.input("i32", False), self.dense_index(x.shape, start))
            more = self.apply("addi", total, self.load_from(pointers, "i32", False))
            self.close([add_row(more, depth - 1) if depth else more], " else {")
            self.close([self.apply("xori", total, self.load(x.shape, "i32", False))])
            return result

        first = self.carriable(self.cast(x, "i32"))
        bounds = [self.constant(n) for n in (self.pick([0, -2]), self.random.randint(0, 4), 1)]
        return self.counted([first], lambda total: [add_row(total, self.pick([0, 0, 1]))], bounds)[
            0
        ]

    def while_loop(self, x, pool):
        initial = [self.carriable(x), self.constant(0)]
        before, after, results = ([self.fresh_like(y) for y in initial] for _ in range(3))
        starts = ", ".join(f"{y} = {z}" for y, z in zip(before, initial, strict=True))
        self.line(
            f"{names(results)} = scf.while ({starts}) : ({types(initial)}) -> ({types(initial)}) {{"
        )
        limit = self.program_id() if self.chance(0.6) else self.constant(self.pick([0, 1, 3]))
        more = self.compare("slt", before[1], limit)
        self.line(f"scf.condition({more}) {names(before)} : {types(before)}")
        self.line(f"}} do {{\n^bb0({typed(after)}):")
        self.close([self.successor(after[0], pool), self.apply("addi", after[1], 1)])
        return results[0]

    def branch(self, x, pool):
        x = self.carriable(x)
        condition = self.truth(self.pick([self.scalar(), *(y for y in pool if not y.shape)]))
        result = self.value(f"scf.if {condition} -> {x.type} {{", *x[1:])
        self.close([self.successor(x, pool)], " else {")
        self.close([self.successor(x, pool) if self.chance(0.4) else x])
        return result

    def call(self, x, pool):
        """A function sees the kernel's own parameters, and x."""
        x, outer = self.carriable(x), (self.lines, self.counters)
        self.lines, self.counters, inner = [], [], self.fresh_like(x)
        name = f"@function{self.names}"
        plain = [text.split(" {")[0].split(": ") for text in parameters()]
        passed = [Value(parameter, (), kind) for parameter, kind in plain]
        attributes = f"attributes {{noinline = {self.pick(['true', 'false'])}}}"
        self.line(f"tt.func private {name}({typed([inner, *passed])}) -> {x.type} {attributes} {{")
        self.line(f"tt.return {self.successor(inner, [])} : {x.type}\n}}")
        self.functions += self.lines
        self.lines, self.counters = outer
        operands = [x, *passed]
        return self.value(
            f"tt.call {name}({names(operands)}) : ({types(operands)}) -> {x.type}", *x[1:]
        )

    def check(self, x, pool):
        """An assertion and an assumption that hold, and a print that never runs."""
        index = self.odd_index(x.shape)
        holds = self.compare("slt", index, 1 << 20)
        self.line(f'tt.assert {holds}, "an index is small" : {holds.type}')
        self.line(f"llvm.intr.assume {self.compare('sge', argument('aligned'), 0)} : i1")
        self.line(f"scf.if {self.compare('sgt', argument('negative'), 0)} {{")
        self.line(
            f'tt.print "x" {{hex = false, isSigned = array<i32: 1>}} : {index} : {index.type}\n}}'
        )
        return x

    def step(self, x, pool):
        kind = self.pick(
            ["arithmetic"] * 4
            + ["memory", "control", "control"]
            + ["tensor"] * 6
            + ["rewrite", "rewrite", "corner"]
        )
        if kind == "corner":
            corners = [self.undefined] * 3 + [self.packed] * 2 + [self.impure, self.split_dot]
            return self.pick(corners)(x, pool)
        if kind == "rewrite":
            if self.depth < MAX_DEPTH and self.chance(0.15):
                return self.recurrence(self.counted)
            return self.in_place(x, self.counted if self.chance(0.35) else None)
        if kind == "control" and self.depth < MAX_DEPTH:
            controls = (
                [self.loop] * 2
                + [self.matmul_loop] * 3
                + [self.short_sum, self.while_loop, self.branch, self.call]
            )
            return self.pick(controls)(x, pool)
        if kind == "memory":
            if self.chance(0.15):
                self.store(self.inexact(x), tolerance=1e-5)
                return self.check(x, pool)
            return self.atomic(x) if self.chance(0.7) else self.store_and_reload(x)
        if kind == "tensor" and x.shape:
            usual = [
                self.reduce,
                self.reduce,
                self.scan,
                self.permute,
                self.reshape,
                self.broadcast,
                self.dot,
                self.dot,
            ]
            rare = [self.join_or_split, self.gather, self.histogram, self.unordered]
            return self.pick(usual * 4 + rare * 2 + [self.scaled_dot])(x, pool)
        if kind == "tensor":
            x = self.splat(x, self.any_shape())
        for _ in range(self.random.randint(1, 3)):
            x = (
                self.cast(x, self.any_element())
                if self.chance(0.3)
                else self.elementwise(x, self.like(x, pool))
            )
        return x

    def steps(self, pool, count, latest=False):
        for _ in range(count):
            x = pool[-1] if latest or self.chance(0.7) else self.pick(pool)
            pool = [*pool, self.step(x, pool)]
        return pool

    def return_early(self):
        leaves = self.compare("eq", self.program_id(), 1)
        self.line(f"cf.cond_br {leaves}, ^leave, ^stay\n^leave:\ntt.return\n^stay:")

    def body(self):
        pool = [self.load(self.any_shape(), self.any_element(), self.chance(0.4))]
        pool = self.steps(pool, self.random.randint(1, 3))
        if self.chance(0.1):
            self.store(pool[-1])
            self.return_early()
        pool = self.steps(pool, self.random.randint(0, 3))
        for x in dict.fromkeys([pool[-1], self.pick(pool), self.pick(pool)]):
            self.store(x)

    def text(self):
        self.body()
        header = f"tt.func public @kernel({', '.join(parameters())}) {{"
        return "\n".join([header, *self.lines, "tt.return\n}", *self.functions, ""])
