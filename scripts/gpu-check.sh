#!/usr/bin/env bash
# Checks descend on a real GPU: tests, verify, compute-sanitizer and benchmarks. It needs no network.
#   scripts/gpu-check.sh [BUNDLE [RESULTS]]
# BUNDLE is a folder made by scripts/gpu-bundle.sh; without one it builds from source.
# RESULTS is the folder for gpu-check.txt and up to seven files of figures; default $OUT if that is
# set, and else build/gpu-check.
# STAGES is a regular expression for the stages to run, such as 'verify|bench'; default all.
set -uo pipefail
root=$(realpath "$(dirname "$0")/..")
bundle=$(realpath -m "${1:-$root/build/gpu-bundle}")
results=$(realpath -m "${2:-${OUT:-$root/build/gpu-check}}")
[[ -n ${1:-} ]] || PYTHON=${PYTHON:-python3} "$root/scripts/gpu-bundle.sh" "$bundle" || exit 1

mkdir -p "$results" || exit 1
scratch=$(mktemp -d) || exit 1
trap 'rm -rf "$scratch"' EXIT
export DESCEND_SOURCE_DIR=$root DESCEND_REQUIRE_GPU=1 PYTHONUNBUFFERED=1
unset DESCEND_CUDA_MODULE  # The emulator must never pass for a GPU.
export XDG_CACHE_HOME=$scratch  # The user's stored timings are neither used nor replaced.

# A machine without the Toolkit may still have the libraries that came with PyTorch. They are linked
# into the bundle, since a search path would change which libraries the peers load.
if ldd "$bundle/libdescend_cuda.so" | grep -q 'libcu.*not found'; then
  wheels=$(python3 -c 'import nvidia; print(*nvidia.__path__)' 2>/dev/null)
  find -L $wheels "${CUDA_HOME:-/usr/local/cuda}" -regextype posix-extended \
    -regex '.*/lib(cublas(Lt)?|cusolver|cusparse|nvJitLink)\.so\.[0-9]+' \
    -exec ln -s -t "$bundle/lib" {} + 2>/dev/null
fi
descend=$bundle/descend
python=(env PYTHONPATH="$bundle/python${PYTHONPATH:+:$PYTHONPATH}" "${PYTHON:-python3}")

# Everything is written as it comes, so a run that is cut short keeps what it had.
log=$results/gpu-check.txt
: >"$log"
verdicts=()
failures=0
say() { echo "$*" | tee -a "$log"; }

# stage NAME SECONDS COMMAND...: anything but a clean finish in time is a failure.
stage() {
  local name=$1 limit=$2 began=$SECONDS verdict first_line
  shift 2
  [[ $name =~ ${STAGES:-.} ]] || return
  printf '\n==== %s\n' "$name" >>"$log"
  first_line=$(wc -l <"$log")
  timeout --kill-after=3 "$limit" "$@" >>"$log" 2>&1
  case $? in
    0) verdict=passed ;;
    124 | 137) verdict="FAILED: over its $limit s" ;;
    127) verdict="FAILED: a program is missing or cannot start" ;;
    *) verdict=FAILED ;;
  esac
  if [[ $verdict != passed ]]; then
    ((++failures))
    tail -n +"$first_line" "$log" | tail -n 8 | cut -c 1-160
  fi
  verdicts+=("$(printf '%-22s%4d s  %s' "$name" $((SECONDS - began)) "$verdict")")
  say "${verdicts[-1]}"
}

finish() {
  if ((failures == 0 && ${#verdicts[@]} == 0)); then
    say "STAGES matches no stage."
    failures=1
  fi
  printf '%s\n' "" "==== summary" "${verdicts[@]}" >>"$log"
  if ((failures == 0)); then say "PASSED"; else say "FAILED"; fi
  echo "Results: $log"
  exit $((failures > 0))
}

gpu=$(timeout 30 "$descend" devices 2>&1 | grep -Ev '^(cpu|reference) ' | head -n 1)
say "date    $(date -u +%FT%TZ)"
say "commit  $(cat "$bundle/commit")"
say "card    $gpu"
say "driver  $(timeout 5 nvidia-smi --query-gpu=driver_version --format=csv,noheader 2>/dev/null | head -n 1 | grep . || echo none)"
say "python  $("${python[@]}" --version 2>&1); the bundle is for $(cat "$bundle/python-version")"
say "missing $("${python[@]}" -c 'from importlib.util import find_spec
print(", ".join(m for m in ("sklearn", "torch", "cupy", "cuml") if not find_spec(m)) or "no peer")' 2>&1)"
if [[ $gpu != cuda:0* || $gpu == *unavailable* || ${gpu,,} == *emulat* ]]; then
  say "There is no usable GPU, so nothing was checked."
  failures=1
  finish
fi

# compare PART SECONDS: its table goes to the log, and its figures to the results as they come.
compare() {
  stage "$1" "$2" "${python[@]}" "$root/bench/compare.py" --device cuda --build "$bundle" \
    --only "$1" --output "$results"
  rm -f "$results/cuda-$1.md"
}

# The limits add up to 575 s. What matters most comes first.
stage verify 35 "$descend" verify --device cuda
compare default 170
stage bench 95 "$descend" bench --device cuda -o "$results"
stage tests 50 "$bundle/backends_tests" --gtest_filter='*/gpu*' --gtest_brief=1
stage solvers 10 "$bundle/solvers_tests" --gtest_filter='*/gpu*' --gtest_brief=1
stage training 20 "$bundle/train_tests" --gtest_filter='*/gpu*' --gtest_brief=1
stage passes 15 "$bundle/descend_benchmarks" --benchmark_filter='^cuda.*/pass/' \
  --benchmark_min_time=0.02 --benchmark_out="$results/passes.json" --quick
# One launch of each shape. Without the first option it would lock the card's clocks.
stage profile 25 ncu --clock-control none --filter-mode per-launch-config --launch-count 1 \
  --kernel-name 'regex:one_read|terms_kernel|by_column|predict_sparse|gemm|Kernel2' \
  --section SpeedOfLight --section Occupancy --section LaunchStats \
  --log-file "$results/profile.txt" "$bundle/descend_benchmarks" \
  --benchmark_filter='^cuda.*/pass/.*/smoothed' --benchmark_min_time=0.001 --quick
stage sweeps 10 "$bundle/sweep_tests" --gtest_filter='*/gpu*' --gtest_brief=1
stage tensors 25 "${python[@]}" -m pytest -q -p no:cacheprovider -W default \
  "$root/tests/python/test_real_gpu_arrays.py"
for tool in memcheck racecheck; do
  # The libraries' kernels are slow under a sanitizer, and not ours to judge.
  sanitizer=(compute-sanitizer --tool "$tool" --error-exitcode 1 --kernel-name kns=descend)
  stage $tool 25 "${sanitizer[@]}" "$descend" verify --device cuda --quick
  stage "$tool of a sweep" 10 "${sanitizer[@]}" "$descend" sweep "$root/data/diabetes_train.csv" \
    --target target --loss huber --device cuda --batch-sizes 1,7,64 --lrs 0.01,0.02 --seeds 0 \
    --epochs 1 -o "$scratch/$tool"
done
compare batches 50
finish
