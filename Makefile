PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-current-torch

.venv/installed: pyproject.toml $(wildcard shims/*.py)
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "uv>=0.11"
	$(BIN)/uv pip install --quiet --system-certs --python $(BIN)/python --editable ".[dev]"
	touch $@

demo: .venv/installed
	$(BIN)/fairvq demo

# Many small fits run faster as one thread in each of several processes.
test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Synthcity holds torch at 2.2, but a GPU machine has a current one, and the plain classes must run there too.
.venv-torch/installed: Makefile
	$(PYTHON) -m venv .venv-torch
	.venv-torch/bin/pip install --quiet --no-compile torch==2.13.0 "pandas<3" faker matplotlib psutil pyarrow pyspellchecker python-stdnum pytest pytest-xdist \
		safetensors scikit-learn tqdm xgboost-cpu
	touch $@

test-current-torch: .venv-torch/installed
	PYTHONPATH=$(CURDIR) OMP_NUM_THREADS=1 .venv-torch/bin/pytest --numprocesses 2 --dist loadfile \
		tests/vqdiffusion tests/rccgan tests/generators/test_promises.py tests/saving
