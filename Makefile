PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint check

demo: .venv/installed
	@$(BIN)/sia demo $(ARGS)

test: .venv/installed-dev
	$(BIN)/python -m compileall -q sia_tui
	$(BIN)/pytest -q -n auto $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint test

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/installed
