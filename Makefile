PYTHON ?= python3
BIN := .venv/bin
TORCH := 2.13.0

.PHONY: setup demo test

setup: .venv/installed
	if command -v micromamba >/dev/null; then $(BIN)/python scripts/conda_resources.py; fi
	$(BIN)/absa setup

demo: setup
	PATH="$(CURDIR)/$(BIN):$$PATH" bash pipelines/demo.sh

test: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# On Linux, PyPI's torch brings gigabytes of CUDA libraries. Without a GPU we ask for the CPU
# build: from wherever pip is set up to look, else from PyTorch's own index.
.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
		$(BIN)/pip install --quiet --no-deps torch==$(TORCH)+cpu 2>/dev/null || \
		$(BIN)/pip install --no-deps torch==$(TORCH)+cpu --index-url https://download.pytorch.org/whl/cpu; \
	fi
	$(BIN)/pip install torch==$(TORCH) --editable '.[dev]'
	touch $@
