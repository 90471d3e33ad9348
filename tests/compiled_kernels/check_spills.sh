#!/bin/sh
# Fails if a float32 kernel spills registers on any card, or if the objects hold no such kernel.
# Usage: check_spills.sh OBJECT..., each compiled through record.sh

for object; do cat "$object.ptxas"; done | c++filt | awk '
  /Compiling entry function/ { card = $NF }
  /Function properties for/ { sub(/.*Function properties for /, ""); name = $0 }
  /bytes spill stores/ && name ~ /<([^()]*, )?float[,>]/ {
    ++kernels
    if ($5 + $9 > 0) {
      ++spilling
      print name " on " card ":" $0
    }
  }
  END {
    printf "%d of %d float32 kernels spill\n", spilling, kernels
    exit spilling > 0 || kernels == 0
  }'
