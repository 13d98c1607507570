#!/usr/bin/env bash
# Compiles the library, its tests and its bindings for platforms and compilers that are not at hand.
#   scripts/test-compilers.sh [TARGET...]   by default all but `quick`
#     macos-arm64 macos-x86_64 windows-x86_64 windows-arm64   objects at -O0, by PyPI's ziglang (Clang and libc++)
#     musl            by ziglang; the C++ tests are linked and run, with the kernels optimised
#     gcc gcc13 clang conda-forge's, with warnings as errors; they check the code and generate none
#     quick           only the sources that call the system, for macOS, Windows and musl
# All but `quick` and `musl` need micromamba, for a compiler or for the platform's Python headers.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

tools=$PWD/build/compilers/tools
if [[ ! -x $tools/bin/ninja ]]; then
  python3 -m venv "$tools"
  "$tools/bin/pip" install -q --no-compile ziglang==0.17.1 cmake ninja pybind11 cmeel-eigen==3.4.1 nlohmann-json==3.12.0
fi
packages=$("$tools/bin/python" -c 'import site; print(site.getsitepackages()[0])')
export PATH=$tools/bin:$PATH ZIG_GLOBAL_CACHE_DIR=$PWD/build/compilers/zig-cache
unset CMAKE_CXX_COMPILER_LAUNCHER

# Writes a program that runs a command, with some flags after CMake's own.
wrap() {
  printf '#!/bin/sh\n%s "$@" %s\n' "$2" "${3:-}" >"$1"
  chmod +x "$1"
}

# configure NAME COMPILER LAST_FLAGS [CMAKE_OPTION...]
configure() {
  build=$PWD/build/compilers/$1
  printf '\n== %s (at %d s)\n' "$1" "$SECONDS"
  mkdir -p "$build"
  wrap "$build/c++" "$2" "$3"
  wrap "$build/ar" "$packages/ziglang/zig ar"
  wrap "$build/ranlib" "$packages/ziglang/zig ranlib"
  "$build/c++" --version | sed -n 1p
  shift 3
  cmake -S . -B "$build" -G Ninja -DPATREC_TESTS=ON -DPATREC_WERROR=ON -DPATREC_THREADING=threads -DCMAKE_BUILD_TYPE=None \
    "-DCMAKE_CXX_COMPILER=$build/c++" "-DCMAKE_AR=$build/ar" "-DCMAKE_RANLIB=$build/ranlib" -DCMAKE_INSTALL_NAME_TOOL=true \
    -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY -DCMAKE_LINK_DEPENDS_USE_LINKER=OFF "-DCMAKE_PREFIX_PATH=$packages" "$@" >/dev/null
}

zig="$packages/ziglang/zig c++ -g0 -fno-sanitize=undefined -target"

# -c keeps CMake's trial programs from being linked, for which zig would first build libc++.
configure_objects() {
  local system
  case $1 in
    macos-arm64) system=(aarch64-macos.11.0 Darwin) ;;
    macos-x86_64) system=(x86_64-macos.11.0 Darwin) ;;
    windows-x86_64) system=(x86_64-windows-gnu Windows) ;;
    windows-arm64) system=(aarch64-windows-gnu Windows) ;;
    musl-objects) system=(x86_64-linux-musl Linux) ;;
  esac
  configure "$1" "$zig ${system[0]} -c" -O0 "-DCMAKE_SYSTEM_NAME=${system[1]}" -DBUILD_SHARED_LIBS=ON
}

compile_objects() {
  ninja -C "$build" -t targets all | sed -nE 's/^(.*\.(o|obj)): CXX_COMPILER.*/\1/p' | grep -E "$1" |
    xargs ninja -C "$build" --quiet -k 0 -j "$CMAKE_BUILD_PARALLEL_LEVEL"
}

# CMake cannot find another platform's Python, so the bindings are compiled by hand, as one unit.
compile_bindings() {
  printf '#include "%s"\n' "$PWD"/cpp/bindings/*.cpp >"$build/bindings.cpp"
  "$build/c++" -std=c++17 -Wall -Wextra -Werror -fvisibility=hidden "${@:2}" -Icpp/include -Icpp/src -isystem "$1" \
    -isystem "$packages/pybind11/include" -c "$build/bindings.cpp" -o "$build/bindings.o"
}

python_headers() {
  dirname "$(find "$(conda_environment "python-$1" --platform "$1" --no-deps python)" -name Python.h)"
}

# The flag that generates no code comes after CMake's trial programs, which need theirs.
check_with() {
  configure "$1" "$2" "" -DBUILD_SHARED_LIBS=ON -DCMAKE_SYSTEM_NAME=Linux
  # An empty object tells ninja that a source has passed.
  # shellcheck disable=SC2016
  wrap "$build/c++" "$2" '-fsyntax-only && while [ "$1" != -o ]; do shift; done && : >"$2"'
  compile_objects .
  compile_bindings "$(python_headers linux-64)" "${@:3}"
}

for target in ${*:-macos-arm64 macos-x86_64 windows-x86_64 windows-arm64 musl gcc gcc13 clang}; do
  case $target in
    quick)
      for platform in macos-arm64 windows-x86_64 musl-objects; do
        configure_objects $platform
        compile_objects unity_runtime
      done
      ;;
    macos-* | windows-*)
      configure_objects "$target"
      compile_objects .
      # Python's headers differ only between systems.
      compile_bindings "$(python_headers "$([[ $target == macos-* ]] && echo osx-arm64 || echo win-64)")"
      ;;
    musl)
      configure musl "$zig x86_64-linux-musl" ""
      cmake --build "$build" --target patrec_tests -- --quiet
      ctest --test-dir "$build" --output-on-failure | tail -n 40
      ;;
    gcc) check_with gcc "$(conda_environment gcc gxx)/bin/g++" -Wno-subobject-linkage ;;
    gcc13) check_with gcc13 "$(conda_environment gcc13 gxx=13)/bin/g++" -Wno-subobject-linkage ;;
    clang) check_with clang "$(conda_environment clang clangxx)/bin/clang++ -Wno-unused-command-line-argument" ;;
    *)
      echo "There is no target $target; see the top of $0." >&2
      exit 2
      ;;
  esac
done
