#!/usr/bin/env bash
# Checks the wheel that scripts/build-wheel.sh left in dist/: scripts/check-wheel.sh PLATFORM.
#   x86_64   its tag; the package's tests, installed; the same PTX under glibc 2.28's loader
#   aarch64  its tag; the same PTX under qemu
#   windows  the package's tests and the doctor, installed
# "The same" is as the x86-64 wheel gives, for test/cases and the kernels under CORPUS, if it is set.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/platforms.sh

root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH VIRTUAL_ENV

# install_and_test PYTHON PROGRAMS_FOLDER WHEEL TRITON
install_and_test() {
  local programs=$scratch/venv/$2
  "$1" -m venv "$scratch/venv"
  "$programs/python" -m pip install --quiet "$3" "$4" pytest ml_dtypes filelock setuptools
  cp -r test/python "$scratch/tests"
  (
    cd "$scratch"
    "$programs/python" -m tt_opt doctor
    "$programs/tt-compile" "$root/examples/matmul.ttir" --emit cubin -o matmul.cubin
    PATH=$programs:$PATH "$programs/python" -m pytest -q tests
  )
}

# unpack PLATFORM: auditwheel must find the wheel fit for the tag in its name.
unpack() {
  local wheel=(dist/*manylinux*"_$1.whl") tag
  tag=$("$work/tools/bin/auditwheel" show "${wheel[0]}" | tr '\n' ' ' | grep -o 'tag: *"[^"]*"')
  echo "${wheel[0]}: auditwheel finds it fit for the $tag"
  printf '%s\n' "${tag//[^0-9_]/}" "${wheel[0]##*manylinux}" | cut -d _ -f 2,3 |
    sort --version-sort --check
  python3 -m zipfile --extract "${wheel[0]}" "$scratch/$1"
  chmod +x "$scratch/$1/tt_opt/bin/tt-opt"
  ln -s tt-opt "$scratch/$1/tt_opt/bin/tt-compile"
}

# same_ptx COMMAND...: a kernel that a target refuses must be refused in the same words.
same_ptx() {
  local kernel target flags compiled=0
  local libdevice=("$work"/libdevice/nvidia/cuda_nvcc/nvvm/libdevice/*.bc)
  while read -r kernel; do
    for target in ${TARGETS:-sm_61 sm_80 sm_90a}; do
      flags=("$kernel" --target "$target" --ptx-version 8.7 --libdevice "${libdevice[0]}")
      "$scratch/x86_64/tt_opt/bin/tt-compile" "${flags[@]}" >"$scratch/expected" 2>&1 &&
        compiled=$((compiled + 1))
      "$@" "${flags[@]}" >"$scratch/actual" 2>&1 || true
      diff --label "$kernel" --label "$target" -u "$scratch/expected" "$scratch/actual"
    done
  done < <(find test/cases ${CORPUS:+"$CORPUS"} -name kernel.ttir)
  echo "the same PTX from $compiled compilations"
  ((compiled > 0))
}

fetch_libdevice() { "$work/tools/bin/pip" install --quiet --target . nvidia-cuda-nvcc-cu12; }

case ${1:-} in
x86_64)
  unpack x86_64
  once "$work/libdevice" fetch_libdevice
  glibc=$work/x86_64/root/env/x86_64-conda-linux-gnu/sysroot/lib64
  same_ptx "$glibc/ld-2.28.so" --inhibit-cache --library-path "$glibc" \
    "$scratch/x86_64/tt_opt/bin/tt-compile"
  install_and_test python3 bin dist/*_x86_64.whl 'triton==3.6.*'
  ;;
aarch64)
  unpack x86_64
  unpack aarch64
  once "$work/libdevice" fetch_libdevice
  same_ptx qemu-aarch64 -L "$work/aarch64/root" "$scratch/aarch64/tt_opt/bin/tt-compile"
  ;;
windows)
  install_and_test "$work/windows/root/env/python.exe" Scripts dist/*win_amd64.whl \
    'triton-windows==3.6.*'
  ;;
*)
  echo "usage: $0 x86_64|aarch64|windows" >&2
  exit 2
  ;;
esac
