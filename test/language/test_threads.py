"""Kernels in which threads go different ways, by a branch of their own or of the compiler's."""

import numpy as np
import pytest
import triton
import triton.language as tl
from launching import assert_same, each, kernel_of, run

from tt_opt import KernelFaultError


@pytest.fixture
def simulated(request):
    if request.config.getoption("gpu") == "cuda":
        pytest.skip("a GPU prints by itself, and does not survive an assertion")


@triton.jit
def thread_number():
    return tl.inline_asm_elementwise("mov.u32 $0, %tid.x;", "=r", [], tl.int32, True, 1)


def test_no_barrier_is_copied_under_a_test_of_the_thread():
    @triton.jit
    def kernel(x, out):
        r = tl.arange(0, 1024)
        at = x + 96 + ((thread_number() - 1) * 1024 + r) % 96
        first = tl.load(at)
        tl.debug_barrier()
        tl.store(out + r, first + tl.load(at + 192))

    out = np.zeros(1024, "i4")
    run(kernel, np.ones(384, "i4"), out)
    assert_same(out, 2)


def test_no_barrier_is_put_under_a_test_of_a_carried_thread():
    @triton.jit
    def put(p):
        store: tl.constexpr = "st.global.b32 [$1], 1; mov.u32 $0, 0;"
        tl.inline_asm_elementwise(store, "=r,l", [p.to(tl.int64)], tl.int32, False, 1)

    @triton.jit
    def kernel(out, trips, n):
        i = thread_number()
        for _ in range(trips):
            if i < n:
                put(out + i)
                put(out + 512 + i)
            i += 128
        tl.debug_barrier()

    out = np.zeros(1024, "i4")
    run(kernel, out, 2, 200)
    assert out.sum() == 400


@triton.jit(noinline=True)
def called_thread():
    return thread_number()


@triton.jit
def count_in_first(out, thread):
    if thread < 1:
        tl.store(out, 1)
        tl.store(out + 1, tl.load(out) + 1)


@triton.jit(noinline=True)
def called_count(out, thread):
    count_in_first(out, thread)


@each(call=["count_in_first(out, called_thread())", "called_count(out, thread_number())"])
def test_no_barrier_under_a_test_of_the_thread_that_crosses_a_call(call):
    body = f"{call}\ntl.store(out + 2, tl.sum(tl.arange(0, 128)))"
    helpers, out = [thread_number, called_thread, count_in_first, called_count], np.zeros(3, "i4")
    run(kernel_of(["out"], body, helpers), out)
    assert_same(out, [1, 2, 127 * 64])


@pytest.mark.usefixtures("simulated")
def test_one_thread_prints(capsys):
    run(kernel_of([], "if thread_number() == 5:\n    tl.device_print('here', 7)", [thread_number]))
    assert capsys.readouterr().out.count("here: 7") == 1


def test_warp_stays_together_between_two_ops_of_its_first_thread():
    @triton.jit
    def kernel(x, out):
        values = tl.load(x + tl.arange(0, 32))
        tl.device_print("min", tl.min(values))
        tl.device_print("max", tl.max(values))
        tl.store(out, tl.max(values))

    out = np.zeros(1, "i4")
    run(kernel, np.arange(32, dtype="i4"), out)
    assert out[0] == 31


@pytest.mark.usefixtures("simulated")
def test_bad_index_is_reported_before_another_thread_uses_it():
    @triton.jit
    def kernel(indices, table, out, size):
        rows, columns = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
        index = tl.load(indices + rows)
        tl.device_assert(index < size, "no such row")
        tl.store(out + rows * 64 + columns, tl.load(table + index * 64 + columns))

    indices, (table, out) = np.zeros(64, "i4"), np.zeros((2, 4096), "f4")
    indices[40] = 1 << 20
    with pytest.raises(KernelFaultError, match="no such row"):
        run(kernel, indices, table, out, 64, debug=True)


def test_pure_assembly_with_a_barrier_keeps_the_warps():
    @triton.jit
    def kernel(x):
        COUNT: tl.constexpr = "{.reg .pred p; setp.ne.s32 p, $1, 0; bar.red.popc.u32 $0, 0, p;}"
        each = x + tl.arange(0, 256)
        tl.store(each, tl.inline_asm_elementwise(COUNT, "=r,r", [tl.load(each)], tl.int32, True, 1))

    x = np.ones(256, "i4")
    run(kernel, x, num_warps=8)
    assert_same(x, 256)
