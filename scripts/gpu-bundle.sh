#!/usr/bin/env bash
# Builds what scripts/gpu-check.sh needs into one folder, for a GPU machine that cannot build it.
#   scripts/gpu-bundle.sh [FOLDER]        default: build/gpu-bundle
# ARCHITECTURES lists the compute capabilities to build for, such as "75 89"; default 90 and this
# machine's. PYTHON must have the version of the other machine's python3; default python3.12.
set -euo pipefail
bundle=$(realpath -m "${1:-$(dirname "$0")/../build/gpu-bundle}")
cd "$(dirname "$0")/.."
source scripts/common.sh

install_packages "${build_packages[@]}" "${test_packages[@]}" patchelf
[[ -n ${PYTHON:-} ]] || export PYENV_VERSION=3.12  # Under pyenv, python3.12 needs this.
python=${PYTHON:-python3.12}
if ! version=$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])'); then
  echo "There is no $python. Set PYTHON to one with the version of the GPU machine's python3." >&2
  exit 1
fi
environment=$PWD/build/python$version-environment
[[ -x $environment/bin/pip ]] || "$python" -m venv "$environment"
"$environment/bin/pip" install --quiet 'nanobind>=3'
BUILD_TARGETS="descend_program descend_cuda descend_python descend_benchmarks backends_tests
  solvers_tests sweep_tests train_tests" \
  build -DDESCEND_TESTS=ON -DDESCEND_PYTHON=ON -DPython_EXECUTABLE="$environment/bin/python"

files=(build/{descend,descend_benchmarks,{backends,solvers,sweep,train}_tests,libdescend.so,libdescend_cuda.so})
extension=(build/python/descend/_core.cpython-"${version/./}"-*.so)
package=$bundle/python/descend
mkdir -p "$bundle/lib" "$package"
cp "${files[@]}" "$bundle"
cp python/descend/*.py "${extension[@]}" "$package"
# The other machine must have the C and C++ libraries, the driver, cuBLAS and cuSOLVER with what
# that needs. All else travels.
ldd "${files[@]}" | awk '$3 ~ /^\// { print $3 }' | sort -u |
  grep -Ev '/lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s|cuda|cublas(Lt)?|cusolver|cusparse|nvJitLink|descend)\.so' |
  xargs cp -L -t "$bundle/lib"
# Each file finds them by itself, so no search path reaches the peers.
for file in "${files[@]/#build/$bundle}"; do patchelf --set-rpath '$ORIGIN:$ORIGIN/lib' "$file"; done
for file in "$bundle"/lib/*; do patchelf --set-rpath '$ORIGIN' "$file"; done
patchelf --set-rpath '$ORIGIN/../..:$ORIGIN/../../lib' "$package/$(basename "${extension[0]}")"
echo "$version" >"$bundle/python-version"
git describe --always --dirty --abbrev=12 >"$bundle/commit" 2>/dev/null || echo unknown >"$bundle/commit"
du -sh "$bundle"
