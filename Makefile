# Each target does its own set-up in $(VENV). It needs Python 3.10 or newer, and Java.
PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint lock

demo: $(VENV)/has-demo
	$(BIN)/spark-anchor demo --overwrite

test: $(VENV)/has-dev
	@$(BIN)/python -m spark_anchor.cli.java
	$(BIN)/python -m pytest

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs the package with the extra named by %, at the locked versions.
$(VENV)/has-%: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 10) or sys.exit("spark-anchor needs Python 3.10 or newer: run make PYTHON=/path/to/python3.")'
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[$*]'
	touch $@

# Needs uv. The lock holds versions only, for every supported Python and platform.
lock:
	uv pip compile --quiet --universal --python-version 3.10 --no-header --no-annotate \
		--all-extras pyproject.toml --output-file requirements.lock
