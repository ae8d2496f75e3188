"""Checks that kernels with descriptors compute on sm_90a what their TTIR does in `ref`.

    answers.py FOLDER [--device cuda] [--assemble]

All numbers are small integers, so every sum is exact. Each case also says what its PTX must hold,
so that none passes by falling back to pointers unseen.
"""

import argparse
import json
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import Template

import numpy as np

DTYPES = {"i8": "i1", "i32": "i4", "i64": "i8", "f16": "f2", "f32": "f4", "f64": "f8"}
LOAD, STORE, REDUCE = "d.shared::cluster.global", "d.global.shared::cta", "cp.reduce.async.bulk"
ALIGNED = "{tt.divisibility = 16 : i32}"
rng = np.random.default_rng(0)


@dataclass
class Case:
    name: str
    text: str
    arrays: dict
    arguments: list
    programs: int = 1
    flags: list = field(default_factory=list)
    wanted: tuple = ()
    unwanted: tuple = ()
    remark: str = ""


def numbers(shape, element):
    return rng.integers(-3, 4, shape).astype(DTYPES[element])


def strides_of(shape):
    return [int(np.prod(shape[dim + 1 :])) for dim in range(len(shape))]


def tensor(shape, element):
    return f"tensor<{'x'.join(map(str, shape))}x{element}>"


def from_host(name, shape, padding="zero"):
    descriptor = {"shape": list(shape), "strides": strides_of(shape), "padding": padding}
    return {"file": f"{name}.npy", "descriptor": descriptor}


class Body:
    def __init__(self):
        self.lines = []

    def define(self, text):
        self.lines.append(f"%{len(self.lines)} = {text}")
        return f"%{len(self.lines) - 1}"

    def constants(self, values, type_="i32"):
        return ", ".join(self.define(f"arith.constant {value} : {type_}") for value in values)

    def descriptor(self, base, shape, block, element, attributes=""):
        lists = f"[{self.constants(shape)}], [{self.constants(strides_of(shape), 'i64')}]"
        types = f"<{element}>, <{tensor(block, element)}>"
        return self.define(f"tt.make_tensor_descriptor {base}, {lists} {attributes} : {types}")


def moved(
    name, element, block, shape, source, target, *, how="store", nan=False, host=False, **want
):
    """Loads a block at `source`, and stores it or reduces with it at `target` of another array."""
    body, map_ = Body(), f"!tt.tensordesc<{tensor(block, element)}>"
    squeezed = block[1:] if len(block) > 1 and block[0] == 1 else block
    tile = tensor(squeezed, element)
    if host:
        a, b, parameter = "%a", "%b", map_
        arguments = [from_host("a", shape, "nan" if nan else "zero"), from_host("b", shape)]
    else:
        a = body.descriptor("%a", shape, block, element, "{padding = 2 : i32}" if nan else "")
        b = body.descriptor("%b", shape, block, element)
        parameter, arguments = (
            f"!tt.ptr<{element}> {ALIGNED}",
            [{"file": "a.npy"}, {"file": "b.npy"}],
        )
    x = body.define(f"tt.descriptor_load {a}[{body.constants(source)}] : {map_} -> {tile}")
    op = "tt.descriptor_store" if how == "store" else f"tt.descriptor_reduce {how},"
    body.lines.append(f"{op} {b}[{body.constants(target)}], {x} : {map_}, {tile}")
    lines = "\n".join(body.lines)
    text = f"tt.func public @kernel(%a: {parameter}, %b: {parameter}) {{\n{lines}\ntt.return\n}}\n"
    held = [max(extent, 16) if 0 in shape else extent for extent in shape]
    arrays = {"a": numbers(held, element), "b": numbers(held, element)}
    want = want or {"wanted": (LOAD, STORE if how == "store" else REDUCE)}
    return Case(name, text, arrays, arguments, **want)


