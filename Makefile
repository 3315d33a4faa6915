# Each target sets up what it needs: system packages, a virtual environment and the build.

VENV ?= .venv
BUILD := build/cmake
PY := $(VENV)/bin/python
CXX_FILES = $(shell find include src python test bench examples -name '*.h' -o -name '*.cpp')

export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)

.PHONY: demo test test-cuda gpu-kit lint format bench regress install clean

demo: install
	$(PY) bench/compare.py demo

test: test-cuda
	ctest --test-dir $(BUILD) --output-on-failure
	$(PY) -m pytest -q

# The same suite on the CUDA stand-in. NVIDIA's compiler then checks the kernels that it generated.
test-cuda: install
	cmake --build $(BUILD)
ifeq ($(shell uname -m),x86_64)
	@rm -rf $(BUILD)/kernels && mkdir $(BUILD)/kernels
	LD_LIBRARY_PATH=$(abspath $(BUILD))/stand_in STAND_IN_SOURCES=$(abspath $(BUILD))/kernels \
		LAZYFIRE_DEVICE=cuda $(PY) -m pytest -q test/python test/cuda
	$(PY) test/cuda/real_nvrtc.py $(BUILD)/kernels
endif

gpu-kit:
	test/cuda/kit/build.sh $(or $(PYTHON),python3)

lint:
	@scripts/setup.sh $(VENV) test lint
	@clang-format-19 --dry-run --Werror $(CXX_FILES)
	$(PY) -m ruff format --check .
	$(PY) -m ruff check .
	$(PY) -m mypy
	scripts/tidy.sh $(VENV)

format:
	@scripts/setup.sh $(VENV) test lint
	@clang-format-19 -i $(CXX_FILES)
	$(PY) -m ruff format .

# `make bench EXTRAS=peers` first installs Numba, numexpr, JAX and PyTorch, several gigabytes.
bench: install
	cmake --build $(BUILD) --target lazyfire_bench
	$(BUILD)/bench/lazyfire_bench
	$(PY) bench/compare.py all --json build/bench.json
	$(PY) bench/chart.py build/bench.json build/bench.svg
	$(PY) bench/sweep.py

# Names what has become slower between two revisions.
OLD ?= HEAD~
NEW ?= HEAD
regress:
	@scripts/setup.sh $(VENV) test
	$(PY) bench/regress.py $(OLD) $(NEW)

# The tests run against the installed package, and share its build directory.
install:
	@scripts/setup.sh $(VENV) test $(EXTRAS)
	@echo "== Building lazyfire and installing it into $(VENV) (minutes, the first time)"
	@$(PY) -m pip install --quiet --disable-pip-version-check --no-build-isolation --no-deps \
		-C build-dir=$(BUILD) -C cmake.define.LAZYFIRE_TESTS=ON \
		-C cmake.define.LAZYFIRE_BENCHMARKS=ON .

clean:
	rm -rf build
