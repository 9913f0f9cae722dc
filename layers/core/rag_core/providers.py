"""Where the chat, embedding and rerank models are, their keys, and what their failures mean."""

import re
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, get_args
from urllib.parse import urlsplit

import openai
from botocore.exceptions import BotoCoreError, ClientError

from rag_core.environment import Environment
from rag_core.errors import UnavailableError

if TYPE_CHECKING:
    from types_boto3_ssm import SSMClient

SecretName = Literal["openai-api-key", "embedding-api-key", "rerank-api-key"]
SECRET_NAMES: tuple[SecretName, ...] = get_args(SecretName)
# The SDK insists on a key, though Ollama and vLLM need none.
NO_KEY = "not-set"


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str = field(repr=False)


class Providers:
    def __init__(self, ssm: "SSMClient", environment: Environment) -> None:
        self._ssm = ssm
        self._environment = environment
        self._keys: dict[str, tuple[str | None, float]] = {}

    def chat(self) -> Endpoint:
        return self._endpoint(self._environment.openai_base_url, "openai-api-key")

    def embeddings(self) -> Endpoint:
        url = self._environment.embedding_base_url or self._environment.openai_base_url
        return self._endpoint(url, "embedding-api-key")

    def rerank(self) -> Endpoint | None:
        url = self._environment.rerank_url
        return self._endpoint(url, "rerank-api-key") if url else None

    def store_key(self, name: SecretName, value: str) -> None:
        self._ssm.put_parameter(Name=self._parameter(name), Value=value, Type="SecureString", Overwrite=True)
        self._keys.pop(name, None)

    def _endpoint(self, url: str, name: SecretName) -> Endpoint:
        key = self._key(name)
        # The chat key is shared only with its own server.
        if not key and urlsplit(url)[:2] == urlsplit(self._environment.openai_base_url)[:2]:
            key = self._key("openai-api-key")
        return Endpoint(url, key or NO_KEY)

    def _key(self, name: SecretName) -> str | None:
        if given := getattr(self._environment, name.replace("-", "_")):
            return str(given.get_secret_value()).strip()
        key, fresh_until = self._keys.get(name, (None, 0.0))
        if time.monotonic() < fresh_until:
            return key
        try:
            key = self._ssm.get_parameter(Name=self._parameter(name), WithDecryption=True)["Parameter"]["Value"].strip()
        except self._ssm.exceptions.ParameterNotFound:
            key = None
        except (BotoCoreError, ClientError) as error:
            if name not in self._keys:
                raise UnavailableError(f"Cannot read {name} from SSM ({type(error).__name__}).") from error
        self._keys[name] = (key, time.monotonic() + max(self._environment.settings_ttl_seconds, 10))
        return key

    def _parameter(self, name: SecretName) -> str:
        return f"{self._environment.parameter_root}/secrets/{name}"


def explain_failure(error: openai.APIError, who: str, key: str) -> str:
    """One sentence on why a provider's call failed, free of the key."""
    if isinstance(error, openai.APITimeoutError):
        return f"The {who} did not answer in time."
    if not isinstance(error, openai.APIStatusError):
        return f"The {who} cannot be reached."
    if error.status_code == 401:
        cause = "no API key is stored" if key == NO_KEY else "the API key was refused"
        return f"The {who} answered 401: {cause}. Store one with `agentic-rag config secret`."
    detail = error.body.get("message", "") if isinstance(error.body, dict) else error.body
    detail = re.sub(r"\s+", " ", str(detail or "").replace(key, "***"))[:300]
    return f"The {who} answered {error.status_code}" + (f": {detail}" if detail else ".")
