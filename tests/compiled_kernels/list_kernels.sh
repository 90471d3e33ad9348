#!/bin/sh
# Writes MODULE.kernels, with a line for each kernel and card: the kernel's address in the emulated
# module, the compute capability, the registers that ptxas gave it, and its name.
# Usage: list_kernels.sh MODULE OBJECT..., each compiled through record.sh

module=$1
shift
{ nm --defined-only "$module"; for object; do cat "$object.ptxas"; done; } | c++filt | awk -F "'" '
  /^[0-9a-f]+ [tT] / { address[substr($0, index($0, " ") + 3)] = substr($0, 1, index($0, " ") - 1) }
  /Compiling entry function/ { name = $2; card = substr($4, 4) }
  /Used [0-9]+ registers/ && name in address {
    sub(/.*Used /, "")
    print address[name], card, $0 + 0, name
  }' >"$module.kernels"
