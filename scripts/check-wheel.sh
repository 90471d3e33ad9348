#!/usr/bin/env bash
# Installs a wheel in a new conda environment and in a bare Debian root, and uses it there.
#   scripts/check-wheel.sh WHEEL [conda] [debian]        default: both
# conda needs micromamba. debian needs root, and a wheel for this Debian release's Python.
# The downloads are large, so scripts/test.sh does not run this.
set -euo pipefail
if [[ ! -f ${1:-} ]]; then
  echo "usage: scripts/check-wheel.sh WHEEL [conda] [debian]" >&2
  exit 2
fi
wheel=$(realpath "$1")
shift
(($#)) || set -- conda debian
cd "$(dirname "$0")/.."
source scripts/common.sh

work=$(mktemp -d)
trap 'rm -rf --one-file-system "$work"' EXIT
cp data/diabetes_train.csv "$work"
cd "$work"
unset DESCEND_CUDA_MODULE LD_LIBRARY_PATH PYTHONPATH

fail() {
  echo "$1" >&2
  exit 1
}

[[ $wheel =~ -cp3([0-9]+)- ]] || fail "$wheel is not a wheel for CPython 3"
python_version=3.${BASH_REMATCH[1]}
python3 -m zipfile --extract "$wheel" unpacked
cuda=
if [[ -f unpacked/descend/libdescend_cuda.so ]]; then
  cuda=$(readelf --dynamic unpacked/descend/libdescend_cuda.so | grep -oP 'libcublas\.so\.\K[0-9]+')
fi
requirement=$wheel${cuda:+[cuda$cuda]}

cat >use.py <<'EOF'
"""Imports the named modules in order, then fits."""
import importlib, sys
modules = {name: importlib.import_module(name) for name in sys.argv[1:]}
descend = modules["descend"]
from sklearn.datasets import load_diabetes

X, y = load_diabetes(return_X_y=True, scaled=False)
if "torch" in modules:
    X = modules["torch"].from_numpy(X)
    assert (X.T @ X).isfinite().all()
score = descend.SGDRegressor(device="cpu").fit(X, y).score(X, y)
assert score > 0.51, score
# This error has to pass from the CUDA module through the library and the extension.
try:
    descend.SGDRegressor(device="cuda:99").fit(X, y)
except descend.DeviceError as error:
    assert "did not load" not in str(error) and "is missing" not in str(error), error
else:
    sys.exit("no error for a GPU that does not exist")
print(*(f"{name} {module.__version__}," for name, module in modules.items()), f"R2 {score:.4f}")
EOF

# Uses the environment in $1. Any further arguments go before each command, as chroot does.
use() {
  local prefix=$1 devices
  shift
  "$@" "$prefix/bin/python" use.py descend
  "$@" "$prefix/bin/descend" train diabetes_train.csv --target target --device cpu -o model.json
  devices=$("$@" "$prefix/bin/descend" devices)
  echo "$devices"
  [[ -n $cuda ]] || return 0
  [[ $devices != *"did not load"* && $devices != *"is missing"* ]] ||
    fail "the CUDA module does not load"
  "$@" ldd "$prefix/lib/python$python_version/site-packages/descend/libdescend_cuda.so" |
    grep 'libcublas\.so.*/nvidia/' || fail "cuBLAS does not come from NVIDIA's wheel"
}

check_conda() {
  micromamba create --quiet --yes --prefix "$work/conda" --override-channels --channel conda-forge \
    "python=$python_version" pip scikit-learn pytorch-cpu
  conda/bin/python -m pip install --quiet --root-user-action ignore "$requirement"
  use "$work/conda"
  conda/bin/python use.py descend torch
  conda/bin/python use.py torch descend
}

check_debian() {
  install_packages debootstrap
  debootstrap --variant=minbase --include=python3-venv \
    "$(source /etc/os-release && echo "$VERSION_CODENAME")" debian >debootstrap.log ||
    fail "$(tail debootstrap.log)"
  # Fetched out here, so that the root needs no network settings.
  python3 -m pip download --quiet --only-binary :all: --python-version "$python_version" \
    --dest debian/wheels "$requirement"
  cp use.py diabetes_train.csv debian
  # The loader needs /proc to find a program's $ORIGIN.
  local inside=(env -i PATH=/usr/sbin:/usr/bin unshare --pid --fork --mount-proc="$work/debian/proc"
    chroot "$work/debian")
  "${inside[@]}" python3 -m venv /venv
  "${inside[@]}" /venv/bin/pip install --quiet --no-index --find-links /wheels \
    "/wheels/${requirement##*/}"
  use /venv "${inside[@]}"
}

for place in "$@"; do
  [[ $place == conda || $place == debian ]] || fail "$place is neither conda nor debian"
  echo "== $place"
  "check_$place"
done
echo "The wheel works in: $*"