def moves():
    yield moved("swizzle_32", "f16", (16, 16), (20, 24), (-3, 16), (9, 8))
    yield moved("swizzle_64", "i8", (8, 64), (9, 80), (4, -16), (0, 32))
    yield moved("panels", "f32", (32, 128), (40, 132), (20, 8), (16, 4), nan=True)
    yield moved("tall", "f16", (512, 16), (600, 16), (100, 0), (0, 0), host=True, nan=True)
    yield moved("few_rows", "f64", (2, 512), (3, 600), (1, 100), (2, 2))
    yield moved("line", "i32", (1024,), (1500,), (700,), (8,), host=True)
    yield moved("cube", "f16", (2, 512, 16), (3, 520, 24), (1, 9, 8), (0, 0, 0))
    yield moved("rank_5", "i64", (1, 2, 2, 4, 8), (2, 3, 2, 5, 8), (1, 2, 0, 2, 0), (0,) * 5)
    for how, element in [
        ("add", "f16"),
        ("add", "f32"),
        ("min", "i64"),
        ("xor", "i32"),
    ]:
        yield moved(f"{how}_{element}", element, (8, 32), (12, 40), (0, 0), (6, 16), how=how)

    # TMA would fault on these stores, or write past a row, so the threads do them at run time.
    block, shape = (8, 32), (12, 40)
    for host in (False, True):
        for name, element, how, target in [
            ("above", "f32", "store", (-2, 0)),
            ("left", "f16", "store", (6, -8)),
            ("odd", "i64", "store", (1, 3)),
            ("add_above", "f16", "add", (-2, 16)),
            ("min_odd", "i32", "min", (0, 13)),
        ]:
            yield moved(f"{name}_{host}", element, block, shape, (0, 0), target, how=how, host=host)
        yield moved(f"ragged_{host}", "f32", (64,), (70,), (0,), (32,), host=host)
        yield moved(f"ragged_bytes_{host}", "i8", (256,), (301,), (0,), (64,), host=host)
        yield moved(f"ragged_sum_{host}", "i32", (64,), (70,), (0,), (32,), how="add", host=host)
        yield moved(f"empty_{host}", "f32", block, (0, 40), (0, 0), (0, 0), host=host, nan=True)
        yield moved(f"empty_line_{host}", "f16", (64,), (0,), (0,), (0,), host=host)

    # An access that TMA cannot do goes through pointers, and leaves the other alone.
    loads = {"wanted": (LOAD,), "unwanted": (REDUCE,), "remark": "this reduction"}
    stores = {"wanted": (STORE,), "unwanted": (LOAD,), "remark": "last index"}
    for host in (False, True):
        window = block, shape, (0, 0), (6, 16)
        yield moved(f"and_i64_{host}", "i64", *window, how="and", host=host, **loads)
        yield moved(f"max_{host}", "f32", *window, how="max", host=host, **loads)
        window = (2, 8, 32), (3, 12, 40), (2, 6, 19), (0, 0, 0)
        yield moved(f"odd_index_{host}", "f32", *window, host=host, **stores)
        yield moved(f"odd_index_nan_{host}", "f16", *window, host=host, nan=True, **stores)


