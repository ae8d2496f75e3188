#!/bin/sh
# same-answers.sh BEFORE AFTER [tt-run options]: both kernels must write the same bytes.
set -e
before=$1 after=$2
shift 2
rm -rf "$after.before" "$after.after"
tt-run "$before" --out "$after.before" "$@"
tt-run "$after" --out "$after.after" "$@"
diff -r "$after.before" "$after.after"
