PYTHON ?= python3
BIN := .venv/bin

.PHONY: out test test-fast lint format site

out: .venv/installed
	$(BIN)/gen specs/ -o out/

test: .venv/installed-dev lint
	$(BIN)/pytest -n auto --dist loadfile

test-fast: .venv/installed-dev
	$(BIN)/pytest -n auto --dist loadfile -m "unit or diagnostics or golden"

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/black --check --quiet .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

format: .venv/installed-dev
	$(BIN)/ruff check --fix --quiet .
	$(BIN)/black --quiet .

site: .venv/installed-dev
	$(BIN)/mkdocs build --strict

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	$(BIN)/python -m compileall -q dsl generators
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
