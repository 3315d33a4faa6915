# Each target sets up what it needs: system packages, a virtual environment and the build.

VENV ?= .venv
BUILD := build/cmake
PY := $(VENV)/bin/python
CXX_FILES = $(shell find include src python test bench examples -name '*.h' -o -name '*.cpp')

export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)
# ccache shares results between builds only if they call the compiler by one name.
export CXX

.PHONY: demo test test-cuda test-sanitizers test-packages test-peers test-array-api wheel gpu-kit
.PHONY: lint format bench regress install clean

# The two variables would pin OpenBLAS to an older kernel.
demo: install
	@env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(PY) -m lazyfire demo

test: test-cuda
	ctest --test-dir $(BUILD) --output-on-failure
	$(PY) -m pytest -q -n auto

# The same suite on the CUDA stand-in. NVIDIA's compiler then checks the kernels that it generated.
test-cuda: install
	cmake --build $(BUILD)
ifeq ($(shell uname -m),x86_64)
	@rm -rf $(BUILD)/kernels && mkdir $(BUILD)/kernels
	LD_LIBRARY_PATH=$(abspath $(BUILD))/stand_in STAND_IN_SOURCES=$(abspath $(BUILD))/kernels \
		LAZYFIRE_DEVICE=cuda $(PY) -m pytest -q -n auto --compile=always test/python test/cuda
	LD_LIBRARY_PATH=$(abspath $(BUILD))/stand_in $(BUILD)/test/lazyfire_tests --gtest_filter='Devices.*'
	$(PY) test/cuda/real_nvrtc.py $(BUILD)/kernels
endif

test-sanitizers:
	@scripts/setup.sh $(VENV) sanitizers
	@scripts/sanitize.sh $(VENV) address,undefined
	@scripts/sanitize.sh $(VENV) thread

# ONLY selects tests as pytest's -k does.
test-packages: wheel
	@scripts/setup.sh $(VENV) test
	$(PY) -m pytest -q test/packages -k '$(ONLY)'

# Installs Numba, JAX and PyTorch, several gigabytes.
test-peers:
	@$(MAKE) --no-print-directory install EXTRAS=peers
	$(PY) -m pytest -q --peers -m peers

# SUITE is a checkout of data-apis/array-api-tests, with its submodule.
test-array-api: install
	@test -f "$(SUITE)/requirements.txt" || \
		{ echo "Set SUITE to a checkout of array-api-tests, not '$(SUITE)'."; exit 1; }
	@$(PY) -m pip install --quiet --disable-pip-version-check -r "$(SUITE)/requirements.txt"
	cd "$(SUITE)" && ARRAY_API_TESTS_MODULE=lazyfire ARRAY_API_TESTS_VERSION=2025.12 \
		ARRAY_API_TESTS_XFAIL_MARK=skip $(abspath $(PY)) -m pytest -q array_api_tests \
		--disable-deadline --derandomize --max-examples 30 \
		--xfails-file=$(abspath test/array-api-xfails.txt)

wheel:
	@scripts/wheel.sh $(VENV) dist

gpu-kit:
	test/cuda/kit/build.sh $(or $(PYTHON),python3)

lint:
	@scripts/setup.sh $(VENV) test lint
	@clang-format-19 --dry-run --Werror $(CXX_FILES)
	$(PY) scripts/check_includes.py
	$(PY) -m ruff format --check .
	$(PY) -m ruff check .
	$(PY) -m mypy
	scripts/tidy.sh $(VENV)

format:
	@scripts/setup.sh $(VENV) test lint
	@clang-format-19 -i $(CXX_FILES)
	$(PY) -m ruff format .

# `make bench EXTRAS=peers` first installs numexpr, JAX, PyTorch and OpenCV, several gigabytes.
# OUTSIDE is a folder with the checkouts that bench/outside.py needs.
FIGURES ?= build
bench: install
	cmake --build $(BUILD) --target lazyfire_bench
	$(BUILD)/bench/lazyfire_bench
	$(PY) bench/figures.py $(FIGURES) $(if $(OUTSIDE),--outside $(OUTSIDE))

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
