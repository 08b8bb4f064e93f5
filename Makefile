PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
export PATH := $(PATH):/usr/sbin

.PHONY: setup demo up test test-datasets test-system bench lint protos pins nats

setup: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $$(grep '^uv==' requirements.txt)
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.txt -e .
	touch $@

nats:
	@command -v nats-server >/dev/null || { \
	  $(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq nats-server; }

demo: setup
	@$(BIN)/python -m tools.demo

up: setup nats
	@exec $(BIN)/python -m tools.up

test: setup nats
	$(BIN)/pytest -m "not datasets and not system"

# These two, and bench, read the research data sets from STILLWATCH_TEST_DATA.
test-datasets: setup nats
	$(BIN)/pytest -m "datasets and not system"

test-system: setup nats
	$(BIN)/python -m tools.programs
	$(BIN)/pytest -m system

bench: setup nats
	$(BIN)/python -m tests.benchmarks $(ONLY)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint protos
	$(BIN)/buf format --diff --exit-code protos
	$(BIN)/python -m tools.protos --check

protos: setup
	$(BIN)/python -m tools.protos

# After changing the dependencies in pyproject.toml.
pins:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
	  --group dev pyproject.toml -o requirements.txt
