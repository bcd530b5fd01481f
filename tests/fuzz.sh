#!/usr/bin/env bash
# Runs the unit tests that fuzz under libFuzzer, each for FUZZ_MINUTES of CPU time. Arguments pick
# tests by a part of their name. Needs a C++ compiler.
set -euo pipefail
cd "$(dirname "$0")/.."

# Only our own crate is instrumented. Link-time optimization would just slow the build.
export CARGO_PROFILE_BENCH_LTO=false CARGO_PROFILE_BENCH_CODEGEN_UNITS=16
binary=$(cargo rustc --locked --lib --profile bench --features support/libfuzzer --message-format json-render-diagnostics -- \
  -C debug-assertions -C overflow-checks -C opt-level=2 -C passes=sancov-module \
  -Cllvm-args=-sanitizer-coverage-{level=4,inline-8bit-counters,pc-table,trace-compares} |
  sed -n 's/.*"executable":"\([^"]*\)".*/\1/p')

fuzz() {
  local directory=target/fuzz/${2##*::}
  mkdir -p "$directory"
  FUZZ_DIRECTORY=$directory "$1" --exact "$2" --nocapture >"$directory/log" 2>&1 ||
    { echo "$2: a finding; see $directory" && return 1; }
  echo "$2: $(grep -o 'no finding.*' "$directory/log")"
}
export -f fuzz
export FUZZ_MINUTES=${FUZZ_MINUTES:-10}

"$binary" --list "$@" | sed -n 's/\(.*fuzzed.*\): test$/\1/p' |
  xargs -P "$(nproc)" -n 1 bash -c 'fuzz "$@"' fuzz "$binary"
