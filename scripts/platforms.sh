# Sourced by the scripts that build and check for other platforms, from the repository's root.
# What they fetch and build stays in $work, so that a repeat is cheap.
# shellcheck shell=bash

work=${TT_PLATFORMS_DIR:-$PWD/build-platforms}
mkdir -p "$work"

# once FOLDER COMMAND...: fills the folder by running the command in it, unless that has been done.
once() {
  local folder=$1
  shift
  if [ -e "$folder/.done" ]; then return; fi
  rm -rf "$folder"
  mkdir -p "$folder"
  (
    cd "$folder"
    "$@"
  )
  touch "$folder/.done"
}

# private_apt ARGUMENT...: apt-get with its lists in the current folder, leaving the system's alone.
private_apt() {
  mkdir -p apt/lists/partial apt/cache/archives/partial
  apt-get -qq -o Dir::State::Lists="$PWD/apt/lists" -o Dir::Cache="$PWD/apt/cache" \
    -o APT::Sandbox::User="$(id -un)" "$@"
}

# conda_create FOLDER ARGUMENT...
conda_create() {
  micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
}
