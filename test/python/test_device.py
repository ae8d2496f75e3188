"""Whole programs with no GPU."""

import importlib.util
import inspect
import json

import numpy as np
import pytest
import triton
import triton.language as tl
from kernels import autotuned, matmul, python, run_matmul, run_scale, write_script
from simulated_gpu import Storage, Tensor

import tt_opt
from tt_opt import _device
from tt_opt._versions import triton_version

each_device = pytest.mark.parametrize("device", ["sim", "ref"])


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.fn)
    return first + next(index for index, line in enumerate(lines) if text in line)


@each_device
@pytest.mark.parametrize("target", [None, "sm_61", "sm_90a"])
def test_runs_as_the_target(device, target):
    before = triton.runtime.driver.active
    tt_opt.enable(target, device=device)
    assert run_matmul(BK=32).metadata.tt_opt_target == (target or "sm_80")
    run_scale()
    tt_opt.disable()
    assert triton.runtime.driver.active is before


@each_device
def test_scalars_and_printing(device, capsys):
    @triton.jit
    def shows(out, empty, half: tl.float16, flag):
        tl.store(out, tl.where(flag, half, 0))
        tl.device_print("got", tl.load(out))

    tt_opt.enable(device=device)
    out = Tensor(np.zeros(1, "f4"))
    shows[(1,)](out, Tensor(np.zeros(0, "f4")), 1.5, True, num_warps=1)
    assert out.array[0] == 1.5 and "got: 1.5" in capsys.readouterr().out


@each_device
@pytest.mark.skipif(triton_version() < (3, 4), reason="its launcher takes no bf16")
def test_bf16_scalar_is_cut_as_the_launcher_cuts_it(device, tmp_path):
    @triton.jit
    def puts(out, value: tl.bfloat16):
        tl.store(out, value)

    tt_opt.enable(device=device)
    out = Tensor(np.zeros(1, "f4"))
    with tt_opt.capture(tmp_path / "launches") as launches:
        puts[(1,)](out, 0.1)
    captured = json.loads((launches[0] / "launch.json").read_text())["args"][1]
    assert out.array[0] == captured == 0.099609375


def with_own_storage(array):
    """As torch.from_dlpack gives it."""
    storage = Storage(0)
    storage.bytes = array.view("u1")
    return Tensor(array, storage=storage)


@each_device
@pytest.mark.parametrize(
    ("first", "second"),
    [(np.s_[4:], np.s_[8:]), (np.s_[:], np.s_[8:]), (np.s_[:4], np.s_[:]), (np.s_[4:], np.s_[1:])],
)
def test_storages_that_overlap(device, first, second):
    @triton.jit
    def bumps(x, y):
        i = tl.arange(0, 4)
        tl.store(x + i, tl.load(x + i) + 1)
        tl.store(y + i, tl.load(y + i) + 2)

    tt_opt.enable(device=device)
    whole, expected = Tensor(np.arange(12, dtype="i4")).array, np.arange(12)
    expected[first][:4] += 1
    expected[second][-4:] += 2
    bumps[(1,)](with_own_storage(whole[first]), with_own_storage(whole[second])[-4:])
    np.testing.assert_array_equal(whole, expected)


@each_device
def test_missing_mask(device):
    @triton.jit
    def overruns(x):
        i = tl.arange(0, 64)
        tl.store(x + i, i)

    tt_opt.enable(device=device)
    where = f"test_device.py:{line_of(overruns, 'tl.store')}:"
    with pytest.raises(tt_opt.KernelFaultError, match=f"{where}.*out-of-bounds store"):
        overruns[(1,)](Tensor(np.zeros(60, "i4")))


