#!/usr/bin/env bash
# Builds the native examples against an installed patrec, and compares their answers with Python's.
#   scripts/test-examples.sh PREFIX BUILD_FOLDER [COMPILER_FLAGS]
set -euo pipefail
examples=$(dirname "$0")/../examples/native
prefix=$1 build=$2 flags=${3:-}

for example in c classify fit; do
  CFLAGS=$flags CXXFLAGS=$flags cmake -S "$examples/$example" -B "$build/$example" -G Ninja "-DCMAKE_PREFIX_PATH=$prefix" >/dev/null
  cmake --build "$build/$example"
done
python "$examples/c/train.py" "$build"
"$build/c/decide" "$build/pipeline.patrec" <"$build/rows.tsv" | diff - "$build/decisions.txt"
python "$examples/classify/train.py" "$build"
"$build/classify/classify" "$build/digits.patrec" <"$build/rows.txt" | diff - "$build/expected.txt"
"$build/fit/fit" "$build/parts.patrec"
python -c "import sys, patrec; assert patrec.load(sys.argv[1]).predict({'weight': [54], 'length': [126]}) == ['faulty']" "$build/parts.patrec"
