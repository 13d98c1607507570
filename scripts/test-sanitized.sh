#!/usr/bin/env bash
# Runs the C++ tests, and then fuzzes the model loader, under the address and undefined-behaviour
# sanitizers. Arguments go to libFuzzer, such as -runs=-1 -max_total_time=600.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh
install_packages clang libclang-rt-dev cmake ninja-build libeigen3-dev nlohmann-json3-dev

build=build/sanitized
cmake -S . -B $build -G Ninja -DPATREC_TESTS=ON -DPATREC_THREADING=threads -DCMAKE_BUILD_TYPE=None \
  -DCMAKE_CXX_COMPILER=clang++ \
  -DCMAKE_CXX_FLAGS="-gline-tables-only -D_GLIBCXX_ASSERTIONS -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all"
cmake --build $build --target patrec_tests patrec_fuzz_load
# Older sanitizer runtimes crash at start-up under the wide address randomisation of newer kernels.
# Kernels are tested on every set, and models on the best.
setarch -R ctest --test-dir $build --output-on-failure --tests-regex '_test$|_kernels_test' >$build/tests.log &
tests=$!

rm -rf $build/corpus
mkdir $build/corpus
cp --parents tests/models/*/*.patrec $build/corpus
setarch -R $build/tests/cpp/patrec_fuzz_load -seed=1 -runs=1000 -max_len=65536 -malloc_limit_mb=256 -timeout=30 \
  -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix=$build/ "$@" $build/corpus
wait $tests || { cat $build/tests.log; exit 1; }
tail -n 3 $build/tests.log
