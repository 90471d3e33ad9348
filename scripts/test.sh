#!/usr/bin/env bash
# Installs what is missing, builds everything, and runs the tests. With --lint, the linters too.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

if [[ $# -gt 1 || ${1:---lint} != --lint ]]; then
  echo "usage: scripts/test.sh [--lint]" >&2
  exit 2
fi

install_packages "${build_packages[@]}" "${test_packages[@]}"
install_python_packages python/requirements-dev.txt
build -DDESCEND_TESTS=ON -DDESCEND_PYTHON=ON \
  -DPython_EXECUTABLE="$PWD/.venv/bin/python"
[[ $# -eq 0 ]] || scripts/lint.sh
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error
PYTHONPATH=build/python .venv/bin/pytest --quiet
