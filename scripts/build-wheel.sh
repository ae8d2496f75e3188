#!/usr/bin/env bash
# Builds a wheel in dist/: scripts/build-wheel.sh x86_64|aarch64|windows.
# The first two run on Debian 12 for x86-64; the third in Git Bash, with Visual Studio and vcpkg.
# All but aarch64 need micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/platforms.sh

MLIR_VERSION=22.1.0

install_build_tools() {
  python3 -m venv .
  bin/pip install --quiet auditwheel patchelf 'scikit-build-core>=1.2'
}

# The licences of the libraries that are linked into the program.
gather_notices() {
  for package in llvm-22-dev libjson-c-dev libzstd-dev zlib1g-dev; do
    cp "/usr/share/doc/$package/copyright" "${package%-dev}.txt"
  done
}

# build PYTHON PLATFORM CMAKE_DEFINITION...: leaves one wheel in $work/PLATFORM/wheel.
build() {
  local python=$1 folder=$work/$2
  shift 2
  rm -rf "$folder/wheel"
  "$python" -m pip wheel . --verbose --no-deps --no-build-isolation --wheel-dir "$folder/wheel" \
    -Cbuild-dir="$folder/build" "${@/#/-Ccmake.define.}"
}

# build_for_linux PLATFORM TAG: auditwheel refuses a tag that is not true, and `auto` asks it for one.
build_for_linux() {
  scripts/install-packages.sh python3-venv
  once "$work/tools" install_build_tools
  once "$work/notices" gather_notices
  once "$work/$1/root" "fetch_$1"
  _PYTHON_HOST_PLATFORM=linux-$1 TT_TARGET_ROOT=$work/$1/root build "$work/tools/bin/python" "$1" \
    CMAKE_TOOLCHAIN_FILE="$PWD/cmake/toolchains/linux-$1.cmake" TT_NOTICES="$work/notices"
  rm -f dist/*"_$1.whl"
  PATH=$work/tools/bin:$PATH auditwheel repair --only-plat --plat "$2" --wheel-dir dist \
    "$work/$1"/wheel/*.whl
}

# conda-forge builds MLIR against an old glibc. We link its archives, so the package is installed
# without the shared MLIR that it depends on; CMake only wants that to exist.
fetch_x86_64() {
  conda_create "$PWD/env" "llvmdev=$MLIR_VERSION" sysroot_linux-64=2.28 libgcc-devel_linux-64=14 \
    libstdcxx-devel_linux-64=14 json-c zlib zstd-static
  echo @EXPLICIT >mlir.txt
  micromamba search --json --override-channels --channel conda-forge "mlir=$MLIR_VERSION" |
    python3 -c 'import json, sys; print(json.load(sys.stdin)["result"]["pkgs"][0]["url"])' >>mlir.txt
  micromamba install --yes --quiet --prefix "$PWD/env" --file mlir.txt
  stand_in_for_exports env env/lib/cmake/{llvm,mlir}
}

fetch_aarch64() {
  local arm=(-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::status=/dev/null)
  private_apt "${arm[@]}" update
  private_apt "${arm[@]}" download libmlir-22-dev llvm-22-dev libjson-c-dev libzstd-dev zlib1g-dev \
    libc6 libc6-dev linux-libc-dev libgcc-12-dev libgcc-s1 libstdc++-12-dev libstdc++6 libzstd1 zlib1g
  for package in *.deb; do dpkg-deb --extract "$package" .; done
  rm -r apt ./*.deb
  # A link to an absolute path would lead out of this root.
  find . -lname '/*' -exec sh -c 'ln -sfn "$PWD$(readlink "$0")" "$0"' {} \;
  stand_in_for_exports usr/lib/llvm-22 usr/lib/llvm-22/lib/cmake/{llvm,mlir}
}

# stand_in_for_exports PREFIX CMAKE_FOLDER...: LLVM's CMake files insist on every program and shared
# library of a full install. Makes empty files for those that are missing.
stand_in_for_exports() {
  local prefix=$1 file
  shift
  grep -Rho '{_IMPORT_PREFIX}/\(bin\|lib\)/[^";]*' "$@" | cut -d / -f 2- | sort -u |
    while read -r file; do
      if [ ! -e "$prefix/$file" ]; then rm -f "$prefix/$file" && install -D /dev/null "$prefix/$file"; fi
    done
}

# conda-forge has no json-c for Windows.
fetch_windows() {
  conda_create "$PWD/env" {mlir,llvmdev,llvm-tools,clang,lld,compiler-rt}=22 cmake ninja zlib zstd \
    python=3.12 pip
  env/python.exe -m pip install --quiet delvewheel 'scikit-build-core>=1.2'
  vcpkg install json-c --triplet x64-windows-static-md --x-install-root="$PWD/vcpkg"
}

# delvewheel puts the DLLs that the program needs beside it.
build_for_windows() {
  local root=$work/windows/root
  once "$root" fetch_windows
  PATH=$root/env/Library/bin:$PATH
  export SKBUILD_CMAKE_BUILD_TYPE=Release
  CMAKE_GENERATOR=Ninja TT_TARGET_ROOT=$(cygpath -m "$root") build "$root/env/python.exe" windows \
    CMAKE_TOOLCHAIN_FILE="$(cygpath -m "$PWD/cmake/toolchains/windows.cmake")"
  "$root/env/python.exe" -m delvewheel repair --analyze-existing-exes --no-mangle-all \
    --wheel-dir dist "$work"/windows/wheel/*.whl
}

case ${1:-} in
x86_64) build_for_linux x86_64 manylinux_2_28_x86_64 ;;
aarch64)
  scripts/install-packages.sh qemu-user
  build_for_linux aarch64 auto
  ;;
windows) build_for_windows ;;
*)
  echo "usage: $0 x86_64|aarch64|windows" >&2
  exit 2
  ;;
esac
