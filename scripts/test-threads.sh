#!/usr/bin/env bash
# Runs the C++ tests under the thread sanitizer, on the std::thread back end: it cannot see into OpenMP.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh
install_packages clang libclang-rt-dev cmake ninja-build libeigen3-dev nlohmann-json3-dev

# Kernels know nothing of threads, so the baseline set is enough.
build=build/threads
cmake -S . -B $build -G Ninja -DPATREC_TESTS=ON -DPATREC_THREADING=threads -DCMAKE_BUILD_TYPE=None \
  -DPATREC_TARGET_IS_X86_64=OFF \
  -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_FLAGS="-gline-tables-only -fsanitize=thread"
cmake --build $build --target patrec_tests
# Forked children start threads, and loops get several on any machine. For setarch, see test-sanitized.sh.
TSAN_OPTIONS="die_after_fork=0 halt_on_error=1" OMP_NUM_THREADS=3 \
  setarch -R ctest --test-dir $build --output-on-failure --parallel "$(nproc)" --exclude-regex '_baseline|_kernels_test'
