PYTHON ?= python3
BIN := .venv/bin
UV := $(BIN)/uv
INSTALLED := .venv/.installed
PARTS := layers/core functions/chat functions/ingest
DEFAULT_DOCS = $(if $(filter --examples --docs --docs=%,$(ARGS)),,--docs examples/documents)

export SAM_CLI_TELEMETRY := 0

.PHONY: dev install test bench lint lock

dev: $(INSTALLED) ## Run everything on this machine: make dev DOCS=~/my-documents ARGS="--port 8001"
	@exec $(BIN)/agentic-rag dev $(if $(DOCS),--docs "$(DOCS)",$(DEFAULT_DOCS)) $(ARGS)

install: $(INSTALLED)

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet $$(grep '^uv==' requirements.lock)

$(INSTALLED): requirements.lock pyproject.toml | $(UV)
	$(UV) pip install --quiet --compile-bytecode --python $(BIN)/python -r requirements.lock -e .
	@touch $@

test: $(INSTALLED) ## Run the tests; they start the services they need
	$(BIN)/pytest $(ARGS)

bench: $(INSTALLED) ## Run the benchmarks: make bench ARGS="answering cold_start"
	$(BIN)/python -m benchmarks $(ARGS)

lint: $(INSTALLED) ## Needs Node.js too, for the page's JavaScript
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm ci --silent
	npm run --silent lint

COMPILE := $(UV) pip compile --quiet --no-header --no-annotate
lock: | $(UV) ## Pin every requirements.in in requirements.lock, which the Lambda build also uses
	$(COMPILE) --universal --python-version 3.11 $(PARTS:%=%/requirements.in) cli/requirements.in requirements-dev.in -o requirements.lock

-include deploy/sam.mk
