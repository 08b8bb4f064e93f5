PYTHON ?= python3
BIN := .venv/bin
PARALLEL := --numprocesses auto --maxprocesses 4 --dist loadfile
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)

.PHONY: setup demo up test test-datasets test-system bench lint protos pins nats

setup: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $$(grep '^uv==' requirements.txt)
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.txt -e .
	touch $@

# Debian's package is only unpacked: installing it would start a server on every interface.
nats:
	@PATH="$$PATH:/usr/sbin:.cache/nats/usr/sbin" command -v nats-server >/dev/null || { \
	  mkdir -p .cache/nats && cd .cache/nats && \
	  { apt-get -qq download nats-server || \
	    { $(SUDO) apt-get -qq update && apt-get -qq download nats-server; }; } && \
	  dpkg-deb --extract nats-server_*.deb .; }

demo: setup
	@$(BIN)/python -m tools.demo

up: setup nats
	@exec $(BIN)/python -m tools.up

test: setup nats
	$(BIN)/python -m tests.support.resources
	$(BIN)/pytest -m "not datasets and not system" $(PARALLEL)

# These two, and bench, read the research data sets from STILLWATCH_TEST_DATA.
test-datasets: setup nats
	$(BIN)/pytest -m "datasets and not system" $(PARALLEL)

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

# Pins the newest releases that pyproject.toml allows.
pins:
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version $(file <.python-version) --no-header \
	  --no-annotate --group dev pyproject.toml -o requirements.txt
