# SAM CLI is installed under .tools/ on first use. To use your own: make build SAM=sam
SAM ?= $$($(PYTHON) deploy/toolchain.py sam)
DATA_DIR ?= .agentic-rag
PORT ?= 3000
FUNCTION ?= IngestFunction
EVENT ?= events/s3-put.json
SAM_LOCAL = $(PYTHON) deploy/sam_local.py --sam "$(SAM)" --data-dir "$(DATA_DIR)" --port $(PORT)

.PHONY: validate build deploy local-api local-invoke

validate: ## Check template.yaml; needs no AWS account
	@sam="$(SAM)" && AWS_DEFAULT_REGION=$${AWS_DEFAULT_REGION:-us-east-1} "$$sam" validate --lint

build: ## Build the functions and the layer into .aws-sam/; needs no Docker
	@sam="$(SAM)" && PYTHON="$(PYTHON)" "$$sam" build

deploy: build ## Deploy to AWS. The first time: make deploy ARGS=--guided
	@sam="$(SAM)" && "$$sam" deploy $(ARGS)

local-api: build ## `sam local start-api` against a running `make dev`; needs Docker
	@exec $(SAM_LOCAL) start-api $(ARGS)

local-invoke: build ## `sam local invoke` likewise: make local-invoke FUNCTION=LocalChatFunction EVENT=events/chat-request.json
	@exec $(SAM_LOCAL) invoke $(FUNCTION) --event "$(EVENT)" $(ARGS)
