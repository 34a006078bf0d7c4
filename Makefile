PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-slow lint

demo: $(VENV)/.installed
	$(BIN)/preflearn rank examples/votes.csv --items examples/items.csv

test: $(VENV)/.installed-test
	$(BIN)/pytest -q -n auto --dist worksteal -m "not slow and not browser"

test-slow: $(VENV)/.installed-test
	$(BIN)/pytest -q -n auto --dist worksteal -m "slow or browser"

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --no-compile --editable ".[$*]"
	touch $@
