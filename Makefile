PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check

.PHONY: install demo test test-install lint bench docs

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(PIP) --constraint constraints.txt --editable '.[dev]'
	touch $@

# The oldest DuckDB that must be able to open a warehouse.
.venv/old-duckdb: | .venv/installed
	$(PIP) --no-deps --target $@ 'duckdb==1.4.*'

demo: install
	$(BIN)/jobledger demo --warehouse demo-warehouse

test: install .venv/old-duckdb
	$(BIN)/pytest --numprocesses auto --maxprocesses 8

test-install: install
	$(BIN)/pytest -m install

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# REFERENCE names the folder of the scripts that jobledger replaces, to run them as baselines.
bench: install
	$(BIN)/python benchmarks/load_sacct.py
	$(BIN)/python benchmarks/load_archive.py $(if $(REFERENCE),--reference $(REFERENCE))
	$(BIN)/python benchmarks/read_logs.py $(if $(REFERENCE),--reference $(REFERENCE))

docs: install
	$(BIN)/python docs/write_tables.py
