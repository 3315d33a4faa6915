#!/bin/bash
# Runs clang-tidy on all C++ code, with the virtual environment $1. Parsing headers is most of the
# cost, so each folder is checked in unity batches. A second argument picks batches by name.
set -euo pipefail
cd "$(dirname "$0")/.."
build=build/tidy

cmake -S . -B $build -G Ninja --log-level=WARNING -DPython_EXECUTABLE="$(realpath "$1")/bin/python" \
  -DLAZYFIRE_PYTHON=ON -DLAZYFIRE_TESTS=ON -DLAZYFIRE_BENCHMARKS=ON -DLAZYFIRE_EXAMPLES=ON \
  -DCMAKE_UNITY_BUILD=ON -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON >/dev/null
# Only GCC knows these.
sed -Ei 's/ (-mstringop-strategy|--param)=[^ ]+//g' $build/compile_commands.json

sed -n 's/^ *"file": "\(.*\)",\{0,1\}$/\1/p' $build/compile_commands.json | sort -u |
  grep -v manual_examples | grep -e "${2:-}" |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy-19 -p $build --quiet \
    --extra-arg=-fno-caret-diagnostics --extra-arg=-Wno-unknown-warning-option
