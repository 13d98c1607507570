#!/usr/bin/env bash
# A compiler launcher: ccache for builds that pip makes in <sources>/build/<name>, wherever it has unpacked the
# sources. The build requirements lie in a new folder each time, so the compiler reads them through one link.
set -euo pipefail
link=$PATREC_REQUIREMENTS_LINK
arguments=()
for argument in "$@"; do
  if [[ $argument =~ ^(-I)?(/.*/site-packages)(/.*)$ ]]; then
    ln -sfn "${BASH_REMATCH[2]}" "$link"
    argument=${BASH_REMATCH[1]}$link${BASH_REMATCH[3]}
  fi
  arguments+=("$argument")
done
CCACHE_BASEDIR=$(realpath ../..) CCACHE_NOHASHDIR=1 exec ccache "${arguments[@]}"
