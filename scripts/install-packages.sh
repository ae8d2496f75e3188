#!/bin/sh
# Installs the Debian packages that are missing, saying so first: those that the build and the tests
# need, and any that are named as arguments. With MLIR_DIR set, LLVM and MLIR are left to the user.
set -eu

packages="cmake ninja-build libjson-c-dev libzstd-dev zlib1g-dev python3 python3-numpy $*"
if [ -z "${MLIR_DIR:-}" ]; then
  packages="$packages clang-22 lld-22 llvm-22-dev llvm-22-tools libmlir-22-dev mlir-22-tools"
fi

if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian, so nothing is installed. The build needs the likes of: $packages"
  exit 0
fi

missing=
for package in $packages; do
  if ! dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed'; then
    missing="$missing $package"
  fi
done
[ -n "$missing" ] || exit 0

as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
echo "Installing with ${as_root:+$as_root }apt-get:$missing"
$as_root apt-get -qq update
# shellcheck disable=SC2086 # One word for each package.
$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends $missing
