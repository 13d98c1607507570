#!/usr/bin/env bash
# Runs every linter, from an environment that has patrec's `dev` extra.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh
install_packages libeigen3-dev nlohmann-json3-dev

ruff check
ruff format --check
mypy
python scripts/check_layers.py
git ls-files -z '*.[ch]pp' '*.[ch]' | xargs -0 clang-format --dry-run --Werror

# The std::thread back end needs no omp.h, which clang-tidy does not ship. It reads the build's units, since
# most of its time goes in the headers that their sources share.
rm -rf build/lint
cmake -S . -B build/lint -G Ninja -DPATREC_PYTHON=ON -DPATREC_TESTS=ON -DPATREC_THREADING=threads \
  -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "-Dpybind11_DIR=$(python -m pybind11 --cmakedir)" >/dev/null
# Clang does not know GCC's passes.
sed -i -E 's/ (-fno-[a-z0-9-]+|--param=[^ ]+)//g' build/lint/compile_commands.json
units=$(find build/lint -name 'unity_*.cxx')
alone=$(git ls-files '*.cpp' | grep -vxFf <(sed -n "s|#include \"$PWD/\(.*\)\"|\1|p" $units))
echo $units $alone | xargs -P "$(nproc)" -n 1 clang-tidy -p build/lint --quiet 2>&1 |
  { grep -v 'warnings\? generated' || true; }
