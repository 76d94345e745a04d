PYTHON ?= python3
BIN := .venv/bin
# Many small fits run faster as one thread in each of several processes.
PYTEST = OMP_NUM_THREADS=1 $(1)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Or every process that a test starts would compile torch and pandas anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo lint test test-hosts test-lite

.venv/installed: pyproject.toml $(wildcard shims/*.py)
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "uv>=0.11"
	$(BIN)/uv pip install --quiet --system-certs --python $(BIN)/python --editable ".[dev]"
	touch $@

demo: .venv/installed
	$(BIN)/fairvq demo

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: lint
	$(call PYTEST,$(BIN))

# The next two share the tests between the installs, so that CI has time for both.
test-hosts: .venv/installed
	$(call PYTEST,$(BIN)) -m "host or both_installs"

.venv-lite/installed: lite/pyproject.toml
	$(PYTHON) -m venv .venv-lite
	.venv-lite/bin/pip install --quiet --no-compile torch==2.13.0 "uv>=0.11"
	.venv-lite/bin/uv pip install --quiet --system-certs --python .venv-lite/bin/python --editable "./lite[test]"
	touch $@

test-lite: .venv-lite/installed
	$(call PYTEST,.venv-lite/bin) -m "not host"