@each_device
def test_autotuning_takes_the_first_that_fits(device, tmp_path):
    tt_opt.enable(device=device)
    keeps = {"cache_results": True} if triton_version() >= (3, 4) else {}
    tuned = autotuned(matmul, [triton.Config({"BK": size}) for size in (2048, 64, 32)], **keeps)
    with tt_opt.capture(tmp_path / "launches") as launches:
        run_matmul(tuned, dtype="f2", result="f4", shape=(32, 32, 2048))
    assert tuned.best_config.kwargs == {"BK": 64} and len(launches) == 1
    assert not list(tmp_path.rglob("*.autotune.json"))


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="it needs PyTorch")
def test_program_that_asks_for_cuda(tmp_path):
    tt_opt.disable()
    script = write_script(
        tmp_path,
        """
        import io, pytest, torch, triton, triton.language as tl
        from torch.utils.checkpoint import checkpoint

        @triton.jit
        def twice(x, y):
            i = tl.arange(0, 8)
            tl.store(y + i, tl.load(x + i) * 2)

        class Twice(torch.autograd.Function):
            @staticmethod
            def forward(context, x):
                assert x.is_cuda
                y = torch.empty(8, dtype=x.dtype, device="cuda")
                twice[(1,)](x.contiguous(), y)
                return y
            backward = forward

        def test_all():
            assert torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0)
            device = triton.runtime.driver.active.get_active_torch_device()
            on_host = torch.arange(8.0)
            x = on_host.cuda()
            twice[(1,)](x, x)
            assert on_host[1] == 1 and x[1] == 2 and x.to("cuda") is x
            assert (x + 1).device == device and x.cpu().device == on_host.device != device
            assert not on_host.copy_(x).is_cuda and x.to(torch.float16).is_cuda
            with torch.device("cuda"):
                assert torch.ones(2).is_cuda
            generator = torch.Generator(device="cuda").manual_seed(0)
            x = torch.randn(8, device=device, generator=generator).bfloat16().requires_grad_()
            Twice.apply(x).sum().backward()
            assert x.grad.is_cuda and x.grad.tolist() == [2] * 8
            layer = torch.nn.Linear(8, 8).to("cuda")
            Twice.apply(layer(x.float())).sum().backward()
            torch.optim.AdamW(layer.parameters()).step()
            assert layer.weight.is_cuda and layer.bias.grad.tolist() == [2] * 8
            norm = torch.nn.LayerNorm(8).to("cuda", torch.bfloat16)
            norm(torch.randn(4096, 8, device=device).bfloat16()).sum().backward()
            assert norm.bias.grad.is_cuda and norm.bias.grad.tolist() == [4096] * 8
            assert triton.testing.do_bench(lambda: twice[(1,)](x, x), 1, 1) > 0

        def test_custom_operator():
            @torch.library.custom_op("test::twice", mutates_args=(), device_types="cuda")
            def doubled(x: torch.Tensor) -> torch.Tensor:
                return Twice.forward(None, x)
            doubled.register_kernel("cpu", lambda x: x * 3)
            assert doubled(torch.ones(8, device="cuda")).tolist() == [2] * 8
            assert doubled(torch.ones(8)).tolist() == [3] * 8

        def test_moves_copy():
            host, gpu = torch.ones(8), torch.ones(8, device="cuda")
            for source, moved, is_cuda in [
                (host, torch.as_tensor(host, device="cuda"), True),
                (host, torch.as_tensor(host.numpy(), device="cuda"), True),
                (host, torch.asarray(host, device="cuda"), True),
                (host, torch.asarray(host.numpy(), device="cuda"), True),
                (host, host.type_as(gpu), True),
                (host, host.pin_memory(), False),
                (gpu, torch.as_tensor(gpu, device="cpu"), False),
                (gpu, torch.asarray(gpu, device="cpu"), False),
                (gpu, gpu.type_as(other=host), False),
            ]:
                moved += 1
                assert source[0] == 1 and moved[0] == 2 and moved.is_cuda == is_cuda
            assert torch.as_tensor(gpu, device="cuda") is gpu and torch.as_tensor(host) is host
            with pytest.raises(ValueError):
                torch.asarray(host, device="cuda", copy=False)
            image = torch.zeros(2, 3, 4, 5).cuda(memory_format=torch.channels_last)
            assert image.stride() == (60, 1, 15, 3)
            assert image.cpu(memory_format=torch.contiguous_format).is_contiguous()

        @pytest.mark.parametrize("reentrant", [False, True])
        def test_checkpoint(reentrant):
            x = torch.ones(8, device="cuda", requires_grad=True)
            y = checkpoint(lambda x: Twice.apply(x * x), x, use_reentrant=reentrant)
            y.sum().backward()
            assert x.grad.tolist() == [4] * 8

        def test_load():
            for saved, place, loaded in [
                ("cpu", "cuda", "cuda"),
                ("cpu", lambda storage, _: storage.cuda(), "cuda"),
                ("cuda", None, "cuda"),
                ("cuda", "cpu", "cpu"),
                ("cpu", None, "cpu"),
            ]:
                torch.save(torch.ones(2, device=saved), file := io.BytesIO())
                x = torch.load(io.BytesIO(file.getvalue()), map_location=place)
                assert x.device.type == loaded and x.tolist() == [1, 1]

        def test_random_state():
            with torch.random.fork_rng():
                first = torch.rand(2, device="cuda")
            states = torch.cuda.get_rng_state_all()
            assert torch.equal(torch.rand(2, device="cuda"), first)
            torch.cuda.set_rng_state_all(states)
            assert torch.equal(torch.rand(2, device="cuda"), first)
        """,
    )
    done = python("-m", "tt_opt", "--device=sim", "--target", "90", "-m", "pytest", script)
    assert "7 passed" in done.stdout, done.stdout + done.stderr


