# `sam build` runs these targets, in this folder, with ARTIFACTS_DIR set.
PYTHON ?= python3

.PHONY: build-CoreLayer build-ChatFunction build-LocalChatFunction build-IngestFunction

build-CoreLayer:
	$(PYTHON) build.py core "$$ARTIFACTS_DIR"

build-ChatFunction build-LocalChatFunction:
	$(PYTHON) build.py chat "$$ARTIFACTS_DIR"

build-IngestFunction:
	$(PYTHON) build.py ingest "$$ARTIFACTS_DIR"
