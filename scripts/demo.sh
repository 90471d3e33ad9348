#!/usr/bin/env bash
# Installs what is missing, builds build/descend, and trains on the bundled diabetes data four ways.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

install_packages "${build_packages[@]}"
build

show() {
  printf '\n== %s\n$ descend' "$1"
  shift
  printf ' %s' "$@"
  printf '\n'
  build/descend "$@"
}

data=(data/diabetes_train.csv --target target --test data/diabetes_test.csv)
show "What can run here" devices
show "The optimum, with default options" train "${data[@]}"
show "Full-batch descent" train "${data[@]}" --batch-size full
show "Minibatch descent" train "${data[@]}" --batch-size 32
show "Per-row descent" train "${data[@]}" --batch-size 1
printf '\nLeast squares gives a test R² of 0.43993.\n'
