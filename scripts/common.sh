# Shared by the other scripts, which source it from the repository's root.

build_packages=(g++ cmake make ninja-build ccache libhwy-dev librandom123-dev libcli11-dev
  libfmt-dev nlohmann-json3-dev libfast-float-dev libeigen3-dev libboost-dev zlib1g-dev
  libzstd-dev libutf8proc-dev libxxhash-dev libcereal-dev libcctz-dev libzip-dev tzdata)
test_packages=(libgtest-dev libgmock-dev libbenchmark-dev librapidcheck-dev libboost-context-dev
  libboost-iostreams-dev libopenblas-dev libopenmpi-dev openmpi-bin python3-dev python3-venv)

# Installs those of the named Debian or Ubuntu packages that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "No apt-get here. Make sure that you have the equivalents of: $*" >&2
    return
  fi
  local missing=() as_root=() package
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Makes .venv hold what a requirements file lists.
install_python_packages() {
  [[ -x .venv/bin/pip ]] || python3 -m venv .venv
  .venv/bin/pip install --quiet --requirement "$1"
}

# Configures build/ with any further CMake options, and builds it. Kernels are compiled for
# $ARCHITECTURES, or else for sm_90 and the GPUs of this machine. A package build covers more.
build() {
  local present generator=() launcher=""
  present=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null |
    grep -Ex '[0-9]+\.[0-9]' | tr -d . || true)
  [[ -f build/CMakeCache.txt ]] || ! command -v ninja >/dev/null || generator=(-G Ninja)
  # Paths under the root count as relative, so every clone shares the cache.
  ! command -v ccache >/dev/null || launcher="env;CCACHE_BASEDIR=$PWD;CCACHE_NOHASHDIR=1;ccache"
  # What CMake remembers of one Python would keep it from taking another. The package is then
  # built only if the caller asks again, and names its Python.
  cmake -S . -B build "${generator[@]}" -U '*Python*' -U 'NB_*' -U 'nanobind_*' \
    -DDESCEND_PYTHON=OFF -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_{CXX,CUDA}_COMPILER_LAUNCHER="$launcher" \
    -DCMAKE_CUDA_ARCHITECTURES="$(grep -Eo '[0-9]+' <<<"${ARCHITECTURES:-90 $present}" | sort -u | paste -sd ';')" "$@"
  cmake --build build --parallel "$(nproc)" ${BUILD_TARGETS:+--target $BUILD_TARGETS}
}
