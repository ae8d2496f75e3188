#!/bin/sh
# log.sh PREFIX PASS NAME...: a dump log in which the file PREFIX.NAME comes before each PASS.
prefix=$1
shift
while [ $# -gt 0 ]; do
  anchor="'builtin.module' operation"
  [ "$1" = nested ] && anchor="'tt.func' operation: @small"
  echo "// -----// IR Dump Before Name ($1) ($anchor) //----- //"
  cat "$prefix.$2"
  echo "a line that the program printed"
  shift 2
done
