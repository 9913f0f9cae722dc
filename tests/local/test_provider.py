import pytest

from rag_cli.local.provider import read_provider
from rag_core.errors import ConfigurationError

URL = "http://127.0.0.1:1/v1"
CHAT = {"OPENAI_BASE_URL": URL, "CHAT_MODEL": "c"}


@pytest.mark.parametrize(
    ("environment", "flag", "local_chat", "local_embeddings"),
    [
        ({}, False, True, True),
        ({"OPENAI_API_KEY": " ", "CHAT_MODEL": ""}, False, True, True),
        ({"OPENAI_API_KEY": "k"}, False, False, False),
        (CHAT | {"EMBEDDING_MODEL": "e"}, False, False, False),
        (CHAT, True, False, True),
        (CHAT | {"EMBEDDING_MODEL": "e", "EMBEDDING_BASE_URL": URL}, True, False, True),
        ({"EMBEDDING_MODEL": "e", "EMBEDDING_BASE_URL": URL}, False, True, False),
    ],
)
def test_a_model_is_local_only_when_no_provider_serves_it(environment, flag, local_chat, local_embeddings):
    provider = read_provider(environment, local_embeddings=flag)
    assert (provider.local_chat, provider.local_embeddings) == (local_chat, local_embeddings)


@pytest.mark.parametrize(
    ("environment", "message"),
    [
        ({"OPENAI_BASE_URL": URL}, "not CHAT_MODEL or EMBEDDING_MODEL"),
        (CHAT, "--local-embeddings"),
        ({"OPENAI_BASE_URL": "https://api.openai.com/v1"}, "OPENAI_API_KEY is not set"),
        ({"CHAT_MODEL": "c"}, "not OPENAI_BASE_URL"),
        ({"EMBEDDING_MODEL": "e"}, "not EMBEDDING_BASE_URL"),
        ({"EMBEDDING_BASE_URL": URL}, "not EMBEDDING_MODEL"),
        (CHAT | {"OPENAI_BASE_URL": "localhost:11434"}, "starts with http"),
        (CHAT | {"OPENAI_BASE_URL": "http://localhost:port"}, "starts with http"),
        ({"RERANK_URL": "http://me:secret@localhost/rerank"}, "password"),
        ({"DEFAULT_SETTINGS": "[1]"}, "JSON object"),
        ({"DEFAULT_SETTINGS": '{"top-m": 1}'}, "no setting named"),
    ],
)
def test_a_provider_set_in_part_names_what_is_wrong(environment, message):
    with pytest.raises(ConfigurationError, match=message):
        read_provider(environment, local_embeddings=False)


def test_keys_are_kept_apart_from_the_variables():
    environment = {"OPENAI_API_KEY": "sk-one\n", "RERANK_API_KEY": "sk-two", "RERANK_URL": URL, "OIDC_CLIENT_ID": "app"}
    provider = read_provider(environment, local_embeddings=False)
    assert provider.keys == {"openai-api-key": "sk-one", "rerank-api-key": "sk-two"}
    assert provider.variables == {"RERANK_URL": URL, "OIDC_CLIENT_ID": "app"}
    assert "sk-" not in repr(provider)
