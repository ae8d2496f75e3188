"""Runs real programs on a GPU under `python -m tt_opt`, and checks that only tt-opt compiled them.

    python test/gpu/check.py [FILTER]

Needs torch, sageattention 1.0.6, liger-kernel and tt_opt. The parts run at once, so the times that
the workloads print mean nothing.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BENCH = Path(__file__).resolve().parents[2] / "bench"
WORKLOAD_FILTERS = [
    "matmul_f16",
    "matmul_bf16",
    "matmul_e4m3",
    "matmul_i8",
    "int_mm",
    "s8_to",
    "i8_weights",
]
WORKLOAD_FILTERS += ["attention", "softmax", "layer_norm", "cumsum", "transpose"]
TIME_LIMIT = 240


def training():
    import torch

    sys.path.append(str(BENCH))
    from transformer import Size, trainer

    def same_losses():
        size = Size(batch=4, length=128, width=256, vocabulary=1000)
        steps = [trainer(size, compiled, in_bf16=False) for compiled in (True, False)]
        ours, eager = ([step() for _ in range(20)] for step in steps)
        print(f"losses {ours[0]:.5f} to {ours[-1]:.5f}; eager {eager[0]:.5f} to {eager[-1]:.5f}")
        torch.testing.assert_close(ours, eager, rtol=1e-4, atol=0)
        assert ours[-1] < ours[0]

    # Without this wait, the first kernels are compiled here rather than by the workers.
    from torch._inductor.async_compile import AsyncCompile

    AsyncCompile.warm_pool()
    AsyncCompile.wait_pool_ready()
    yield "training", same_losses


def capturing():
    import numpy as np
    import torch

    import tt_opt

    def replay():
        x = torch.randn(64, 300, device="cuda")
        with tempfile.TemporaryDirectory() as folder, tt_opt.capture(folder) as saved:
            want = torch.compile(lambda x: (2 * x).softmax(1))(x).flatten().cpu().numpy()
            command = ["tt-run", saved[-1] / "kernel.ttir", "--launch", saved[-1] / "launch.json"]
            subprocess.run([*command, "--out", f"{folder}/out"], check=True)
            got = np.load(f"{folder}/out/buffer1.npy")
            np.testing.assert_allclose(got, want, rtol=1e-4)

    yield "capture", replay


def run_checks(kind, *arguments):
    import libraries
    import torch

    torch.manual_seed(0)
    makers = {"training": training, "capture": capturing, "sage": libraries.sageattention}
    checks = libraries.liger(getattr(torch, *arguments)) if kind == "liger" else makers[kind]()
    outcomes = []
    for name, check in checks:
        try:
            check()
            outcomes.append(True)
        except Exception:
            print(f"{name}: {traceback.format_exc(-2)}")
            outcomes.append(False)
    print(f"{sum(outcomes)} of {len(outcomes)} checks hold")
    return all(outcomes)


def parts():
    """The arguments of `python -m tt_opt`, by name."""
    this = [__file__, "--part"]
    yield "training", [*this, "training"]
    yield "capture", [*this, "capture"]
    for target in ("sm_61", "sm_70", "sm_75"):
        yield f"sageattention {target}", ["--target", target, *this, "sage"]
    yield "sageattention", [*this, "sage"]
    for dtype in ("float32", "bfloat16"):
        yield f"liger {dtype}", [*this, "liger", dtype]
    for name in WORKLOAD_FILTERS:
        yield f"workloads {name}", [BENCH / "workloads.py", name]


def run_part(name, arguments):
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "TRITON_CACHE_DIR": cache, "TORCHINDUCTOR_CACHE_DIR": cache}
        environment["TORCHINDUCTOR_COMPILE_THREADS"] = "4"
        command = ["timeout", str(TIME_LIMIT), sys.executable, "-m", "tt_opt", *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        files = [ptx.with_suffix(".json") for ptx in Path(cache).rglob("*.ptx")]
        targets = [json.loads(f.read_text()).get("tt_opt_target") for f in files if f.exists()]
    passed = done.returncode == 0 and bool(targets) and None not in targets
    report = (
        f"{'ok' if passed else 'FAIL'} {name}: {len(targets)} kernels for {set(targets)} "
        f"in {time.monotonic() - start:.0f} s\n{done.stdout[-3000:]}"
    )
    print(report + ("" if passed else done.stderr[-1500:]), end="", flush=True)
    return passed


def main():
    if sys.argv[1:2] == ["--part"]:
        sys.exit(not run_checks(*sys.argv[2:]))
    chosen = [part for part in parts() if "".join(sys.argv[1:]) in part[0]]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(lambda part: run_part(*part), chosen))
    print(f"{sum(outcomes)} passed, {outcomes.count(False)} failed")
    sys.exit(not outcomes or not all(outcomes))


if __name__ == "__main__":
    main()
