BIN := .venv/bin
PIP ?= $(BIN)/pip
EXTRAS ?= dev

.PHONY: demo test lint check check-install always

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

check-install: .venv/installed-dev
	scripts/check_install.sh

# Looked at every time, and rewritten only if the environment had to be made again.
.venv/pyvenv.cfg: always
	@PYTHON='$(PYTHON)' scripts/make_venv.sh

.venv/installed: pyproject.toml .venv/pyvenv.cfg
	$(PIP) install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/installed-dev: pyproject.toml .venv/pyvenv.cfg
	$(PIP) install --quiet --disable-pip-version-check --editable '.[$(EXTRAS)]'
	@touch $@ .venv/installed
