PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST := $(VENV)-oldest
TESTS ?= -n auto --maxprocesses 4 --dist loadgroup

.PHONY: demo test test-oldest lint docs benchmark examples

demo: $(VENV)/.installed
	$(BIN)/riskbound demo

test: $(VENV)/.installed-test
	$(BIN)/pytest -q $(TESTS)

test-oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/python -m pip install --quiet uv
	$(OLDEST)/bin/uv pip install --python $(OLDEST) --resolution lowest-direct --editable ".[test]"
	$(OLDEST)/bin/pytest -q $(TESTS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# From scratch: Sphinx repeats no warning about a page that it has already read.
docs: $(VENV)/.installed-docs
	rm -rf docs/_build docs/reference/generated
	$(BIN)/sphinx-build -q -W docs docs/_build

benchmark: $(VENV)/.installed-benchmark
	$(BIN)/python benchmarks/run.py $(if $(DATA),--data "$(DATA)") $(ONLY)

examples: $(VENV)/.installed-test
	$(BIN)/python examples/run.py $(if $(DATA),--data "$(DATA)") $(if $(OUT),--out "$(OUT)") $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@ $(VENV)/.installed