MATMUL = Template("""
!a = !tt.tensordesc<tensor<64x32xf16>>
!b = !tt.tensordesc<tensor<32x32xf16>>
!c = !tt.tensordesc<tensor<64x32xf32>>
!sum = tensor<64x32xf32>
!offsets = tensor<32x32xi32>
!pointers = tensor<32x32x!tt.ptr<f16>>
tt.func public @kernel(%pa: !tt.ptr<f16> $aligned, %pb: !tt.ptr<f16> $aligned,
    %pc: !tt.ptr<f32> $aligned, %depths: !tt.ptr<i32>, %tiles: i32) {
  %c0 = arith.constant 0 : i32
  %c32 = arith.constant 32 : i32
  %c64 = arith.constant 64 : i32
  %rows = arith.constant $rows : i32
  %k = arith.constant $k : i32
  %k_long = arith.constant $k : i64
  %n_long = arith.constant 32 : i64
  %unit = arith.constant 1 : i64
  %zeros = arith.constant dense<0.0> : !sum
  %a = tt.make_tensor_descriptor %pa, [%rows, %k], [%k_long, %unit] : <f16>, <tensor<64x32xf16>>
  %b = tt.make_tensor_descriptor %pb, [%k, %c32], [%n_long, %unit] : <f16>, <tensor<32x32xf16>>
  %c = tt.make_tensor_descriptor %pc, [%rows, %c32], [%n_long, %unit] : <f32>, <tensor<64x32xf32>>
  %flat = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32>
  %offsets = tt.reshape %flat : tensor<1024xi32> -> !offsets
  %program = tt.get_program_id x : i32
  %programs = tt.get_num_programs x : i32
  %last = scf.for %i = %program to %tiles step %programs iter_args(%tile = %program) -> i32 : i32 {
    %depth_at = tt.addptr %depths, %tile : !tt.ptr<i32>, i32
    %depth = tt.load %depth_at : !tt.ptr<i32>
    %row = arith.muli %tile, %c64 : i32
    %total = scf.for %at = %c0 to %depth step %c32 iter_args(%sum = %zeros) -> !sum : i32 {
      %x = tt.descriptor_load %a[%row, %at] : !a -> tensor<64x32xf16>
      $load_b
      %next = tt.dot %x, %y, %sum : tensor<64x32xf16> * tensor<32x32xf16> -> !sum
      scf.yield %next : !sum
    }
    tt.descriptor_store %c[%row, %c0], %total : !c, !sum
    %following = arith.addi %tile, %programs : i32
    scf.yield %following : i32
  } $attributes
  tt.return
}
""")
B_BY_TMA = "%y = tt.descriptor_load %b[%at, %c0] : !b -> tensor<32x32xf16>"
B_TRANSPOSED = """%turned = tt.descriptor_load %b[%at, %c0] : !b -> tensor<32x32xf16>
      %y = tt.trans %turned {order = array<i32: 1, 0>} : tensor<32x32xf16> -> tensor<32x32xf16>"""
B_BY_POINTERS = """%skipped = arith.muli %at, %c32 : i32
      %first = tt.addptr %pb, %skipped : !tt.ptr<f16>, i32
      %splat = tt.splat %first : !tt.ptr<f16> -> !pointers
      %pointers = tt.addptr %splat, %offsets : !pointers, !offsets
      %y = tt.load %pointers : !pointers"""


def matmul(name, load_b, stages, warps=4, flatten=True, programs=3):
    """A persistent loop whose tiles differ in depth, from less than none to several rounds."""
    depths = np.array([5, 0, 1, -2, 7, 2, 3], np.int32) * 32
    rows, k = 64 * len(depths) - 5, int(depths.max())
    text = MATMUL.substitute(
        aligned=ALIGNED, rows=rows, k=k, load_b=load_b, attributes="{tt.flatten}" if flatten else ""
    )
    arrays = {"a": numbers((rows, k), "f16"), "b": numbers((k, 32), "f16")}
    arrays |= {"c": numbers((rows, 32), "f32"), "depths": depths}
    arguments = [*({"file": f"{array}.npy"} for array in arrays), len(depths)]
    remark = "starts the loads of the next" if flatten else f"by TMA in {stages} stages"
    flags = [f"--num-stages={stages}", f"--num-warps={warps}"]
    return Case(
        name, text, arrays, arguments, programs, flags, (LOAD, STORE), (), remark * (stages > 1)
    )


def specialized(case, remark):
    return replace(case, text=case.text.replace("tt.flatten", "tt.warp_specialize"), remark=remark)


def matmuls():
    yield matmul("unpipelined", B_BY_TMA, 1)
    yield matmul("two_stages", B_TRANSPOSED, 2, flatten=False)
    yield matmul("flattened", B_BY_TMA, 3)
    yield matmul("one_program", B_TRANSPOSED, 4, programs=1)
    yield matmul("idle_programs", B_BY_TMA, 3, programs=9)
    yield matmul("without_wgmma", B_TRANSPOSED, 3, warps=2)
    yield matmul("mixed", B_BY_POINTERS, 3)
    yield specialized(matmul("producer", B_BY_TMA, 3), "1 more warp")
    yield specialized(matmul("producer_of_two_slots", B_TRANSPOSED, 2, programs=1), "1 more warp")
    yield specialized(matmul("producer_of_pointers", B_BY_POINTERS, 4), "4 more warps")


