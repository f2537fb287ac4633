PYTHON ?= python3
BIN := .venv/bin
# As pip does for a wheel, so that the first command is as quick as the rest.
COMPILE := $(BIN)/python -m compileall -q flyexpress staging search clustering

.PHONY: demo test lint

demo: .venv/installed
	$(BIN)/flyexpress serve --demo

test: .venv/installed-test
	$(BIN)/pytest --numprocesses=2 --dist=loadgroup --no-loadscope-reorder

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "FlyExpress needs Python 3.11 or newer: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	$(COMPILE)
	@touch $@

.venv/installed-%: pyproject.toml requirements.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	$(COMPILE)
	@touch $@ .venv/installed
