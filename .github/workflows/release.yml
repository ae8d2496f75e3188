# Builds and tests the three wheels. For a tag, it attaches those that passed to a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  linux:
    runs-on: ubuntu-latest
    container: buildpack-deps:bookworm
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/build-wheel.sh x86_64
      - run: scripts/check-wheel.sh x86_64
      - run: scripts/build-wheel.sh aarch64
      - run: scripts/check-wheel.sh aarch64
      - uses: actions/upload-artifact@v4
        with:
          name: linux
          path: dist/*.whl

  windows:
    runs-on: windows-latest
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: scripts/build-wheel.sh windows
      - run: scripts/check-wheel.sh windows
      - uses: actions/upload-artifact@v4
        with:
          name: windows
          path: dist/*.whl

  attach:
    needs: [linux, windows]
    if: ${{ !cancelled() && github.ref_type == 'tag' && needs.linux.result == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: scripts/attach-wheels.sh "$GITHUB_REF_NAME"
        env:
          GH_TOKEN: ${{ github.token }}
