import pytest
from botocore.exceptions import EndpointConnectionError

from rag_core.environment import Environment
from rag_core.errors import ConfigurationError, InvalidInputError
from rag_core.settings import Settings
from rag_core.settings_store import MAX_VALUE_BYTES


def put_raw(stack, name, value):
    path = f"{stack.services.environment.parameter_root}/config/{name}"
    stack.services.ssm.put_parameter(Name=path, Value=value, Type="String", Overwrite=True)


def test_defaults():
    settings = Settings()
    assert (settings.max_tool_calls, settings.top_k, settings.top_n) == (5, 15, 5)
    assert (settings.default_mode, settings.history_turns) == ("auto", 3)
    assert settings.enable_query_rewrite
    assert settings.enable_metadata_extraction


def test_every_setting_can_be_stored_as_it_is_shown_and_read_past_the_first_page(stack):
    defaults = stack.services.settings.current()
    names = [name for name in Settings.names() if defaults.shown(name)]
    for name in names:
        stack.services.settings.set(name, defaults.shown(name))
    assert len(stack.services.settings.overrides()) == len(names) > 20
    assert stack.services.settings.current() == defaults


def test_a_bad_value_keeps_the_last_good_one_and_spoils_no_other(stack):
    put_raw(stack, "max-tool-calls", "3")
    assert stack.services.settings.current().max_tool_calls == 3
    for name, value in (("max-tool-calls", "many"), ("top-n", "7"), ("no-such", "1"), ("extra-body", "{")):
        put_raw(stack, name, value)
    settings = stack.services.settings.current()
    assert (settings.max_tool_calls, settings.top_n, settings.extra_body) == (3, 7, {})
    stack.services.settings.unset("max-tool-calls")
    assert stack.services.settings.current().max_tool_calls == 5


def test_an_outage_keeps_the_last_good_settings(stack):
    stack.configure(top_n=9)
    assert stack.services.settings.current().top_n == 9

    def down(**_):
        raise EndpointConnectionError(endpoint_url="ssm")

    stack.services.ssm.meta.events.register("before-call.*.*", down)
    assert stack.services.settings.current().top_n == 9


def test_settings_are_cached(stack):
    store = stack.services_with(SETTINGS_TTL_SECONDS="600").settings
    assert store.current().top_n == 5
    put_raw(stack, "top-n", "8")
    assert store.current().top_n == 5


def test_what_ssm_or_the_code_would_refuse_is_refused_with_the_cause(stack):
    for name, value, cause in [
        ("max-tool-call", "3", "Did you mean max-tool-calls"),
        ("max-tool-calls", "0", "max-tool-calls: .*greater than or equal to 1"),
        ("keyword-weight", "nan", "keyword-weight"),
        ("default-mode", "fast", "'standard', 'agent' or 'auto'"),
        ("agent-prompt", "中" * (MAX_VALUE_BYTES // 3 + 1), "4,098 bytes"),
        ("agent-prompt", "Hello {{name}}", "SSM refuses"),
        ("cors-origins", "*", "cors-origins"),
        ("cors-origins", "", "empty"),
    ]:
        with pytest.raises(InvalidInputError, match=cause):
            stack.services.settings.set(name, value)
    assert stack.services.settings.overrides() == {}


def test_a_missing_variable_is_named():
    with pytest.raises(ConfigurationError, match="STACK_NAME: Field required"):
        Environment.load({})


def test_a_stored_key_goes_only_to_its_own_server(stack):
    services = stack.services_with(OPENAI_API_KEY="", EMBEDDING_BASE_URL="http://127.0.0.1:9/v1")
    services.providers.store_key("openai-api-key", "chat-key\n")
    assert services.providers.chat().key == services.providers.rerank().key == "chat-key"
    assert services.providers.embeddings().key == "not-set"
    assert "chat-key" not in repr(services.providers.chat())
