#!/usr/bin/env bash
# Builds, tests and installs the C++ library without Python, then builds the native examples against
# the installed package, with -mavx2, which must not matter. Their models come from the Python package.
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
ctest --test-dir "$build" --output-on-failure --parallel "$(nproc)"
cmake --install "$build" --prefix "$build/installed" >/dev/null

# Code outside its own namespace could be linked in for the baseline's, and crash an old processor.
for set in avx2 avx512 byte_unit; do
  if find "$build/CMakeFiles" -path "*patrec_$set.dir*" -name '*.o' -exec nm -C --defined-only --extern-only {} + |
    grep -E ' [TW] ' | grep -v "$set::"; then
    echo "The $set kernels define the shared symbols above." >&2
    exit 1
  fi
done

scripts/test-examples.sh "$build/installed" "$build/examples" "$(grep -qw avx2 /proc/cpuinfo && echo -mavx2)"
