"""Runs real programs on a GPU under `python -m tt_opt`, and checks that only tt-opt compiled them.

    python test/gpu/check.py [FILTER ...]

Needs torch, sageattention 1.0.6, liger-kernel and tt_opt. Each part is a process of its own, and a
module here whose `checks` yields named functions. The parts run at once, one for each core.
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TIME_LIMIT = 200
MOST_CHARACTERS = 4000


def run_checks(module, *arguments):
    """Goes on after a failure, unless it left the GPU's context unusable."""
    import torch

    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False
    outcomes = []
    for name, check in importlib.import_module(module).checks(*arguments):
        try:
            check()
            torch.cuda.synchronize()
            outcomes.append(True)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[-4:]
            where = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
            print(f"{name}: {type(error).__name__} at {where}: {str(error)[:800]}")
            outcomes.append(False)
            torch.cuda.synchronize()
    print(f"{sum(outcomes)} of {len(outcomes)} checks hold")
    return all(outcomes)


def parts():
    """Each one's target, module and arguments. The slowest come first."""
    for group in ("training", "templates", "flex_attention", "operations", "capture"):
        yield None, "inductor", group
    for group in ("matmuls", "losses", "attention", "rows"):
        yield None, "liger", group
    for share in range(4):
        yield None, "full_size", f"{share + 1}/4"
    for target in ("sm_61", "sm_70", "sm_75", None):
        yield target, "sage"


def name_of(part):
    target, *words = part
    return " ".join([*words, target] if target else words)


def compilers_in(cache):
    """Of each kernel that was compiled: our target, or "Triton"."""
    files = [ptx.with_suffix(".json") for ptx in Path(cache).rglob("*.ptx")]
    return [json.loads(f.read_text()).get("tt_opt_target", "Triton") for f in files if f.exists()]


def run_part(part):
    target, *arguments = part
    start = time.monotonic()
    # On SIGABRT, Python's fault handler shows where a part that ran out of time was.
    command = ["timeout", "--signal=ABRT", "--kill-after=5", str(TIME_LIMIT)]
    command += [sys.executable, "-u", "-X", "faulthandler", "-m", "tt_opt"]
    command += [*(["--target", target] if target else []), __file__, "--part", *arguments]
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "TRITON_CACHE_DIR": cache, "TORCHINDUCTOR_CACHE_DIR": cache}
        environment |= {"TORCHINDUCTOR_COMPILE_THREADS": "4", "OMP_NUM_THREADS": "1"}
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        compilers = compilers_in(cache)
    passed = done.returncode == 0 and bool(compilers) and "Triton" not in compilers
    report = [
        f"{'ok' if passed else f'FAIL ({done.returncode})'} {name_of(part)}: {len(compilers)} "
        f"kernels for {', '.join(sorted(set(compilers)))} in {time.monotonic() - start:.0f} s",
        *done.stdout[-MOST_CHARACTERS:].splitlines(),
        *([] if passed else done.stderr[-MOST_CHARACTERS:].splitlines()),
    ]
    print("\n  ".join(report), flush=True)
    return passed


def main():
    if sys.argv[1:2] == ["--part"]:
        sys.exit(not run_checks(*sys.argv[2:]))
    filters = sys.argv[1:] or [""]
    chosen = [part for part in parts() if any(word in name_of(part) for word in filters)]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = list(pool.map(run_part, chosen))
    print(f"{sum(outcomes)} passed, {outcomes.count(False)} failed")
    sys.exit(not outcomes or not all(outcomes))


if __name__ == "__main__":
    main()
