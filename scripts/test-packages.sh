#!/usr/bin/env bash
# Installs patrec in each way that users do (a repaired wheel, the sdist, the git repository), each
# into a new environment outside the checkout, and runs the README's example there.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH
cd "$scratch"

python3 -m venv tools
tools/bin/pip install -q build auditwheel patchelf
tools/bin/python -m build --sdist --outdir dist "$checkout"

try_package() {
  python3 -m venv --clear user
  user/bin/pip install -q "$1"
  diff <(user/bin/pip list --format freeze --exclude pip --exclude setuptools | cut -d= -f1) <(printf 'narwhals\nnumpy\npatrec\n')
  user/bin/python -c "import patrec; print(patrec.build_info())"
  user/bin/pip install -q scikit-learn pandas # for the example
  user/bin/python "$checkout/examples/digits.py"
}

try_package dist/patrec-*.tar.gz
tools/bin/pip wheel -q --no-deps --wheel-dir dist dist/patrec-*.tar.gz
PATH=$PWD/tools/bin:$PATH auditwheel repair --wheel-dir repaired dist/patrec-*.whl
contents=$(python3 -m zipfile --list repaired/patrec-*.whl)
for name in py.typed _core/__init__.pyi licenses/NOTICE licenses/pybind11.txt licenses/nlohmann-json.txt; do
  grep -q "$name" <<<"$contents"
done
try_package repaired/patrec-*.whl
try_package "git+file://$checkout"
