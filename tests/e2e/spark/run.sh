#!/usr/bin/env bash
# Fetches pyspark, then runs the Spark test on a node that is large enough for three JVMs.
set -euo pipefail
readonly version=4.0.1
export SPARK_HOME=${XDG_CACHE_HOME:-$HOME/.cache}/headroom/pyspark-$version/pyspark

if [[ ! -d $SPARK_HOME ]]; then
  target=$(dirname "$SPARK_HOME")
  python3 -m pip install --quiet --no-deps --no-compile --upgrade --target "$target.partial" "pyspark==$version"
  mv "$target.partial" "$target"
fi
E2E_POD_MIB=5120 exec "$(dirname "$0")/../run.sh" namespaces --ignored spark::
