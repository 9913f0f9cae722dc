"""Which models the user's environment asks for: a provider's, local ones, or some of each."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from rag_core.errors import ConfigurationError, InvalidInputError
from rag_core.providers import SECRET_NAMES, SecretName
from rag_core.settings import Settings

_URLS = ("OPENAI_BASE_URL", "EMBEDDING_BASE_URL", "RERANK_URL", "OIDC_ISSUER")
_PASSED_ON = (*_URLS, "CHAT_MODEL", "EMBEDDING_MODEL", "RERANK_MODEL", "OIDC_CLIENT_ID")
_KEYS = {name.upper().replace("-", "_"): name for name in SECRET_NAMES}


@dataclass(frozen=True)
class Provider:
    local_chat: bool
    local_embeddings: bool
    variables: Mapping[str, str]
    default_settings: Mapping[str, Any]
    keys: Mapping[SecretName, str] = field(repr=False)


def read_provider(environment: Mapping[str, str], *, local_embeddings: bool) -> Provider:
    given = {name: value for name in (*_PASSED_ON, *_KEYS) if (value := environment.get(name, "").strip())}
    if local_embeddings:
        given = {name: value for name, value in given.items() if not name.startswith("EMBEDDING_")}
    for name in _URLS:
        if name in given:
            _check_url(name, given[name])
    local_chat = "OPENAI_BASE_URL" not in given and "OPENAI_API_KEY" not in given
    local_embeddings = local_embeddings or (local_chat and "EMBEDDING_BASE_URL" not in given)
    if missing := _what_is_missing(given, local_chat, local_embeddings):
        raise ConfigurationError(missing)
    return Provider(
        local_chat,
        local_embeddings,
        variables={name: value for name, value in given.items() if name in _PASSED_ON},
        default_settings=_read_default_settings(environment.get("DEFAULT_SETTINGS") or "{}"),
        keys={secret: given[name] for name, secret in _KEYS.items() if name in given},
    )


def _what_is_missing(given: Mapping[str, str], local_chat: bool, local_embeddings: bool) -> str | None:
    if local_chat and "CHAT_MODEL" in given:
        return "CHAT_MODEL is set, but not OPENAI_BASE_URL or OPENAI_API_KEY. Set them, or unset it for a local model."
    for name in ("EMBEDDING_MODEL", "EMBEDDING_API_KEY"):
        if local_embeddings and name in given:
            return f"{name} is set, but not EMBEDDING_BASE_URL or OPENAI_BASE_URL. Set one, or pass --local-embeddings."
    if "EMBEDDING_BASE_URL" in given and "EMBEDDING_MODEL" not in given:
        return "EMBEDDING_BASE_URL is set, but not EMBEDDING_MODEL."
    if "OPENAI_BASE_URL" not in given:
        return None
    # The default model names are OpenAI's.
    if urlsplit(given["OPENAI_BASE_URL"]).hostname == "api.openai.com":
        return None if "OPENAI_API_KEY" in given else "OPENAI_BASE_URL is OpenAI's, but OPENAI_API_KEY is not set."
    lacking = ["CHAT_MODEL"] if "CHAT_MODEL" not in given else []
    if not local_embeddings and "EMBEDDING_MODEL" not in given:
        lacking.append("EMBEDDING_MODEL (if the provider has none, pass --local-embeddings)")
    return f"OPENAI_BASE_URL is set, but not {' or '.join(lacking)}." if lacking else None


def _check_url(name: str, url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise ConfigurationError(f"{name} must be an address that starts with http:// or https://.")
    if parts.username or parts.password:
        raise ConfigurationError(f"{name} must not hold a user name or password. Put the key in its own variable.")


def _read_default_settings(text: str) -> dict[str, Any]:
    try:
        values = dict(json.loads(text))
        Settings.from_values(values)
    except (ValueError, TypeError):
        raise ConfigurationError('DEFAULT_SETTINGS must be a JSON object, such as {"top-n": 3}.') from None
    except InvalidInputError as error:
        raise ConfigurationError(f"DEFAULT_SETTINGS: {error.message}") from None
    return values
