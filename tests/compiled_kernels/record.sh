#!/bin/sh
# Runs an nvcc command that has -Xptxas=-v, and keeps what ptxas says beside the object file.
# Usage: record.sh nvcc ... -o OBJECT ...

previous=
for argument; do
  [ "$previous" = -o ] && report=$argument.ptxas
  previous=$argument
done

"$@" 2>"$report"
status=$?
grep -v -e '^ptxas info' -e 'bytes stack frame' "$report" >&2
exit $status
