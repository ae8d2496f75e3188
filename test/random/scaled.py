"""Matmuls of block-scaled operands, in the tiles and formats of Blackwell's instructions."""

from emitter import Value, names, type_text, types
from kernels import MAX_DOT_SUM
from launch import MIDDLE, REGION
from tensors import SCALED_FORMATS
from tiled import Stream, TiledKernel

FLOAT_SCALE = "f8E4M3FN"
# A block of scales, as tcgen05 wants it in memory: 32 lanes, of 4 rows, of 4 runs.
BLOCK = (32, 4, 4)


class ScaledKernel(TiledKernel):
    def __init__(self, seed):
        super().__init__(seed)
        self.total, self.has_float_scales = "f32", self.chance(0.25)
        self.formats = [self.pick(["e2m1", "e4m3", "e5m2"]) for _ in range(2)]
        if self.has_float_scales or self.chance(0.2):
            self.formats = ["e2m1", "e2m1"]
        self.run = 16 if self.has_float_scales else 32
        self.packs_k = [name != "e2m1" or self.chance(0.8) for name in self.formats]

    def tile_sizes(self):
        m = self.pick([128] * 6 + [256, 64])
        n = self.pick([16, 32, 64, 128, 128, 128, 256 if m < 256 else 64])
        k = self.pick([64, 128, 128, 128, 256 if self.formats == ["e2m1", "e2m1"] else 32])
        return m, n, k

    def elements(self, side, outer, k):
        name = self.formats[side]
        packed = (outer, k // 2) if self.packs_k[side] else (outer // 2, k)
        shape = packed if name == "e2m1" else (outer, k)
        element, transposes = SCALED_FORMATS[name], self.chance(0.3) != bool(side)
        source = self.stored_stream(shape if transposes == bool(side) else shape[::-1], element)
        return self.changed(source, lambda x: self.transpose(x, [1, 0]) if transposes else x)

    def changed(self, source, change):
        def read(*carried):
            tile, *following = source.read(*carried)
            return [change(tile), *following]

        if self.chance(0.1):
            tile = read(*source.start)[0]
            return Stream([], lambda: [tile])
        return Stream(source.start, read)

    def scale_base(self, element):
        base = Value("%in_scales", (), "!tt.ptr<i8>")
        base = self.add_pointer(base, MIDDLE + REGION * self.has_float_scales)
        return self.convert("tt.bitcast", base, f"!tt.ptr<{element}>")

    def scales_by_pointer(self, shape, element):
        index, stride = self.constant(0, shape), 1
        for dim in reversed(range(len(shape))):
            line = self.apply("muli", self.range(shape[dim]), stride)
            index = self.apply("addi", index, self.spread(line, shape, dim))
            stride = stride * shape[dim] + self.oddly(0.1)

        def read(at):
            return [
                self.value(f"tt.load {at} : {at.type}", shape, element),
                self.add_pointer(at, 16),
            ]

        return Stream([self.add_pointer(self.scale_base(element), index)], read)

    def scales_by_descriptor(self, blocks, element):
        shape = (2 * blocks, 256)
        block = type_text(shape, element)
        sizes = names([self.constant(2 * blocks + 12), self.constant(256)])
        strides = names(self.constant(n, element="i64") for n in (256, 1))
        window = f"{self.scale_base(element)}, [{sizes}], [{strides}]"
        made = self.value(f"tt.make_tensor_descriptor {window} : <{element}>, <{block}>")

        def read():
            row = self.apply("andi", self.counters[-1], 7) if self.counters else self.program_id()
            at = f"{made}[{row}, {self.constant(0)}]"
            text = f"tt.descriptor_load {at} : !tt.tensordesc<{block}> -> {block}"
            return [self.value(text, shape, element)]

        return Stream([], read)

    def scales(self, outer, runs):
        wanted = FLOAT_SCALE if self.has_float_scales else "i8"
        element, blocks = self.pick(["i8", wanted]), (outer // 128, runs // 4)
        is_in_blocks, is_computed = all(blocks) and self.chance(0.6), self.oddly(0.3)
        if is_in_blocks and self.likes_descriptors:
            source = self.scales_by_descriptor(blocks[0] * blocks[1], element)
        else:
            source = self.scales_by_pointer(
                blocks + BLOCK if is_in_blocks else (outer, runs), element
            )

        def arrange(x):
            if is_computed and element == "i8":
                x = self.apply("minui", x, 0x40 if self.has_float_scales else -128)
            if is_in_blocks:
                x = self.transpose(self.move("reshape", x, blocks + BLOCK), [0, 3, 2, 1, 4])
                x = self.move("reshape", x, (outer, runs))
            return x if element == wanted else self.convert("tt.bitcast", x, wanted)

        return self.changed(source, arrange)

    def product(self, a, b, total=None):
        """An operand is its elements and any scales."""
        shape = tuple(x[0].shape[i] << (not self.packs_k[i]) for i, x in enumerate((a, b)))
        total = total or self.constant(0, shape, "f32")
        operands = ", ".join(" scale ".join(map(str, values)) for values in (a, b, [total]))
        packing = "lhs_k_pack = {}, rhs_k_pack = {}".format(*self.packs_k).lower()
        formats = f"lhs = {self.formats[0]} rhs = {self.formats[1]} {{fastMath = false, {packing}}}"
        text = f"tt.dot_scaled {operands} {formats} : {types(a)} * {types(b)} -> {total.type}"
        return self.value(text, total.shape, "f32", MAX_DOT_SUM)

    def tiles(self):
        m, n, k = self.tile_sizes()
        a, b = (
            [self.elements(side, outer, k)]
            + ([] if self.chance(0.1) else [self.scales(outer, k // self.run)])
            for side, outer in enumerate((m, n))
        )

        def body(total, *readers):
            tiles = [read() for read in readers]
            return [self.accumulate(tiles[: len(a)], tiles[len(a) :], total)]

        result = self.over_streams(a + b, [self.constant(0, (m, n), "f32")], body)[0]
        quarters = self.cast(self.apply("mulf", result, 4), "i32")
        for axis in 0, 1:
            self.store(self.combine("reduce", [quarters], axis, self.add_integers)[0])
        return [result._replace(bound=None)]

    def add_integers(self, x, y):
        return [self.apply("addi", x, y)]
