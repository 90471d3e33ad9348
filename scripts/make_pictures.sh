#!/usr/bin/env bash
# Remakes docs/images with the program, from the bundled data.
# Usage: scripts/make_pictures.sh [PROGRAM]
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
descend=$(realpath "${1:-$root/build/descend}")
images=$root/docs/images
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# The first argument names the curve.
run() {
  "$descend" train "$root/data/diabetes_train.csv" --target target --epochs 100 \
    --history "$1.csv" "${@:2}" >/dev/null
}

# Cuts one plot out of a report.
figure() {
  sed -n "/<figure id=\"$2\">/,/^<\/svg>/p" "$1/report.html" | sed '1s/.*<svg/<svg/' >"$images/$3.svg"
}

run per-row --batch-size 1 --lr 0.01 --schedule constant
run full-batch --batch-size full --lr 0.2 --schedule constant
"$descend" plot per-row.csv full-batch.csv -o "$images/batch-sizes.svg"

run replacement --batch-size 1 --lr 0.003 --schedule constant --sampling replacement
run shuffle --batch-size 1 --lr 0.003 --schedule constant
"$descend" plot replacement.csv shuffle.csv -o "$images/sampling.svg"

run constant --batch-size 1 --lr 0.01 --schedule constant
run linear --batch-size 1 --lr 0.01
"$descend" plot constant.csv linear.csv -o "$images/decay.svg"

run sgd --alpha 0.1 --batch-size 1 --lr 0.01 --schedule constant
"$descend" train "$root/data/diabetes_train.csv" --target target --alpha 0.1 --solver dual \
  --gap 1e-12 --history dual.csv >/dev/null
"$descend" plot sgd.csv dual.csv -o "$images/dual.svg"

"$descend" generate --rows 20000 --features 100 --spectrum 1.5 --noise 0.3 -o power.npy
stepped=(train power.npy --scale none --batch-size 16 --lr 0.5 --epochs 20 --schedule step)
"$descend" "${stepped[@]}" --history decay.csv >/dev/null
"$descend" "${stepped[@]}" --history grow.csv --grow-batch >/dev/null
"$descend" plot decay.csv grow.csv -o "$images/grow-batch.svg"

"$descend" sweep "$root/data/diabetes_train.csv" --target target -o diabetes
figure diabetes rates rates

"$descend" sweep "$root/data/digits.csv" --target target --loss log_loss -o digits
figure digits steps sweep

"$descend" sweep "$root/data/breast_cancer.csv" --target target --loss squared_error \
  --scale standard --vary momentum=0,0.9 -o momentum
figure momentum steps momentum
