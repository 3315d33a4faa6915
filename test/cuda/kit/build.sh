#!/bin/bash
# Builds dist/gpu-kit for the Python interpreter $1: a wheel that carries every library it needs
# but CUDA's, the tests, the benchmarks, and run.py.
set -euo pipefail
cd "$(dirname "$0")/../../.."
tag=$("$1" -c 'import sys; print(sys.implementation.cache_tag)')
work=build/kit-$tag
kit=dist/gpu-kit
limit_mib=50

PYTHON=$1 scripts/setup.sh "$work/venv"
export PATH=$PWD/$work/venv/bin:$PATH PIP_DISABLE_PIP_VERSION_CHECK=1
pip install --quiet auditwheel patchelf
rm -rf "$work/wheel" $kit
echo "== Building the wheel"
SKBUILD_BUILD_DIR=${SKBUILD_BUILD_DIR:-$work/cmake} \
  pip wheel --quiet --no-build-isolation --no-deps --wheel-dir "$work/wheel" .
auditwheel repair --wheel-dir $kit "$work"/wheel/*.whl 2>"$work/auditwheel.log" ||
  { cat "$work/auditwheel.log"; exit 1; }

# The tests compare with one version of NumPy, which the GPU machine may not have.
pip download --quiet --no-deps --only-binary=:all: --dest $kit \
  "$(grep -o 'numpy>=[0-9.]*,<[0-9.]*' pyproject.toml)"

cp test/cuda/kit/run.py $kit
tar --create --exclude=__pycache__ --exclude='*.cpp' --exclude=test_generated.py \
  pyproject.toml bench docs examples test/python test/cuda/test_kernel_shapes.py |
  tar --extract --directory $kit

size_mib=$(du --summarize --apparent-size --block-size=1M $kit | cut -f1)
echo "== $kit is $size_mib MiB. On the GPU machine, run: python3 gpu-kit/run.py"
((size_mib < limit_mib)) || { echo "It should be under $limit_mib MiB."; exit 1; }
