#!/usr/bin/env bash
# Builds a fuzzer of test/fuzz with ASan and UBSan, and runs it: scripts/fuzz.sh NAME [SECONDS].
# Its corpus grows from run to run in build-fuzz/NAME/, where a failing input is left too.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD
name=${1:-}
if [ ! -f "test/fuzz/${name}_fuzzer.c" ]; then
  echo "usage: $0 launch|layout|log|pipeline|ptx|reader [SECONDS]" >&2
  exit 2
fi

make build-fuzz/build.ninja BUILD=build-fuzz CMAKE_FLAGS="-DTT_SANITIZE=ON -DTT_FUZZ=ON"
ninja -C build-fuzz "${name}_fuzzer"
mkdir -p "build-fuzz/$name/corpus"
cd "build-fuzz/$name"

seed() { cat >new && mv new "corpus/$(sha1sum <new | cut -c 1-40)"; }
without_locations() { "$root/build/bin/tt-opt" "$@"; }
small_kernels() { find "$root/test/cases" -name kernel.ttir -size -12k; }
compile() { "$root/build/bin/tt-compile" --no-line-info "$@"; }
case $name in
launch)
  find "$root/test/cases" \( -name launch.json -o -name '*.npy' -size -2 \) -print0 |
    while read -r -d '' file; do seed <"$file"; done
  ;;
layout) while read -r line; do seed <<<"$line"; done <"$root/test/fuzz/seeds/layouts.txt" ;;
log)
  for kernel in $(small_kernels | head -n 8); do
    for when in before after; do
      "$root/build/bin/tt-opt" "$kernel" --inline --convert-to-gpu "--mlir-print-ir-$when-all" 2>&1 | seed
    done
  done
  ;;
pipeline)
  # The tests of single passes are small, and have ops that few kernels do.
  find "$root/test/lit" -name '*.mlir' -print0 | while read -r -d '' file; do
    rm -f part*
    csplit --quiet --prefix part "$file" '/^\/\/ -----$/' '{*}'
    for part in part*; do without_locations "$part" >valid 2>/dev/null && seed <valid || true; done
  done
  for kernel in $(small_kernels); do
    without_locations "$kernel" | seed
    compile "$kernel" --emit ttgir --target sm_90a | without_locations | seed || true
  done
  ;;
ptx)
  for kernel in $(small_kernels); do
    compile "$kernel" --target sm_90a | sed -E 's|//.*||; /^\s*$/d' | seed || true
  done
  ;;
reader)
  grep -rlZE 'triton_gpu|tt\.(load|dot)' "$root/test/lit" | while read -r -d '' file; do seed <"$file"; done
  ;;
esac

"../test/fuzz/${name}_fuzzer" corpus -max_total_time="${2:-600}" -max_len=16384 -timeout=30 \
  -rss_limit_mb=4096 -close_fd_mask=3 -print_final_stats=1
