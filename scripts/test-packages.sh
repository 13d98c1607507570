#!/usr/bin/env bash
# Installs patrec in each way that users do, each into a new environment outside the checkout, and runs the
# README's example there. The native examples are built against the wheel.
#   scripts/test-packages.sh [wheel] [sdist] [git] [old-processors]   by default all
# The last runs the wheel's example under qemu, as a Nehalem and as a Haswell.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh
share_package_builds
checkout=$PWD
ways=${*:-wheel sdist git old-processors}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH
cd "$scratch"

python3 -m venv tools
tools/bin/pip install -q --no-compile build auditwheel patchelf cmake ninja
tools/bin/python -m build --sdist --outdir dist "$checkout" >/dev/null
awk '/^```/ { is_python = $0 == "```python"; next } is_python' "$checkout/README.md" >readme.py

try_package() {
  printf '\n== %s\n' "$1"
  python3 -m venv --clear --without-pip user
  local pip=(tools/bin/pip --python user/bin/python)
  "${pip[@]}" install -q --no-compile --no-cache-dir "$1"
  diff <("${pip[@]}" list --format freeze | cut -d= -f1) <(printf 'narwhals\nnumpy\npatrec\n')
  user/bin/python "$checkout/tests/package/check_installed.py"
  "${pip[@]}" install -q --no-compile scikit-learn pandas # for the example
  PYTHONDONTWRITEBYTECODE='' user/bin/python readme.py
}

if [[ $ways == *wheel* || $ways == *old-processors* ]]; then
  tools/bin/pip wheel -q --no-deps --no-cache-dir --wheel-dir dist dist/patrec-*.tar.gz
  PATH=$PWD/tools/bin:$PATH auditwheel repair --wheel-dir repaired dist/patrec-*.whl
  contents=$(python3 -m zipfile --list repaired/patrec-*.whl)
  for name in py.typed _core/__init__.pyi licenses/NOTICE licenses/pybind11.txt licenses/nlohmann-json.txt; do
    grep -q "$name" <<<"$contents"
  done
  [[ $(grep -c 'libpatrec' <<<"$contents") == 1 ]]
  grep '\.so' <<<"$contents"
  try_package repaired/patrec-*.whl
  PATH=$PWD/user/bin:$PWD/tools/bin:$PATH "$checkout/scripts/test-examples.sh" \
    "$(user/bin/python -c 'import patrec; print(patrec.cmake_prefix())')" examples
fi
if [[ $ways == *old-processors* ]]; then
  install_packages qemu-user
  for pair in Nehalem:baseline Haswell:avx2; do
    printf '\n== %s\n' "$pair"
    qemu-x86_64 -cpu "${pair%:*}" user/bin/python -c \
      "exec(open('readme.py').read()); assert patrec.build_info()['instruction_set'] == '${pair#*:}'"
  done
fi
if [[ $ways == *sdist* ]]; then try_package dist/patrec-*.tar.gz; fi
if [[ $ways == *git* ]]; then try_package "git+file://$checkout"; fi
