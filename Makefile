PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
TORCH := 2.16.0

.PHONY: setup demo test

setup: .venv/installed
	if command -v micromamba >/dev/null; then $(BIN)/python scripts/conda_resources.py; fi
	$(BIN)/absa setup

demo: setup
	PATH="$(CURDIR)/$(BIN):$$PATH" bash pipelines/demo.sh

test: setup
	$(BIN)/absa starter
	$(BIN)/absa starter --multilingual
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# On Linux, PyPI's torch brings gigabytes of CUDA libraries. Without a GPU we ask PyTorch's own index
# for the CPU build first; where that index is out of reach, PyPI's build serves as well.
.venv/installed: pyproject.toml .python-version
	$(PYTHON) -m venv --clear .venv
	if [ "$$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then \
		$(BIN)/pip install --quiet --no-deps --retries 0 torch==$(TORCH)+cpu \
			--index-url https://download.pytorch.org/whl/cpu 2>/dev/null || true; \
	fi
	$(BIN)/pip install torch==$(TORCH) --editable '.[dev]'
	touch $@
