#!/usr/bin/env bash
# Installs a finished build, moves the tree, and uses it from there: check.sh BUILD HAS_CUDA
set -euo pipefail
build=$(realpath "$1")
has_cuda=$2
source=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset DESCEND_CUDA_MODULE LD_LIBRARY_PATH

fail() {
  echo "$1" >&2
  exit 1
}

cmake --install "$build" --prefix "$work/first" >/dev/null
mv first moved
program=moved/bin/descend
library=$(find moved -name libdescend.so)

[[ -z $(find moved -iname '*emulat*') ]] || fail "the emulator was installed"
if grep -rlF -e "$source" -e "$build" -e "$work/first" "$(dirname "$library")/cmake"; then
  fail "the CMake package holds an absolute path"
fi
loaded=$(ldd $program)
[[ $loaded == *"$work/moved/"*libdescend.so* ]] || fail "the program loads another libdescend.so"
[[ $loaded != *libcu[bd]* ]] || fail "the program needs CUDA's libraries to start"

if [[ $has_cuda == ON ]]; then
  devices=$($program devices)
  [[ $devices != *"no CUDA module"* && $devices != *"did not load"* && $devices != *"is missing"* ]] ||
    fail "the CUDA module does not load from the moved tree: $devices"
  rm "$(dirname "$library")/libdescend_cuda.so"
fi
[[ $($program devices) == *"no CUDA module"* ]] || fail "a CUDA module came from outside the tree"

cp -r "$source/examples" project
cmake -S project -B project/build -DCMAKE_PREFIX_PATH="$work/moved" >/dev/null
cmake --build project/build >/dev/null
output=$(project/build/regression "$source"/data/diabetes_{train,test}.csv target model.json)
echo "$output"
[[ $output == *"test R2 0.4"* ]] || fail "the example's score is off"
$program evaluate model.json "$source/data/diabetes_test.csv"

[[ $loaded != *libmpi* ]] || fail "the program needs MPI to start"
if [[ -e $build/libdescend_mpi.so ]]; then
  # Shared memory alone works in any container.
  slopes=$(timeout 60 mpirun --allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 \
    --mca btl self,vader -n 4 project/build/distributed </dev/null | sort | paste -sd ' ')
  [[ $slopes == "slope 2 slope 3" ]] || fail "the MPI example gave: $slopes"
fi
