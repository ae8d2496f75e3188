"""Random ops at the corners of their definitions, where compilers have been seen to go wrong."""

from arithmetic import DIVISIONS
from emitter import BITS, INTS, names, type_text, types
from rewrites import Rewrites

# The f32 whose tf32 part is an infinity, and one whose tf32 part would round up to it.
LOW_NAN, NEAR_LARGEST = 0x7F800001, 0x7F7FF800


class Corners(Rewrites):
    def undefined(self, x, pool):
        """Some elements are undefined and then not chosen. What decided that is used as well."""
        x = self.cast(x, self.pick(INTS))._replace(bound=None)
        y = self.cast(self.like(x, pool), x.element)
        kind = self.pick(["divide", "divide", "shift", "cast"] + ["gather"] * bool(x.shape))
        if kind == "divide":
            y = self.apply("andi", y, 3)
            result, is_defined = self.apply(self.pick(DIVISIONS), x, y), self.compare("ne", y, 0)
        elif kind == "shift":
            y = self.apply("andi", y, 127)
            result = self.apply(self.pick(["shli", "shrsi", "shrui"]), x, y)
            is_defined = self.compare("ult", y, BITS[x.element])
        elif kind == "cast":
            number = self.load(x.shape, "f32", small=False)
            result = self.convert("arith.fptosi", number, x.element)
            is_defined = self.compare("olt", self.apply("math.absf", number), 100)
        else:
            places = self.apply("remsi", self.cast(y, "i32"), 2 * x.shape[0])
            text = f"tt.gather {x}[{places}] {{axis = 0 : i32}} : ({types([x, places])})"
            result = self.value(f"{text} -> {x.type}", x.shape, x.element)
            is_defined = self.compare("ult", places, x.shape[0])
        return self.apply(
            "addi", self.select(is_defined, result, y), self.cast(is_defined, x.element)
        )

    def assembly(self, code, constraints, operands, element, pack=1, pure=True):
        fields = f'constraints = "{constraints}", packed_element = {pack} : i32'
        shape = operands[0].shape
        text = f'tt.elementwise_inline_asm "{code}" {{{fields}, pure = {str(pure).lower()}}}'
        kinds = f"{types(operands)} -> {type_text(shape, element)}"
        return self.value(f"{text} {names(operands)} : {kinds}", shape, element)

    def packed(self, x, pool):
        """Mixes the neighbours that share a pack."""
        if not x.shape or x.shape[-1] < 4:
            return x
        kind = self.pick(["bytes", "words", "region"])
        if kind == "bytes":
            return self.assembly(
                "prmt.b32 $0, $1, 0, 0x1032;", "=r,r", [self.cast(x, "i8")], "i8", 4
            )
        x = self.cast(x, "i32")
        if kind == "words":
            code = "{ .reg .b32 t; sub.s32 t, $2, $3; mov.b32 $1, $2; mov.b32 $0, t; }"
            return self.assembly(code, "=r,=r,r,r", [x], "i32", 2)
        return self.with_region(
            "tt.map_elementwise", [x], "pack = 2 : i32", [self.fresh(x.shape)],
            [self.fresh(), self.fresh()], lambda a, b: [self.apply("subi", a, b), a],
        )[0]  # fmt: skip

    def impure(self, x, pool):
        """Counts its runs, which must be one for each element however many threads hold it."""
        x = self.cast(x, "i32")
        if not x.shape or not (base := self.reserve(x)):
            return x
        code = "atom.global.add.u32 $0, [$1], 3;"
        return self.assembly(code, "=r,l", [self.own_pointers(base, x)], "i32", pure=False)

    def split_dot(self, x, pool):
        """tf32x3 on numbers that are hard to split, times a matrix of zeros and ones."""
        shape = (16, 16)
        special = self.constant(self.pick([LOW_NAN, NEAR_LARGEST]), shape)
        index = self.dense_index(shape, self.constant(0))
        is_special = self.compare("eq", self.apply("remsi", index, 61), 7)
        a = self.select(
            is_special, self.convert("tt.bitcast", special, "f32"), self.load(shape, "f32", True)
        )
        on_diagonal = self.compare("eq", self.apply("remsi", index, 17), 0)
        b = self.select(on_diagonal, self.constant(1, shape, "f32"), 0)
        a, b = self.random.sample([a._replace(bound=0), b], 2)
        product = self.multiply(a, b, self.constant(0, shape, "f32"), ", inputPrecision = tf32x3")
        self.store(product)
        return x
