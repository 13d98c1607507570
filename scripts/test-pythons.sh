#!/usr/bin/env bash
# Installs the sdist under one of conda-forge's Pythons, and runs the Python tests there. Needs micromamba.
#   scripts/test-pythons.sh oldest|newest|free-threaded [PYTEST_ARGUMENT...]
# `oldest` also has the oldest numpy and narwhals that patrec allows, and `free-threaded` has the GIL off.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh
share_package_builds
unset PYTHONPATH PYTHONDONTWRITEBYTECODE

which=${1:-}
pins=()
case $which in
  oldest) python=(python=3.11) pins=(numpy==1.26.1 narwhals==2.0.1 'pyarrow<22') ;;
  newest) python=('python=3.15.*=*_cp315') ;;
  free-threaded) python=(python-freethreading) ;;
  *)
    echo "usage: $0 oldest|newest|free-threaded [PYTEST_ARGUMENT...]" >&2
    exit 2
    ;;
esac
shift
bin=$(conda_environment "$which" "${python[@]}" pip)/bin
install() { "$bin/python" -m pip install -q --no-compile --root-user-action ignore "$@"; }

install build
rm -rf build/sdist
"$bin/python" -m build --sdist --outdir build/sdist . >/dev/null
install --no-cache-dir --no-deps --force-reinstall build/sdist/patrec-*.tar.gz
# A young Python has no wheel of some packages that the tests use. The tests that import those fail, and say so.
install --only-binary :all: "${pins[@]}" numpy narwhals pytest 'scikit-learn>=1.9,<1.10' pandas matplotlib tqdm
for package in 'dask[array,dataframe]' distributed polars pyagrum pyarrow safetensors; do
  install --only-binary :all: "${pins[@]}" "$package" || echo "This Python has no wheel of $package." >&2
done

[[ $which != free-threaded ]] || export PYTHON_GIL=0
env -u PYTHON_GIL "$bin/python" tests/package/check_installed.py
"$bin/python" -m pytest -q --continue-on-collection-errors "$@"
