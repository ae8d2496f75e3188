#!/usr/bin/env python3
"""Runs what Triton makes of each case of a corpus in the simulator.

    triton_in_sim.py [--stage ptx|ttgir] [--capability 80] [--dots] [--keep DIR] CORPUS [CASE...]

Triton's PTX proves the simulator on code that it had no part in. Triton's TTGIR proves our back end
on layouts and schedules that our passes never choose.

Needs Triton 3.6 and no GPU, and skips without Triton. A case passes if its buffers come out right
and the sanitizer is silent, or if it is listed below and still goes wrong in the way listed.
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

WRONG, NOT_COMPILED, IN_FLIGHT = " wrong, first ", "Triton does not compile it", "a wait is missing"

NO_SCATTER = "scatters by TMA, which ptxas too refuses for sm_120a"

# Each was traced in Triton's own output: the first stage that is wrong, how that shows, and why.
BUGS_EVERYWHERE = {
    "inductor/llama_22": ("ptx", "race", "has a spare warp load, for nothing, what another stores"),
    "language/cast_e5m2": ("ptx", WRONG, "widens to bf16 by scaling, so infinities become finite"),
    "language/cast_rtz_e4m3": ("ptx", NOT_COMPILED, "has no rounding toward zero to e4m3"),
    "memory/masked_aligned": ("ptx", WRONG, "fills four masked i8 with one sign-extended -3"),
    "reports/column_cumsum_scales_dot": ("ptx", NOT_COMPILED, "fails to compile"),
    "reports/flattened_loop_with_inverted_bounds": ("ttgir", WRONG, "runs an empty loop once"),
    "reports/gather_wider_than_source": ("ttgir", NOT_COMPILED, "fails to compile"),
    "reports/negative_range_div_and_rem": ("ptx", WRONG, "misjudges runs of negative quotients"),
    "reports/row_starts_from_varying_modulus": ("ptx", "misaligned", "loads 16 bytes at a time"),
    "reports/running_sum_read_inside_loop": ("ttgir", WRONG, "stores the sum's first value always"),
}
BUGS_BEFORE_HOPPER = {
    "language/cast_e4m3": ("ptx", WRONG, "narrows f32 through cvt.rz.f16, and so rounds twice"),
    "reports/e5m2_ties_to_even": ("ptx", WRONG, "adds half a step, so ties go away from zero"),
}
BUGS_ON_HOPPER = {
    "faults/s8_to_f32_dot": ("ptx", IN_FLIGHT, "redefines the A registers of a running wgmma"),
    "matmul/i8_to_f16": ("ptx", IN_FLIGHT, "redefines the A registers of a running wgmma"),
    "memory/descriptor_gather_scatter": ("ttgir", "gather", "gathers by TMA, which sm_90a cannot"),
    "reports/pipelined_tile_summed_and_multiplied": ("ttgir", IN_FLIGHT, "refills a tile too soon"),
}
BUGS_ON_SM_100 = {
    "reports/pipelined_load_with_nonzero_fill": ("ttgir", IN_FLIGHT, "refills a tile too soon"),
}
BUGS_ON_SM_120 = {
    "descriptors/gather": ("ttgir", "scatter4", NO_SCATTER),
    "memory/descriptor_gather_scatter": ("ttgir", "scatter4", NO_SCATTER),
    "scaled/packed_across_k": ("ptx", WRONG, "gives mma.sync pairs along M and N as pairs along K"),
}
BUGS_BY_CAPABILITY = {
    80: BUGS_BEFORE_HOPPER,
    90: BUGS_ON_HOPPER,
    100: BUGS_ON_SM_100,
    120: BUGS_ON_SM_120,
}


def known_bugs(options):
    bugs = BUGS_EVERYWHERE | BUGS_BY_CAPABILITY[options.capability]
    return {name: bug for name, bug in bugs.items() if bug[0] in ("ttgir", options.stage)}


def source_of(case):
    """A Gluon kernel has no TTIR, and is written for sm_100a."""
    return case / "kernel.ttir" if (case / "kernel.ttir").exists() else case / "kernel.ttgir"


def compile_case(case, kernel, capability):
    """Writes `kernel`, whose suffix names the last stage to run."""
    from triton._C.libtriton import ir
    from triton.backends.compiler import GPUTarget
    from triton.backends.nvidia.compiler import CUDABackend

    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    source = source_of(case)
    text = source.read_text()
    launch = json.loads((case / "launch.json").read_text())
    if kernel.suffix == ".ptx" and "f8E4M3" in text:
        capability = max(capability, 89)
    backend = CUDABackend(GPUTarget("cuda", capability, 32))
    keys = ("num_warps", "num_stages", "num_ctas")
    options = backend.parse_options({key: launch[key] for key in keys if key in launch})
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    code = ir.parse_mlir_module(str(source), context)
    code.context = context
    stages = [backend.make_ttgir] if source.suffix == ".ttir" else []
    if "tensordesc" in text and capability < 90:  # This stage turns descriptors into pointers.
        stages.insert(0, backend.make_ttir)
    if kernel.suffix == ".ptx":
        stages += [backend.make_llir, backend.make_ptx]
    metadata = dict(vars(options))
    for stage in stages:
        code = stage(code, metadata, options, capability)
    kernel.with_suffix(".json").write_text(json.dumps(metadata, default=vars))
    kernel.write_text(str(code))


def what_goes_wrong(case, kernel, options, verdict):
    import numpy

    if not kernel.exists():
        kernel.parent.mkdir(parents=True, exist_ok=True)
        # In a process of its own, since Triton may abort.
        compiler = multiprocessing.get_context("fork").Process(
            target=compile_case, args=(case, kernel, options.capability)
        )
        compiler.start()
        compiler.join()
        if compiler.exitcode:
            return "Triton does not compile it"
    launch = case / "launch.json"
    with tempfile.TemporaryDirectory() as out:
        command = [options.bin / "tt-run", kernel, "--device=sim", "--launch", launch, "--out", out]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            return done.stderr.partition("\n")[0] or f"exit status {done.returncode}"
        arguments = json.loads(launch.read_text())["args"]
        files = {argument["file"] for argument in arguments if isinstance(argument, dict)}
        return verdict.mismatch(case, {file: numpy.load(Path(out) / file) for file in files})


def count_failures(cases, kernels, options):
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(options.corpus))
    verdict = importlib.import_module("verdict")
    bugs = known_bugs(options)
    file = f"sm_{options.capability}.{options.stage}"
    failed = 0
    for case in cases:
        name = case.relative_to(options.corpus).as_posix()
        wrong = what_goes_wrong(case, kernels / name / file, options, verdict)
        stage, symptom, cause = bugs.get(name, (None, None, None))
        if wrong and symptom and symptom in wrong:
            print(f"known {name}: Triton's {stage} {cause}", flush=True)
        elif wrong or name in bugs:
            print(f"FAIL {name}: {wrong or 'is right, though listed as a bug'}", flush=True)
            failed += 1
    return failed


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("corpus", type=Path, help="holds verdict.py and folders of cases")
    parser.add_argument("cases", nargs="*", help="such as matmul or matmul/f64; default: all")
    parser.add_argument("--stage", choices=["ptx", "ttgir"], default="ptx", help="Triton's last")
    parser.add_argument("--capability", type=int, choices=BUGS_BY_CAPABILITY, default=80)
    parser.add_argument("--dots", action="store_true", help="only the cases that have a dot")
    parser.add_argument("--keep", type=Path, help="a folder that holds Triton's output for reuse")
    parser.add_argument("--bin", type=Path, default=Path("build/bin"))
    options = parser.parse_args()
    if not importlib.util.find_spec("triton"):
        print("Triton is not installed: skipped")
        return 0
    importlib.import_module("triton.backends.nvidia.compiler")  # slow, so done before forking
    folders = [options.corpus / name for name in options.cases] or [options.corpus]
    cases = sorted(path.parent for folder in folders for path in folder.rglob("launch.json"))
    if options.dots:
        cases = [case for case in cases if "tt.dot" in source_of(case).read_text()]
    if options.capability != 100:
        cases = [case for case in cases if source_of(case).suffix == ".ttir"]
    with tempfile.TemporaryDirectory() as scratch:
        failed = count_failures(cases, options.keep or Path(scratch), options)
    print(f"{len(cases) - failed} passed, {failed} failed")
    return int(failed > 0 or not cases)


if __name__ == "__main__":
    sys.exit(main())