ROWS = Template("""
!map = !tt.tensordesc<tensor<16x64xf32>>
!tile = tensor<16x64xf32>
tt.func public @kernel(%a: $parameter, %b: $parameter, %first: i32, %last: i32) {
  %c0 = arith.constant 0 : i32
  %c16 = arith.constant 16 : i32
  %c64 = arith.constant 64 : i32
  %stride = arith.constant 64 : i64
  %unit = arith.constant 1 : i64
  %zeros = arith.constant dense<0.0> : !tile
  %total = scf.for %row = %first to %last step %c16 iter_args(%sum = %zeros) -> !tile : i32 {
    $makers
    %x = tt.descriptor_load $source[%row, %c0] : !map -> !tile
    %next = arith.addf %sum, %x : !tile
    tt.descriptor_reduce add, $target[%c0, %c0], %next : !map, !tile
    tt.descriptor_store $target[%row, %c0], %next : !map, !tile
    scf.yield %next : !tile
  } {tt.num_stages = 3 : i32}
  tt.return
}
""")
MAKERS = """%c9 = arith.constant 9 : i32
    %end = arith.addi %row, %c9 : i32
    %from = tt.make_tensor_descriptor %a, [%end, %c64], [%stride, %unit] : <f32>, <!tile>
    %to = tt.make_tensor_descriptor %b, [%end, %c64], [%stride, %unit] : <f32>, <!tile>"""


def running_sums(name, first, last, host, **want):
    """Bulk stores to the same rows follow one another; each iteration may make its own maps."""
    shape = (128, 64)
    if host:
        text = ROWS.substitute(parameter="!map", makers="", source="%a", target="%b")
        buffers = [from_host("a", shape), from_host("b", shape)]
    else:
        pointer = f"!tt.ptr<f32> {ALIGNED}"
        text = ROWS.substitute(parameter=pointer, makers=MAKERS, source="%from", target="%to")
        buffers = [{"file": "a.npy"}, {"file": "b.npy"}]
    arrays = {"a": numbers(shape, "f32"), "b": numbers(shape, "f32")}
    want = want or {"wanted": (LOAD, STORE, REDUCE)}
    return Case(name, text, arrays, [*buffers, first, last], **want)


def loops():
    yield running_sums("host_pipeline", 0, 128, True, wanted=(LOAD,), remark="TMA in 3 stages")
    yield running_sums("one_trip", 32, 33, True)
    yield running_sums("inverted_bounds", 64, 0, True)
    yield running_sums("maps_in_a_loop", 0, 128, False)
    yield running_sums("cluster", 0, 128, True, flags=["--num-ctas=2"], wanted=(LOAD, STORE))


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{' '.join(map(str, command))}:\n{done.stderr}"
    return done


def check(case, folder, options):
    folder.mkdir(parents=True, exist_ok=True)
    kernel, launch = folder / "kernel.ttir", folder / "launch.json"
    kernel.write_text(case.text)
    launch.write_text(json.dumps({"grid": [case.programs, 1, 1], "args": case.arguments}))
    for name, contents in case.arrays.items():
        np.save(folder / name, contents)
    flags = ["--target=sm_90a", *case.flags]
    compiled = run("tt-compile", kernel, *flags, "--remarks", "--emit=ptx")
    assert case.remark in compiled.stderr, f"{case.name}: {compiled.stderr}"
    assert all(text in compiled.stdout for text in case.wanted), f"{case.name} lacks TMA"
    assert not any(text in compiled.stdout for text in case.unwanted), f"{case.name} has TMA"
    if options.assemble:
        run("tt-compile", kernel, *flags, "--emit=cubin", "-o", folder / "kernel.cubin")

    def results(label, *how):
        run("tt-run", kernel, "--launch", launch, "--out", folder / label, *how)
        return [np.load(folder / label / f"{name}.npy") for name in case.arrays]

    expected = results("ttir", "--device=ref")
    for device in ("ref", options.device):
        outputs = results(device, f"--device={device}", *flags)
        for found, wanted in zip(outputs, expected, strict=True):
            np.testing.assert_array_equal(found, wanted, f"{case.name} in {device}")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", default="sim")
    parser.add_argument("--assemble", action="store_true", help="also run ptxas")
    options = parser.parse_args()
    for case in [*moves(), *matmuls(), *loops()]:
        check(case, options.folder / case.name, options)


if __name__ == "__main__":
    main()
