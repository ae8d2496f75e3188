"""Every atomic on every type: neighbours that share a word, masks, old values and contention."""

import numpy as np
from compare import FLOATS, INTEGERS, Kernel, main, random_bits, storage, width

COUNT = 512
INTEGER_OPERATIONS = ["and", "or", "xor", "add", "max", "min", "umax", "umin"]
ORDERINGS = ["relaxed, gpu", "acquire, cta", "release, sys", "acq_rel, gpu"]


def moderate(type_):
    """Floats far from the subnormals, which the GPU's f32 atomics flush to zero."""
    bits = random_bits(type_, COUNT)
    if type_ not in FLOATS:
        return bits
    unit = storage(type_).type(2 ** (width(type_) - 3))
    return bits & ~(unit + unit) | unit


def atomic(kernel, head, *values):
    names = ", ".join(name for name, _ in values)
    types = ", ".join(kernel.tensor(type_) for _, type_ in values)
    result = values[1][1]
    return kernel.define(f"{head}, {names} : ({types}) -> {kernel.tensor(result)}", result)


def build(type_, block):
    kernel = Kernel(f"atomic_{type_}_{block}", COUNT, block)
    x = kernel.load(type_, moderate(type_))
    mask = kernel.load("i1", random_bits("i1", COUNT))
    is_on = kernel.buffers[-1][1] == 1
    for i, operation in enumerate(["exch", *(["fadd"] if type_ in FLOATS else INTEGER_OPERATIONS)]):
        for j, masks in enumerate([[], [mask]]):
            head = f"tt.atomic_rmw {operation}, {ORDERINGS[(2 * i + j) % len(ORDERINGS)]}"
            old = atomic(kernel, head, kernel.pointers(type_, moderate(type_)), x, *masks)
            kernel.check_last_buffer(head)
            kernel.check(f"result of {head}", old, where=is_on if masks else True)

    memory = moderate(type_)
    expected = kernel.load(type_, np.where(is_on, memory, moderate(type_)))
    pointers = kernel.pointers(type_, memory)
    kernel.check_last_buffer("cas")
    kernel.check(
        "result of cas", atomic(kernel, "tt.atomic_cas acq_rel, gpu", pointers, expected, x)
    )

    # Four threads add 1 to each element, which is exact in every type.
    bins = kernel.apply("arith.remui", kernel.index, kernel.constant(COUNT // 4, "i32"))
    head, one = ("fadd", 1.0) if type_ in FLOATS else ("add", 1)
    pointers = kernel.pointers(type_, np.zeros(COUNT), bins)
    atomic(kernel, f"tt.atomic_rmw {head}, relaxed, gpu", pointers, kernel.constant(one, type_))
    kernel.check_last_buffer("contended sum")
    return kernel


main(lambda: (build(type_, block) for type_ in INTEGERS + FLOATS for block in (512, 64)))
