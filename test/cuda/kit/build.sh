#!/bin/bash
# Builds dist/gpu-kit for the Python interpreter $1: a wheel that carries every library it needs
# but CUDA's, the tests, the benchmarks, and run.py.
set -euo pipefail
cd "$(dirname "$0")/../../.."
tag=$("$1" -c 'import sys; print(sys.implementation.cache_tag)')
venv=build/venv-$tag
kit=dist/gpu-kit
limit_mib=50

rm -rf $kit
PYTHON=$1 scripts/wheel.sh "$venv" $kit
rm $kit/*.tar.gz

# The tests compare with one version of NumPy, which the GPU machine may not have.
"$venv/bin/pip" download --quiet --disable-pip-version-check --no-deps --only-binary=:all: --dest $kit \
  "$(grep -o 'numpy>=[0-9.]*,<[0-9.]*' pyproject.toml)"

cp test/cuda/kit/run.py $kit
tar --create --exclude=__pycache__ --exclude='*.cpp' --exclude=test_{generated,manual}.py \
  pyproject.toml bench docs examples test/conftest.py test/python test/cuda/{conftest,test_kernel_shapes,test_neighbours}.py |
  tar --extract --directory $kit

size_mib=$(du --summarize --apparent-size --block-size=1M $kit | cut -f1)
echo "== $kit is $size_mib MiB. On the GPU machine, run: python3 gpu-kit/run.py"
((size_mib < limit_mib)) || { echo "It should be under $limit_mib MiB."; exit 1; }
