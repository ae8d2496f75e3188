"""Every op that moves data between threads, on random layouts, against the IR interpreter.

The command line is SCRIPT FOLDER FIRST_SEED COUNT [DEVICE].
"""

import math
import random
import sys
from pathlib import Path

from compare import INTEGERS, Kernel, random_bits

TARGETS = ["sm_61", "sm_75", "sm_80", "sm_90"]


def log2(size):
    return size.bit_length() - 1


class LayoutKernel(Kernel):
    """One program. Values are loaded and stored flat; a shaped one is (name, its whole type)."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.warps = self.random.choice([1, 2, 4, 8])
        self.target = self.random.choice(TARGETS)
        self.blocks = self.random.choice([1, 2, 4]) if self.target == "sm_90" else 1
        self.element = self.random.choice(INTEGERS)
        bits = self.random.choice([0, 2, 4, 6, 7, 8, 9, 10, 11, 12])
        rows = self.random.randint(0, bits)
        self.shape = [2**rows, 2 ** (bits - rows)]
        self.layouts = {}
        super().__init__(f"seed{seed}", 2**bits, 2**bits)

    def layout(self, shape):
        """Warps often agree between two layouts, so that shuffles get their turn."""
        bases = [
            [2**bit * (d == dim) for d in range(len(shape))]
            for dim, size in enumerate(shape)
            for bit in range(log2(size))
        ]

        def take(count):
            copies = [0] * len(shape)
            return [bases.pop() if bases and self.random.random() < 0.85 else copies for _ in count]

        if self.random.random() < 0.4:
            self.random.shuffle(bases)
        blocks, warps = take(range(log2(self.blocks))), take(range(log2(self.warps)))
        self.random.shuffle(bases)
        lanes = take(range(5))
        threads = f"lane = {lanes}, warp = {warps}, block = {blocks}"
        return f"#ttg.linear<{{register = {bases}, {threads}}}>"

    def type(self, shape, element=None, layout=None):
        sizes = "x".join(map(str, shape))
        return f"tensor<{sizes}x{element or self.element}, {layout or self.layout(shape)}>"

    def tensor(self, type_):
        if self.block not in self.layouts:
            self.layouts[self.block] = self.layout([self.block])
        return self.type([self.block], type_, self.layouts[self.block])

    def resize(self, count):
        self.count = self.block = count
        bounds = f"{{start = 0 : i32, end = {count} : i32}}"
        self.index = self.define(f"tt.make_range {bounds} : {self.tensor('i32')}", "i32")

    def unary(self, op, value, result, attributes=""):
        return self.define(f"{op} {value[0]} {attributes} : {value[1]} -> {result}", result)

    def input(self, shape, layout=None, element=None, below=None):
        element = element or self.element
        self.resize(math.prod(shape))
        bits = random_bits(element, self.count)
        flat = self.load(element, bits % below if below else bits)
        return self.unary(
            "tt.reshape", (flat[0], self.tensor(element)), self.type(shape, element, layout)
        )

    def output(self, label, value, shape, element=None):
        self.resize(math.prod(shape))
        flat = self.unary("tt.reshape", value, self.tensor(element or self.element))
        self.check(label, (flat[0], element or self.element))

    def write(self, folder):
        super().write(folder)
        path = folder / "kernel.ttir"
        attributes = f'"ttg.num-warps" = {self.warps} : i32, "ttg.num-ctas" = {self.blocks} : i32'
        path.write_text(f"module attributes {{{attributes}}} {{\n{path.read_text()}}}\n")


def shapes(k):
    (rows, columns), x = k.shape, k.input(k.shape)
    k.output("convert", k.unary("ttg.convert_layout", x, k.type(k.shape)), k.shape)
    transposed = k.unary("tt.trans", x, k.type([columns, rows]), "{order = array<i32: 1, 0>}")
    k.output("trans", transposed, k.shape)
    layout = k.layout(k.shape)
    wide = k.unary("tt.broadcast", k.input([rows, 1], layout), k.type(k.shape, layout=layout))
    k.output("broadcast", wide, k.shape)


def pairs(k):
    layout, whole, half = k.layout(k.shape), k.type([*k.shape, 2]), k.type(k.shape)
    x, y = k.input(k.shape, layout), k.input(k.shape, layout)
    joined = k.define(f"tt.join {x[0]}, {y[0]} : {x[1]} -> {whole}", whole)
    k.output("join", joined, [*k.shape, 2])
    k.lines.append(f"%low, %high = tt.split {joined[0]} : {whole} -> {half}")
    k.output("split", ("%high", half), k.shape)


def nibbles(k):
    axis, to, doubled = k.random.randrange(2), k.random.choice(["f16", "bf16"]), list(k.shape)
    doubled[axis] *= 2
    packed = k.input(k.shape, element="i8")
    floats = k.unary("ttg.fp4_to_fp", packed, k.type(doubled, to), f"{{axis = {axis} : i32}}")
    k.output("fp4", floats, doubled, to)


def packs(k):
    """Reverses each pack of four, in assembly and in a region, and checks both without packs."""
    layout = k.layout(k.shape)
    x = k.input(k.shape, layout, "i8")
    reverse = 'tt.elementwise_inline_asm "prmt.b32 $0, $1, 0, 0x0123;"'
    attributes = '{constraints = "=r,r", packed_element = 4 : i32, pure = true}'
    reversed_ = k.define(f"{reverse} {attributes} {x[0]} : {x[1]} -> {x[1]}", x[1])
    k.output("assembly", reversed_, k.shape, "i8")
    k.expect_last(k.buffers[-2][1].reshape(-1, min(4, k.count))[:, ::-1].ravel())

    x, t = k.input(k.shape, layout), k.element
    body = f"^bb0(%a: {t}, %b: {t}):\ntt.map_elementwise.return %b, %a : {t}, {t}"
    text = f'"tt.map_elementwise"({x[0]}) <{{pack = 2 : i32}}> ({{{body}}}) : ({x[1]}) -> {x[1]}'
    k.output("map", k.define(text, x[1]), k.shape)
    k.expect_last(k.buffers[-2][1].reshape(-1, min(2, k.count))[:, ::-1].ravel())


def assembly_with_an_effect(k):
    """Each element is added to once, and every copy learns what was there before."""
    k.resize(math.prod(k.shape))
    before = random_bits("i32", k.count)
    cells = k.pointers("i32", before)
    k.check_last_buffer("added once")
    k.expect_last(before + 3)
    add = 'tt.elementwise_inline_asm "atom.global.add.u32 $0, [$1], 3;"'
    attributes = '{constraints = "=r,l", packed_element = 1 : i32, pure = false}'
    types = f"{k.tensor(cells[1])} -> {k.tensor('i32')}"
    old = k.define(f"{add} {attributes} {cells[0]} : {types}", k.tensor("i32"))
    k.output("old", k.unary("tt.reshape", old, k.type(k.shape, "i32")), k.shape, "i32")
    k.expect_last(before)


def reduction(k):
    axis, layout = k.random.randrange(2), k.layout(k.shape)
    x, t, kept = k.input(k.shape, layout), k.element, [k.shape[1 - axis]]
    result = k.type(kept, layout=f"#ttg.slice<{{dim = {axis}, parent = {layout}}}>")
    body = f"^bb0(%a: {t}, %b: {t}):\n%s = arith.addi %a, %b : {t}\ntt.reduce.return %s : {t}"
    text = f'"tt.reduce"({x[0]}) <{{axis = {axis} : i32}}> ({{{body}}}) : ({x[1]}) -> {result}'
    k.output("reduce", k.define(text, result), kept)


def scan(k):
    """Composes the maps v -> a * v + b, which is associative but not commutative."""
    layout, t = k.layout(k.shape), k.element
    a, b = k.input(k.shape, layout), k.input(k.shape, layout)
    one = k.define(f"arith.constant dense<1> : {a[1]}", a[1])
    odd = k.define(f"arith.ori {a[0]}, {one[0]} : {a[1]}", a[1])
    reverse = k.random.choice(["true", "false"])
    k.lines.append(f"""%scan:2 = "tt.scan"({odd[0]}, {b[0]})
      <{{axis = {k.random.randrange(2)} : i32, reverse = {reverse}}}> ({{
      ^bb0(%a1: {t}, %b1: {t}, %a2: {t}, %b2: {t}):
        %a = arith.muli %a1, %a2 : {t}
        %p = arith.muli %b1, %a2 : {t}
        %b = arith.addi %p, %b2 : {t}
        tt.scan.return %a, %b : {t}, {t}
      }}) : ({a[1]}, {a[1]}) -> ({a[1]}, {a[1]})""")
    k.output("scan", ("%scan#1", a[1]), k.shape)


def lookups(k):
    axis, asked, x = k.random.randrange(2), list(k.shape), k.input(k.shape)
    asked[axis] = max(1, asked[axis] * k.random.choice([1, 2, 8]) // 4)
    layout = k.layout(asked)
    index, result = k.input(asked, layout, "i32", k.shape[axis]), k.type(asked, layout=layout)
    text = f"tt.gather {x[0]}[{index[0]}] {{axis = {axis} : i32}} : ({x[1]}, {index[1]})"
    k.output("gather", k.define(f"{text} -> {result}", result), asked)

    bins = k.random.choice([1, 8, 64, 8192 if k.warps == 8 else 256])
    values = k.input([math.prod(k.shape)], element="i32", below=bins + 3)
    k.output("histogram", k.unary("tt.histogram", values, k.type([bins], "i32")), [bins], "i32")


def buffers(k):
    vec, per_phase, max_phase = (2 ** k.random.randrange(4) for _ in range(3))
    swizzle = f"vec = {vec}, perPhase = {per_phase}, maxPhase = {max_phase}"
    shared = f"#ttg.swizzled_shared<{{{swizzle}, order = {k.random.choice([[0, 1], [1, 0]])}}}>"
    part = [max(1, size >> k.random.randrange(2)) for size in k.shape]
    whole, rest = "x".join(map(str, k.shape)), f"{k.element}, {shared}, #ttg.shared_memory"
    buffer = f"!ttg.memdesc<{whole}x{rest}>"
    x = k.input(k.shape)
    stored = k.define(f"ttg.local_alloc {x[0]} : ({x[1]}) -> {buffer}", buffer)
    offsets = [size - taken for size, taken in zip(k.shape, part, strict=True)]
    view = f"!ttg.memdesc<{part[0]}x{part[1]}x{rest}, {whole}>"
    viewed = k.unary("ttg.memdesc_subslice", stored, view, str(offsets))
    k.output("buffer", k.unary("ttg.local_load", viewed, k.type(part)), part)


def atomic(k):
    k.resize(math.prod(k.shape))
    t = k.element
    x, pointers = k.load(t, random_bits(t, k.count)), k.pointers(t, random_bits(t, k.count))
    k.check_last_buffer("atomic")
    types = f"({k.tensor(pointers[1])}, {k.tensor(t)}) -> {k.tensor(t)}"
    k.check("old", k.define(f"tt.atomic_rmw add, relaxed, gpu, {pointers[0]}, {x[0]} : {types}", t))


def check(root, seed, device):
    kernel = LayoutKernel(seed)
    builders = [shapes, pairs, nibbles, reduction, scan, lookups, buffers, atomic]
    for build in [*kernel.random.sample(builders, 3), (packs, assembly_with_an_effect)[seed % 2]]:
        build(kernel)
    folder, target = root / kernel.name, kernel.target
    kernel.write(folder)
    flags = ["--target", target, "--num-warps", str(kernel.warps), "-O0", "--verify-each"]
    expected, results = kernel.run(folder, "ref", *flags), kernel.run(folder, device, *flags)
    runs = {"ref": expected, target: results}
    return [
        f"{kernel.name} on {n}: {d}" for n in runs for d in kernel.differences(runs[n], expected)
    ]


first, count, device = int(sys.argv[2]), int(sys.argv[3]), (*sys.argv[4:], "sim")[0]
faults = [f for seed in range(first, first + count) for f in check(Path(sys.argv[1]), seed, device)]
print(*faults, f"{count} kernels, {len(faults)} differences", sep="\n")
sys.exit(bool(faults))