def test_two_programs_that_store_to_one_address():
    @triton.jit
    def collides(x):
        tl.store(x, tl.program_id(0))

    tt_opt.enable(device="sim")
    where = f"test_device.py:{line_of(collides, 'tl.store')}:"
    with pytest.raises(tt_opt.KernelFaultError, match=f"{where}.*race"):
        collides[(2,)](Tensor(np.zeros(1, "i4")))


@pytest.mark.skipif(triton_version() < (3, 6), reason="its Gluon differs")
def test_gluon_that_does_not_wait():
    from triton.experimental import gluon
    from triton.experimental.gluon import language as gl
    from triton.experimental.gluon.language.nvidia.ampere import async_copy

    start = getattr(async_copy, "async_load", None) or async_copy.async_copy_global_to_shared

    @gluon.jit
    def staged(x, y, WAITS: gl.constexpr, START: gl.constexpr):
        layout: gl.constexpr = gl.BlockedLayout([1], [32], [4], [0])
        i = gl.arange(0, 128, layout)
        buffer = gl.allocate_shared_memory(gl.float32, [128], gl.SwizzledSharedLayout(1, 1, 1, [0]))
        START(buffer, x + i)
        async_copy.commit_group()
        if WAITS:
            async_copy.wait_group(0)
        gl.store(y + i, buffer.load(layout))

    x, y = Tensor(np.arange(128, dtype="f4")), Tensor(np.zeros(128, "f4"))
    where = f"test_device.py:{line_of(staged, 'buffer.load')}:"
    for device in ("sim", "ref"):
        tt_opt.enable(device=device)
        staged[(1,)](x, y, True, start)
        np.testing.assert_array_equal(y.array, x.array)
        with pytest.raises(tt_opt.KernelFaultError, match=where):
            staged[(1,)](x, y, False, start)


@pytest.mark.skipif(triton_version() != (3, 6), reason="its Gluon differs")
def test_gluon_partition_that_skips_its_barrier():
    from triton.experimental import gluon
    from triton.experimental.gluon import language as gl
    from triton.experimental.gluon.language.nvidia.hopper import mbarrier

    @gluon.jit
    def produce(x, buffer, full):
        buffer.store(gl.load(x + gl.arange(0, 128, gl.BlockedLayout([1], [32], [4], [0]))))
        mbarrier.arrive(full, count=1)

    @gluon.jit
    def consume(y, buffer, full, WAITS: gl.constexpr):
        layout: gl.constexpr = gl.BlockedLayout([1], [32], [4], [0])
        if WAITS:
            mbarrier.wait(full, 0)
        gl.store(y + gl.arange(0, 128, layout), buffer.load(layout))

    @gluon.jit
    def relay(x, y, WAITS: gl.constexpr):
        buffer = gl.allocate_shared_memory(gl.float32, [128], gl.SwizzledSharedLayout(1, 1, 1, [0]))
        full = gl.allocate_shared_memory(gl.int64, [1], mbarrier.MBarrierLayout())
        mbarrier.init(full, count=1)
        gl.warp_specialize(
            [(produce, (x, buffer, full)), (consume, (y, buffer, full, WAITS))], [4], [64]
        )

    x, y = Tensor(np.arange(128, dtype="f4")), Tensor(np.zeros(128, "f4"))
    where = rf"test_device.py:{line_of(consume, 'buffer.load')}\b"
    for device in ("sim", "ref"):
        tt_opt.enable("sm_90a", device=device)
        relay[(1,)](x, y, True)
        np.testing.assert_array_equal(y.array, x.array)
        with pytest.raises(tt_opt.KernelFaultError, match=where):
            relay[(1,)](x, y, False)


def test_dump_has_machine_code(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_KERNEL_DUMP", "1")
    monkeypatch.setenv("TRITON_DUMP_DIR", str(tmp_path))
    tt_opt.enable(device="sim")
    assert run_scale().asm["cubin"]


def test_cubin_alone_is_refused(monkeypatch):
    monkeypatch.setenv("TRITON_STORE_BINARY_ONLY", "1")
    tt_opt.enable(device="sim")
    with pytest.raises(tt_opt.CompileError, match="unset TRITON_STORE_BINARY_ONLY"):
        run_scale()


def test_launch_leaves_what_another_thread_wrote_meanwhile(monkeypatch):
    @triton.jit
    def fill(out):
        tl.store(out + tl.arange(0, 4), 7)

    def run_and_write(*arguments, run=_device.run_kernel_file):
        run(*arguments)
        out.array[4:] = 9

    out = Tensor(np.zeros(8, "i4"))
    monkeypatch.setattr(_device, "run_kernel_file", run_and_write)
    fill[(1,)](out)
    assert list(out.array) == [7] * 4 + [9] * 4
