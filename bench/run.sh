#!/usr/bin/env bash
# Installs the peers into .venv, builds, and runs bench/compare.py with the same arguments.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

install_packages "${build_packages[@]}" python3-dev python3-venv time libopenmpi-dev openmpi-bin
install_python_packages bench/requirements.txt
build -DDESCEND_PYTHON=ON -DPython_EXECUTABLE="$PWD/.venv/bin/python"
.venv/bin/python bench/compare.py "$@"
