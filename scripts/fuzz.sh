#!/usr/bin/env bash
# Fuzzes the file parsers under AddressSanitizer and UBSan.
# Usage: scripts/fuzz.sh [SECONDS [table|libsvm|npy|arrays|cell ...]]
# Needs clang and libclang-rt-dev. Corpora and failing inputs are kept in build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-120}
parsers=("${@:2}")
((${#parsers[@]})) || parsers=(table libsvm npy arrays cell)
out=build/fuzz
mkdir -p "$out"/corpus/{table,libsvm,npy,arrays,cell}

# The first byte of a table or an array picks the options.
printf '\1Title\n,a,b,y\n,m,s,\n0,1.5,"u ""v""",3\n1,NA,w,4\n2,1e3,w,\n' >"$out/corpus/table/header"
printf 'Aa,b,y,d,e,f\nu,$5,1,v,to be,1/31/24 5:00\nw,($1),0,v,Or\rnot,1/2/24\n' >"$out/corpus/table/kinds"
printf 'Wed, 31 Jan 2024 6:00:00.5 PM +01:00' >"$out/corpus/cell/time"
printf '1 days 02:30:00.5' >"$out/corpus/cell/duration"
printf '2024-01-31T10:00 Europe/Paris' >"$out/corpus/cell/zone"
printf -- '-1.200,50 €' >"$out/corpus/cell/amount"
printf ' 1,5;x;1700000000;yes\r\n1.234,5;z;1700000001;no\r\n' >"$out/corpus/table/plain"
printf -- '-1 qid:2 3:0.5 1:-2e3 # note\n+1 0:0 7:1700000000.5\n' >"$out/corpus/libsvm/rows"
for order in True False; do
  printf " \1\0\100\0%-64s%s" "{'descr': '<f2', 'fortran_order': $order, 'shape': (2, 4), }" \
    0123456789abcdef >"$out/corpus/npy/$order"
done
# The first byte of a file of arrays picks the array.
for file in tests/fixtures/arrays*; do
  { printf '\1' && cat "$file"; } >"$out/corpus/arrays/${file##*/}"
done

flags=(-std=c++20 -O1 -gline-tables-only -Iinclude -Isrc -D_GLIBCXX_ASSERTIONS
  "-fsanitize=fuzzer,address,undefined" -fno-sanitize-recover=all)

find src/data src/base src/ranks src/simd/column_kernels.cpp -name '*.cpp' ! -name generate.cpp \
  ! -path '*/mpi/*' -printf '#include "%p"\n' |
  clang++ "${flags[@]}" -DDESCEND_VERSION='"fuzz"' -DHWY_COMPILE_ONLY_STATIC -I. -x c++ -c - \
    -o "$out/readers.o"
for parser in "${parsers[@]}"; do
  clang++ "${flags[@]}" "tests/fuzz/${parser}_fuzz.cpp" "$out/readers.o" -lfmt -lz -lzstd -lutf8proc \
    -lcctz -lzip -lhwy -o "$out/$parser"
  "$out/$parser" -max_total_time="$seconds" -max_len=1024 -len_control=10 -timeout=10 \
    -artifact_prefix="$out/$parser-" "$out/corpus/$parser"
done
