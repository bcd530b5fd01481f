#!/usr/bin/env bash
# Prints a directory that holds PostgreSQL's programs, fetching them from conda-forge if need be.
set -euo pipefail
readonly prefix=${XDG_CACHE_HOME:-$HOME/.cache}/headroom/postgresql

if [[ ! -x $prefix/bin/pgbench ]]; then
  conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    echo "Install micromamba, mamba or conda to fetch PostgreSQL." >&2
    exit 1
  }
  "$conda" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge postgresql >&2
fi
echo "$prefix/bin"
