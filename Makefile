PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check

.PHONY: install demo ui test test-system test-install lint bench docs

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

ui: install
	$(BIN)/jobledger ui $(if $(wildcard jobledger.toml warehouse/manifest.json),,--config demo-warehouse/demo-sources/settings.toml)

test: install .venv/old-duckdb
	$(BIN)/pytest --numprocesses auto --maxprocesses 8

# It needs older libraries than jobledger does.
.venv/focus: tests/system/focus-validator.txt | .venv/installed
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --disable-pip-version-check --requirement $<
	touch $@

# Needs Debian 12 and root: it installs Slurm, MariaDB, Prometheus and Chromium, and starts them on 127.0.0.1.
test-system: install .venv/focus
	tests/system/install-packages
	$(BIN)/pytest tests/system -m system --numprocesses 2 --dist loadgroup

test-install: install
	$(BIN)/pytest -m install

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python .ci/check_sql.py

# REFERENCE names the folder of the scripts that jobledger replaces, to run them as baselines.
bench: install
	$(BIN)/python benchmarks/load_sacct.py $(if $(REFERENCE),--reference $(REFERENCE))
	$(BIN)/python benchmarks/long_history.py
	$(BIN)/python benchmarks/explore_report.py
	$(BIN)/python benchmarks/sacct_forms.py
	$(BIN)/python benchmarks/load_archive.py $(if $(REFERENCE),--reference $(REFERENCE))
	$(BIN)/python benchmarks/read_logs.py $(if $(REFERENCE),--reference $(REFERENCE))
	$(BIN)/python benchmarks/load_pbs.py
	$(BIN)/python benchmarks/load_monitor.py
	$(BIN)/python benchmarks/load_prometheus.py
	$(BIN)/python benchmarks/seff_array.py $(if $(REFERENCE),--reference $(REFERENCE))

docs: install
	$(BIN)/python docs/write_tables.py
	$(BIN)/python tests/transcripts.py
