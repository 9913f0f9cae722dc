"""Nothing in the developer's own environment may send a test or a benchmark to a real account or model."""

import os

_PREFIXES = (
    "AWS_",
    "OPENAI_",
    "EMBEDDING_",
    "RERANK_",
    "OIDC_",
    "CHAT_MODEL",
    "AGENTIC_RAG_URL",
    "AGENTIC_RAG_API_KEY",
)


def stay_offline():
    for name in list(os.environ):
        if name.startswith(_PREFIXES) and name != "AWS_CA_BUNDLE":
            del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_EC2_METADATA_DISABLED="true",
        SAM_CLI_TELEMETRY="0",
    )
