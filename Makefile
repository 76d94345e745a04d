PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test

.venv/installed: pyproject.toml $(wildcard shims/*.py)
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --native-tls --python $(BIN)/python --editable ".[dev]"
	touch $@

demo: .venv/installed
	$(BIN)/fairvq demo

# Many small fits run faster as one thread in each of several processes.
test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile
