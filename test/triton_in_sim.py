#!/usr/bin/env python3
"""Proves the simulator on PTX that it had no part in: Triton's, for each case of a corpus.

    triton_in_sim.py [--bin build/bin] [--hopper] CORPUS [CASE...]

Needs Triton 3.6 and no GPU, and skips without Triton. A case passes if its buffers come out right
and the sanitizer is silent, or if it is listed below and still goes wrong.
"""

import argparse
import importlib
import importlib.util
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

# Each was traced in Triton's own output.
BUGS_EVERYWHERE = {
    "language/cast_e5m2": "widens to bf16 by scaling, which makes infinities and NaNs finite",
    "language/cast_rtz_e4m3": "does not compile: no rounding toward zero to e4m3",
    "memory/masked_aligned": "fills four masked i8 with one sign-extended -3",
    "reports/column_cumsum_scales_dot": "does not compile",
    "reports/flattened_loop_with_inverted_bounds": "runs a loop of negative trip count once",
    "reports/gather_wider_than_source": "does not compile",
    "reports/negative_range_div_and_rem": "takes quotients below zero to be constant in groups",
    "reports/row_starts_from_varying_modulus": "loads 16 bytes from a misaligned address",
    "reports/running_sum_read_inside_loop": "stores a running sum's first value on every trip",
}
BUGS_BEFORE_HOPPER = {
    "language/cast_e4m3": "narrows f32 through cvt.rz.f16, and so rounds twice",
    "reports/e5m2_ties_to_even": "narrows by adding half a step, so ties go away from zero",
}
BUGS_ON_HOPPER = {
    "faults/s8_to_f32_dot": "redefines the A registers of a wgmma in flight",
    "matmul/i8_to_f16": "redefines the A registers of a wgmma in flight",
    "memory/descriptor_gather_scatter": "emits gather4, which sm_90a lacks",
    "reports/pipelined_tile_summed_and_multiplied": "refills a tile that a wgmma still reads",
}


def compile_case(case, launch, folder, hopper):
    import triton
    from triton.backends.compiler import GPUTarget
    from triton.backends.nvidia.compiler import CUDABackend

    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    os.environ["TRITON_CACHE_DIR"] = str(folder / "cache")
    text = (case / "kernel.ttir").read_text()
    CUDABackend.make_cubin = lambda *_: b""
    if "tensordesc" in text and not hopper:  # A .ttir skips the stage that makes these pointers.
        to_gpu = CUDABackend.make_ttgir
        CUDABackend.make_ttgir = lambda _, module, *rest: to_gpu(
            CUDABackend.make_ttir(module, *rest), *rest
        )
    kernel = triton.compile(
        str(case / "kernel.ttir"),
        target=GPUTarget("cuda", 90 if hopper else 89 if "f8E4M3" in text else 80, 32),
        options={key: launch[key] for key in ("num_warps", "num_stages")},
    )
    (folder / "kernel.ptx").write_text(kernel.asm["ptx"])
    (folder / "kernel.json").write_text(json.dumps(kernel.metadata._asdict(), default=vars))


def what_goes_wrong(case, options, verdict):
    import numpy

    tt_run = options.bin / "tt-run"
    launch = json.loads((case / "launch.json").read_text())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # In a process of its own, since Triton may abort.
        compiler = multiprocessing.get_context("fork").Process(
            target=compile_case, args=(case, launch, folder, options.hopper)
        )
        compiler.start()
        compiler.join()
        if compiler.exitcode:
            return "Triton does not compile it"
        command = [tt_run, folder / "kernel.ptx", "--device=sim", "--out", folder / "out"]
        done = subprocess.run(
            [*command, "--launch", case / "launch.json"], capture_output=True, text=True
        )
        if done.returncode:
            return done.stderr.partition("\n")[0] or f"exit status {done.returncode}"
        files = {argument["file"] for argument in launch["args"] if isinstance(argument, dict)}
        return verdict.mismatch(case, {file: numpy.load(folder / "out" / file) for file in files})


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", type=Path, help="holds verdict.py and folders of cases")
    parser.add_argument("cases", nargs="*", help="such as matmul or matmul/f64; default: all")
    parser.add_argument("--bin", type=Path, default=Path("build/bin"))
    parser.add_argument("--hopper", action="store_true", help="sm_90a, not sm_80 and sm_89")
    options = parser.parse_args()
    if not importlib.util.find_spec("triton"):
        print("Triton is not installed: skipped")
        return 0
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(options.corpus))
    verdict = importlib.import_module("verdict")
    importlib.import_module("triton.runtime.cache").triton_key()  # slow, so done before forking
    folders = [options.corpus / name for name in options.cases] or [options.corpus]
    cases = sorted(path.parent for folder in folders for path in folder.rglob("launch.json"))
    bugs = BUGS_EVERYWHERE | (BUGS_ON_HOPPER if options.hopper else BUGS_BEFORE_HOPPER)
    failed = 0
    for case in cases:
        name = case.relative_to(options.corpus).as_posix()
        wrong = what_goes_wrong(case, options, verdict)
        if wrong and name in bugs:
            print(f"known {name}: Triton {bugs[name]}")
        elif wrong or name in bugs:
            print(f"FAIL {name}: {wrong or 'is right, though listed as a bug of Triton'}")
            failed += 1
    print(f"{len(cases) - failed} passed, {failed} failed")
    return int(failed > 0 or not cases)


if __name__ == "__main__":
    sys.exit(main())
