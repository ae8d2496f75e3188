#!/usr/bin/env bash
# Checks on Debian what can be checked of Windows without an MLIR for it.
#   scripts/check-windows.sh          compiles every source file, and runs under Wine every unit
#                                     test that needs no MLIR
#   scripts/check-windows.sh python   runs the package under Wine, with Windows Python and
#                                     triton-windows; needs micromamba, and `make` to have been run
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/platforms.sh

build=$work/mingw/build
toolchain=$PWD/cmake/toolchains/mingw.cmake
export TT_TARGET_ROOT=$work/mingw/root
export WINEPREFIX=$work/wine WINEDEBUG=-all LC_ALL=C.UTF-8

# Debian has no json-c for MinGW, so it is built from Debian's source.
build_json_c() {
  mkdir sources
  sed 's/^Types:.*/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >sources/debian.sources
  private_apt -o Dir::Etc::SourceParts="$PWD/sources" update
  private_apt -o Dir::Etc::SourceParts="$PWD/sources" source --download-only json-c
  tar --extract --file json-c_*.orig.tar.* --strip-components 1 --one-top-level=json-c
  cmake -S json-c -B json-c/build -G Ninja --toolchain "$toolchain" --install-prefix "$PWD" \
    -DBUILD_SHARED_LIBS=OFF -DBUILD_TESTING=OFF -DDISABLE_WERROR=ON -DCMAKE_C_FLAGS=-w >log
  cmake --build json-c/build --target install >>log
  rm -r apt
}

# Wine's services keep the streams of the program that starts them, so that must not be one whose
# output is waited for.
start_wine() {
  mkdir -p "$WINEPREFIX"
  trap 'wineserver --kill' EXIT
  wineserver --persistent >/dev/null 2>&1
  wine winecfg -v win10 >/dev/null 2>&1
}

configure() {
  scripts/install-packages.sh g++-mingw-w64-x86-64-posix wine wine64
  once "$TT_TARGET_ROOT" build_json_c
  start_wine
  # A build type of no meaning has no flags, and compiling takes half as long without optimizing.
  cmake -S . -B "$build" -G Ninja --toolchain "$toolchain" -DCMAKE_BUILD_TYPE=Check --log-level=WARNING
}

make_targets() { cmake --build "$build" --target "$@" -- --quiet -k 0; }

# Plugins and the library's examples are in no target on Windows.
sources_in_no_target() {
  git ls-files '*.c' '*.cpp' ':!utils/platform/posix' | while read -r file; do
    grep -qF "\"$PWD/$file\"" "$build/compile_commands.json" || echo "$file"
  done
}

compile_everything() {
  local objects
  mapfile -t objects < <(ninja -C "$build" -t targets all | sed -n 's/\.obj: .*/.obj/p')
  make_targets "${objects[@]}"
  sources_in_no_target | xargs -r -n 1 -P "$(nproc)" clang-22 --target=x86_64-w64-mingw32 \
    -fsyntax-only -Wall -Wextra -Wno-missing-field-initializers -Werror -I . -I include -I "$build" \
    -isystem "$(llvm-config-22 --includedir)" -isystem "$TT_TARGET_ROOT/include"
}

run_unit_tests() {
  local passed=0 failed=0 test
  rm -f "$build"/test/unit/*.exe
  make_targets unit-tests-without-mlir
  for test in "$build"/test/unit/*.exe; do
    if timeout 300 wine "$test"; then
      passed=$((passed + 1))
    else
      echo "FAILED: ${test##*/}"
      failed=$((failed + 1))
    fi
  done
  echo "$passed passed, $failed failed"
  ((failed == 0))
}

# Wine 8 cannot run Python's module for WMI.
install_python() {
  conda_create "$PWD/env" --platform win-64 python=3.12
  rm env/DLLs/_wmi.pyd
  python3 -m pip install --quiet --no-compile --platform win_amd64 --python-version 3.12 \
    --only-binary :all: --target env/Lib/site-packages 'triton-windows==3.6.*' numpy pytest colorama
}

# The package is laid out as its wheel would be, with the stand-in for the compiler.
run_python_tests() {
  local python=$work/windows-python/env
  local package=$python/Lib/site-packages/tt_opt
  once "${python%/*}" install_python
  make_targets stand-in
  rm -rf "$package"
  cp -r python/tt_opt "$package"
  install -D "$build/test/windows/stand-in.exe" "$package/bin/tt-opt.exe"
  once "$work/linux-triton" python3 -m pip install --quiet --no-compile --target . 'triton==3.6.*'
  PYTHONPATH=$work/linux-triton python3 -B test/windows/scale.py build/bin/tt-compile \
    >"$package/bin/reply"
  env -u VIRTUAL_ENV PYTHONPATH=test/python PYTHONDONTWRITEBYTECODE=1 WINEDLLOVERRIDES=ucrtbase=n,b \
    wine "$python/python.exe" -m pytest -q -p no:cacheprovider test/windows </dev/null 2>&1 | cat
}

case ${1:-} in
'')
  configure
  compile_everything
  run_unit_tests
  ;;
python)
  configure
  run_python_tests
  ;;
*)
  echo "usage: $0 [python]" >&2
  exit 2
  ;;
esac
