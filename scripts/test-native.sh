#!/usr/bin/env bash
# Builds, tests and installs the C++ library without Python, then builds the native examples against
# the installed package, with and without -mavx2. The examples' model comes from the Python package.
#   scripts/test-native.sh [static|shared]
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh
install_packages cmake ninja-build libeigen3-dev nlohmann-json3-dev

linkage=${1:-shared}
build=$PWD/build/$linkage
cmake -S . -B "$build" -G Ninja -DPATREC_TESTS=ON -DPATREC_WERROR=ON \
  "-DBUILD_SHARED_LIBS=$([[ $linkage == shared ]] && echo ON || echo OFF)"
cmake --build "$build"
ctest --test-dir "$build" --output-on-failure
cmake --install "$build" --prefix "$build/installed" >/dev/null

# Code outside its own namespace could be linked in for the baseline's, and crash an old processor.
for set in avx2 avx512 byte_unit; do
  if find "$build/CMakeFiles" -path "*patrec_$set.dir*" -name '*.o' -exec nm -C --defined-only --extern-only {} + |
    grep -E ' [TW] ' | grep -v "$set::"; then
    echo "The $set kernels define the shared symbols above." >&2
    exit 1
  fi
done

python examples/native/classify/train.py "$build"
variants=("")
if grep -qw avx2 /proc/cpuinfo; then variants+=(-mavx2); fi
for flags in "${variants[@]}"; do
  for example in classify fit; do
    cmake -S examples/native/$example -B "$build/$example$flags" -G Ninja "-DCMAKE_PREFIX_PATH=$build/installed" \
      "-DCMAKE_CXX_FLAGS=$flags" >/dev/null
    cmake --build "$build/$example$flags"
  done
  "$build/classify$flags/classify" "$build/digits.patrec" <"$build/rows.txt" | diff - "$build/expected.txt"
  "$build/fit$flags/fit" "$build/parts.patrec"
  python -c "import sys, patrec; assert patrec.load(sys.argv[1]).predict([[54, 126]]) == ['faulty']" "$build/parts.patrec"
done
