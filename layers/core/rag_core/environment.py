"""Where the stack's parts are: fixed for the life of a process, unlike settings."""

import os
from collections.abc import Mapping
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError

from rag_core.errors import ConfigurationError, describe_invalid

VectorEngine = Literal["default", "lucene", "faiss", "exact"]


class Environment(BaseModel):
    """Each field is read from the environment variable of the same name in capitals. Empty means unset."""

    model_config = ConfigDict(frozen=True)

    stack_name: str
    aws_region: str
    table_name: str
    documents_bucket: str
    artifacts_bucket: str
    queue_url: str
    dead_letter_queue_arn: str = ""
    # Set only for the local stack, where AWS is moto and any credentials will do.
    local_aws_url: str = ""
    # The same moto as a browser reaches it, where that differs (chat in a container).
    local_aws_public_url: str = ""

    opensearch_endpoint: str
    # The SigV4 service: Serverless, a managed domain, or a server that wants no signature.
    opensearch_service: Literal["aoss", "es", "none"] = "aoss"
    # "default" leaves the k-NN engine to the server, as Serverless demands; "exact" needs no k-NN plugin.
    vector_engine: VectorEngine = "default"

    openai_base_url: str = "https://api.openai.com/v1"
    embedding_base_url: str = ""
    rerank_url: str = ""
    # A key that is unset here is read from SSM: /agentic-rag/<stack>/secrets/openai-api-key and so on.
    openai_api_key: SecretStr | None = None
    embedding_api_key: SecretStr | None = None
    rerank_api_key: SecretStr | None = None
    # Defaults for the settings of the same names.
    chat_model: str = ""
    embedding_model: str = ""
    rerank_model: str = ""
    # More defaults, as a JSON object keyed by setting name; `dev` uses it to suit a small local model.
    default_settings: str = "{}"
    settings_ttl_seconds: float = Field(default=25, ge=0)

    # "off" is honoured only together with LOCAL_AWS_URL and ALLOWED_HOSTS.
    auth: Literal["required", "off"] = "required"
    # Comma-separated Host header values (with ports) that chat answers to; empty means any.
    allowed_hosts: str = ""
    oidc_issuer: str = ""
    # If unset, read from SSM: /agentic-rag/<stack>/oidc/client-id. A Cognito client's callback names the
    # function's URL, so the function cannot name the client.
    oidc_client_id: str = ""
    # Set by the template for Lambda Web Adapter; only then are its request headers believed.
    aws_lwa_invoke_mode: str = ""

    @property
    def is_local(self) -> bool:
        return bool(self.local_aws_url)

    @property
    def parameter_root(self) -> str:
        return f"/agentic-rag/{self.stack_name}"

    @classmethod
    def load(cls, variables: Mapping[str, str] = os.environ) -> Self:
        given = {name: variables[name.upper()] for name in cls.model_fields if variables.get(name.upper())}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise ConfigurationError(f"Bad environment: {describe_invalid(error, str.upper)}") from None
