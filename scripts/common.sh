# shellcheck shell=bash
# Sourced by the other scripts.

install_packages() {
  dpkg --status "$@" >/dev/null 2>&1 && return
  local as_root=()
  [[ $EUID == 0 ]] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}

CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
export CMAKE_BUILD_PARALLEL_LEVEL

# From here on, pip compiles each source of patrec once, however many times it builds the package.
share_package_builds() {
  install_packages g++ git ccache
  mkdir -p build
  export CC=gcc CXX=g++ CMAKE_CXX_COMPILER_LAUNCHER=$PWD/scripts/cached-compiler.sh PATREC_REQUIREMENTS_LINK=$PWD/build/requirements
  export SKBUILD_BUILD_DIR=build/wheel SKBUILD_CMAKE_DEFINE=PATREC_WERROR=ON
  export CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime
}

# An environment of conda-forge's packages in build/conda/NAME.
conda_environment() {
  local folder=$PWD/build/conda/$1
  shift
  [[ -d $folder/conda-meta ]] || micromamba create -q -y -p "$folder" --override-channels -c conda-forge "$@" >&2
  echo "$folder"
}
