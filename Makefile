# `make demo` and `make test` do all their own set-up, in .venv. `make check` runs the rest of CI.

PYTHON ?= python3
VENV ?= .venv
PYTEST_FLAGS ?=
CUDA_HOME ?= /usr/local/cuda
# The extra that installs NVIDIA's libraries; none without a GPU. CUDA 13 needs driver 580 and
# compute capability 7.5.
CUDA ?= $(shell nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2>/dev/null \
	| awk -F, '/^[0-9]/ { print (($$1 + 0 >= 580 && $$2 + 0 >= 7.5) ? "cu13" : "cu12"); exit }')
CUDA := $(CUDA)

BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip install --quiet
PACKAGE := $(VENV)/.package-$(CUDA)
C_FILES := $(shell find src -name '*.c')
JOBS := $(shell nproc)
C_FLAGS = -std=c11 -D_GNU_SOURCE -Isrc -idirafter kernels -Wall -Wextra -Werror $(shell $(BIN)/python -c \
	"import numpy, sysconfig; print('-isystem', numpy.get_include(), '-isystem', sysconfig.get_path('include'))")
tests = $(wildcard $(1:%=tests/*/test_%.py))
# What the slower configurations run.
CORE_TESTS := $(call tests,buffer exchange founding_programs geometry operators runtime tape tape_fuzz)
# What follows NumPy's versions most closely.
NUMPY_TESTS := $(call tests,array bad_input creation fft generated_calls indexing manipulation math \
	namespace products scalars statistics stored_data ufuncs)
NEWEST_PYTHON := build/python3.14/bin/python
CHECKS := $(addprefix check-,ruff format layers headers warnings types stubs tidy docs notebook \
	nvrtc sanitizers install pythons lowest newest cuda-wheels)

.PHONY: demo test docs stubs check clean memcheck racecheck $(CHECKS)

demo: $(PACKAGE)
	$(BIN)/python examples/demo.py

test: $(VENV)/.group-test $(PACKAGE)
	$(BIN)/python -m pytest -n auto --dist worksteal $(PYTEST_FLAGS)
	$(BIN)/python -m pytest -m whole_gpu

docs: $(VENV)/.group-docs $(PACKAGE)
	$(BIN)/python -m sphinx -q -W --keep-going -b html docs build/html

stubs: $(VENV)/.group-lint $(PACKAGE)
	$(BIN)/python .ci/write_stub.py
	$(BIN)/ruff format --quiet pygpu/_core.pyi

check: $(CHECKS)

clean:
	rm -rf .venv build dist pygpu/*.so *.egg-info

$(VENV)/.pip:
	$(PYTHON) -m venv $(VENV)
	$(PIP) 'pip>=25.1'
	touch $@

$(PACKAGE): $(VENV)/.pip pyproject.toml setup.py $(shell find src kernels -type f)
	$(PIP) --editable '.$(if $(CUDA),[$(CUDA)])'
	$(BIN)/python -m compileall -q pygpu
	touch $@

$(VENV)/.group-%: $(VENV)/.pip pyproject.toml
	$(PIP) --group $*
	touch $@

check-ruff: $(VENV)/.group-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

check-format:
	@clang-format --dry-run --Werror $(shell find src kernels tests -name '*.[ch]' -o -name '*.cuh' \
		-o -name '*.[ch]pp')

check-layers:
	$(PYTHON) .ci/check_layers.py

check-headers:
	$(PYTHON) .ci/check_vendor_headers.py $(CUDA_HOME)/include

# With optimisation, since many warnings come from its analyses.
check-warnings: $(VENV)/.group-lint
	@printf '%s\n' $(C_FILES) | xargs -P $(JOBS) -n 1 $(CC) $(C_FLAGS) -O3 -c -o /dev/null

# One file at a time: the analyser carries state about va_list from one file to the next.
check-tidy: $(VENV)/.group-lint
	@printf '%s\n' $(C_FILES) | xargs -P $(JOBS) -I {} clang-tidy --quiet {} -- $(C_FLAGS)

check-types: $(VENV)/.group-lint
	$(BIN)/mypy

# `make stubs` rewrites the stub.
check-stubs: $(VENV)/.group-lint $(PACKAGE)
	$(BIN)/python -m mypy.stubtest --mypy-config-file pyproject.toml pygpu._core \
		--allowlist .ci/stub_exceptions.txt --ignore-unused-allowlist

check-docs: docs
	$(BIN)/python -m sphinx -q -W --keep-going -b doctest docs build/doctest \
		|| { cat build/doctest/output.txt; exit 1; }
	$(BIN)/python -m doctest README.rst

check-notebook: $(VENV)/.group-docs $(PACKAGE)
	PATH="$(abspath $(BIN)):$$PATH" jupyter execute examples/tutorial.ipynb

# The cpu device then also compiles each kernel that the tests launch with the real NVRTC.
check-nvrtc: $(VENV)/.group-test $(PACKAGE)
	$(BIN)/python -m pytest -n auto --dist worksteal --nvrtc

# Python is not built with ASan, so its runtime is preloaded. Python leaks by design.
# The cpu device's compiler is kept clear of it, as it would take twice as long.
check-sanitizers: $(VENV)/.group-test $(VENV)/.group-lint $(PACKAGE)
	CFLAGS='-g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer' \
		$(BIN)/python setup.py -q build --build-base build/sanitized --build-lib build/sanitized/lib
	cd build/sanitized/lib && PYGPU_DEVICE=cpu PYTHONMALLOC=malloc PYTHONPATH="$$PWD" \
		PATH="$(CURDIR)/.ci/unsanitized:$$PATH" \
		ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 UBSAN_OPTIONS=print_stacktrace=1 \
		LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
		"$(abspath $(BIN))/python" -m pytest -n auto --capture=sys --dist worksteal ../../../tests

# These two need a GPU, so CI lacks them. Failed driver calls are not reported, as tests cause them.
# For its backtraces the tool would take the GIL inside CUDA's calls, and keep Python's frames alive.
# Each file has a tool and ports of its own, since pytest's workers stall under a shared one.
memcheck racecheck: FILES = tests/*/test_*.py
memcheck racecheck: SELECTED = not trips_sanitizer
racecheck: SELECTED += and not whole_gpu and not more_kernels_than
# The threads of label_tiles.cuh share a forest without locks, on purpose.
racecheck: KERNELS = --kernel-name kns=pygpu_ --kernel-name-exclude kns=pygpu_label_tiles
memcheck racecheck: $(VENV)/.group-test $(PACKAGE)
	ls $(FILES) | awk '{ print "--port", 20000 + 100 * NR, "$(BIN)/python -m pytest", $$0, \
		"-k", "\"$(SELECTED)\"" }' | PYGPU_EXACT=1 xargs -P $(JOBS) -L 1 compute-sanitizer --tool $@ \
		$(KERNELS) --max-connections 90 --report-api-errors no --show-backtrace no --error-exitcode 1

# The rest install outside the checkout, as a user would.
dist: $(VENV)/.group-lint $(shell find src kernels pygpu -type f -not -name '*.pyc') pyproject.toml
	rm -rf dist
	$(BIN)/python -m build --quiet

check-install: dist
	.ci/installed $(PYTHON) "$$PWD"/dist/*.whl -- python "$$PWD/examples/demo.py"
	.ci/installed $(PYTHON) "$$PWD"/dist/*.tar.gz -- python "$$PWD/examples/demo.py"
	.ci/installed $(PYTHON) "git+file://$$PWD" -- python "$$PWD/examples/demo.py"

check-pythons: dist
	for python in python3.12 python3.13; do \
		.ci/installed $$python "$$PWD"/dist/*.tar.gz pytest pytest-xdist scipy -- \
			pytest -n auto $(addprefix "$$PWD"/,$(CORE_TESTS)) || exit; \
	done

# Python and each dependency at the lowest version that pyproject.toml allows.
check-lowest: dist
	.ci/installed python3.11 "$$PWD"/dist/*.tar.gz pytest pytest-xdist scipy \
		$$(sed -n '/^dependencies/ { s/.*\[//; s/[]",]//g; s/>=/==/g; p }' pyproject.toml) -- \
		pytest -n auto $(addprefix "$$PWD"/,$(CORE_TESTS) $(NUMPY_TESTS))

$(NEWEST_PYTHON):
	micromamba create --yes --quiet --prefix "$$PWD/build/python3.14" --channel conda-forge python=3.14

check-newest: dist $(NEWEST_PYTHON)
	.ci/installed $(NEWEST_PYTHON) "$$PWD"/dist/*.tar.gz pytest pytest-xdist scipy -- \
		pytest -n auto $(addprefix "$$PWD"/,$(CORE_TESTS) $(NUMPY_TESTS))

check-cuda-wheels: dist
	for extra in cu12 cu13; do \
		.ci/installed $(PYTHON) "$$(echo "$$PWD"/dist/*.whl)[$$extra]" pytest scipy -- \
			pytest --nvrtc "$$PWD"/.ci/test_cuda_wheels.py "$$PWD"/tests/peers/test_founding_programs.py \
				"$$PWD"/tests/engine/test_backlog.py::test_nvrtc_leaves_ctrl_c_to_the_program || exit; \
	done
