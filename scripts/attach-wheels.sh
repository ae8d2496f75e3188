#!/usr/bin/env bash
# Attaches the wheels in dist/ to a tag's release on GitHub, which starts as a draft:
# scripts/attach-wheels.sh TAG.
set -euo pipefail
cd "$(dirname "$0")/.."
tag=${1:?name the tag}

gh release view "$tag" >/dev/null 2>&1 || gh release create "$tag" --verify-tag --draft --generate-notes
gh release upload "$tag" dist/*.whl
