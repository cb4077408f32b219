PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint benchmark examples

demo: $(VENV)/.installed
	$(BIN)/riskbound demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadgroup

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.installed-benchmark
	$(BIN)/python benchmarks/run.py $(if $(DATA),--data "$(DATA)") $(ONLY)

examples: $(VENV)/.installed-dev
	$(BIN)/python examples/run.py $(if $(DATA),--data "$(DATA)") $(if $(OUT),--out "$(OUT)") $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ $(VENV)/.installed

$(VENV)/.installed-benchmark: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[benchmark]"
	touch $@
