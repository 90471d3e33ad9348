#!/usr/bin/env bash
# Builds a wheel in dist/ that carries its libraries. The work stays in build-wheel/, so a second
# run compiles only what has changed. PYTHON names the interpreter to build for, and CMAKE_ARGS
# holds any CMake options.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

install_packages "${build_packages[@]}" python3-dev python3-venv

python=${PYTHON:-python3}
work=$PWD/build-wheel/$("$python" -c 'import sysconfig; print(sysconfig.get_config_var("SOABI"))')
[[ -x $work/tools/bin/pip ]] || "$python" -m venv "$work/tools"
PATH=$work/tools/bin:$PATH
pip install --quiet --disable-pip-version-check \
  'auditwheel>=6.2' patchelf 'scikit-build-core>=0.11' 'nanobind>=3'

# An isolated build would have new include paths each time, and so compile the binding again.
rm -rf "$work/plain"
pip wheel . --verbose --disable-pip-version-check --no-deps --no-build-isolation \
  --config-settings build-dir="$work/cmake" --wheel-dir "$work/plain"

# The driver and MPI belong to the machine, and CUDA's libraries are NVIDIA's to ship.
auditwheel repair --exclude 'libcuda.so*' --exclude 'libmpi*' --exclude 'libcublas*' \
  --exclude 'libcusolver*' --exclude 'libcusparse*' --exclude 'libnvJitLink*' \
  --wheel-dir dist "$work"/plain/*.whl
