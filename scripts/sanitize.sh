#!/bin/bash
# Runs the C++ tests under the sanitizers $2, with the virtual environment $1. Further arguments go
# to GoogleTest. Unoptimised code compiles in half the time, and keeps every access checked.
set -euo pipefail
cd "$(dirname "$0")/.."
build=build/sanitize-${2//,/-}

echo "== The C++ tests with -fsanitize=$2"
cmake -S . -B "$build" -G Ninja --log-level=WARNING -DPython_EXECUTABLE="$(realpath "$1")/bin/python" \
  -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_BUILD_TYPE=None -DCMAKE_UNITY_BUILD=ON \
  -DLAZYFIRE_TESTS=ON -DLAZYFIRE_SANITIZE="$2" >/dev/null
CCACHE_NOHASHDIR=1 cmake --build "$build" --target lazyfire_tests -- --quiet
seq 0 $(($(nproc) - 1)) | xargs -P 0 -I {} env GTEST_TOTAL_SHARDS="$(nproc)" GTEST_SHARD_INDEX={} \
  "$build/test/lazyfire_tests" --gtest_brief=1 "${@:3}"
