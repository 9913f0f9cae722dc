import openai
import pytest

from rag_chat.api import sse
from tests.support.model_server import Reply, search
from tests.support.stack import wait_until

ASK = [{"role": "user", "content": "When does a Redis lock end?"}]
NARRATION = "Let me look that up for you. " * 20


@pytest.fixture
def sdk(chat):
    with openai.OpenAI(base_url=f"{chat.url}/v1", api_key=chat.new_key(read=["engineering"])) as client:
        yield client


def content(chunks):
    return "".join(choice.delta.content or "" for chunk in chunks for choice in chunk.choices)


def test_the_modes_are_the_models(sdk):
    assert [model.id for model in sdk.models.list()] == ["standard", "agent", "auto"]
    for model in sdk.models.list():
        reply = sdk.chat.completions.create(model=model.id, messages=ASK, temperature=0.2, user="someone")
        assert (reply.choices[0].message.content, reply.model) == ("The documents say so [1].", model.id)
        assert [(source["n"], source["key"]) for source in reply.sources] == [(1, "engineering/redis.md")]
        assert reply.usage.total_tokens == reply.usage.prompt_tokens + reply.usage.completion_tokens > 0
    with pytest.raises(openai.NotFoundError, match="standard, agent, auto"):
        sdk.chat.completions.create(model="gpt", messages=ASK)


def test_narration_stays_out_of_a_streamed_answer(sdk, model):
    model.script(Reply(NARRATION, [search("Redis lock")]), Reply(["It ", "expires [1]."], reasoning="Found it."))
    options = {"stream": True, "stream_options": {"include_usage": True}}
    chunks = list(sdk.chat.completions.create(model="agent", messages=ASK, **options))
    assert content(chunks) == "It expires [1]."
    reasoning = "".join(getattr(c.delta, "reasoning_content", "") for chunk in chunks for c in chunk.choices)
    assert all(text in reasoning for text in (NARRATION.strip(), "Redis lock", "Found it."))
    assert (chunks[-2].choices[0].finish_reason, chunks[-2].sources[0]["key"]) == ("stop", "engineering/redis.md")
    assert chunks[-1].usage.total_tokens > 0


def test_a_false_start_stays_out_of_a_standard_answer(sdk, model):
    model.script(
        Reply(["I will search. ", '<tool_call>{"name": "knowledge_search"}</tool_call>']), Reply("It expires.")
    )
    with sdk.chat.completions.stream(model="standard", messages=ASK) as stream:
        assert stream.get_final_completion().choices[0].message.content == "It expires."


def test_a_standard_answer_streams_live_and_hanging_up_ends_it(sdk, model):
    model.script(Reply(["forty characters of an answer, or so ... "] * 300, gap=0.01))
    with sdk.chat.completions.create(model="standard", messages=ASK, stream=True) as stream:
        assert next(chunk for chunk in stream if content([chunk]))
    wait_until(lambda: model.abandoned_streams, 5)


def test_history_comes_from_the_messages_and_nothing_is_stored(sdk, chat, model):
    messages = [
        {"role": "system", "content": "Speak like a pirate."},
        {"role": "user", "content": "Tell me about ZooKeeper."},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "assistant", "content": "It coordinates."},
        {"role": "user", "content": [{"type": "text", "text": "And its locks?"}]},
    ]
    sdk.chat.completions.create(model="standard", messages=messages)
    sent = str(model.chat_requests[0]["messages"])
    assert sent.index("Tell me about ZooKeeper.") < sent.index("It coordinates.") < sent.index("And its locks?")
    assert "pirate" not in sent
    assert chat.client(sdk.api_key).get("/api/conversations").json()["conversations"] == []


@pytest.mark.parametrize(
    "messages",
    [
        [],
        [{"role": "assistant", "content": "Hello."}],
        [{"role": "user", "content": " "}],
        [{"role": "user", "content": [{"type": "text", "text": "What is this?"}, {"type": "image_url"}]}],
    ],
)
def test_messages_that_hold_no_question(sdk, messages):
    with pytest.raises(openai.BadRequestError, match="messages"):
        sdk.chat.completions.create(model="auto", messages=messages)


@pytest.mark.parametrize("stream", [False, True])
def test_a_broken_answer_raises_and_is_not_paid_for_again(sdk, model, stream):
    model.play = lambda _: Reply("Half of", finish=None)
    with pytest.raises(openai.APIError) as raised:
        list(sdk.chat.completions.create(model="standard", messages=ASK, stream=stream))
    assert (raised.value.code, len(model.chat_requests)) == ("model_cut_off", 1)


def test_keep_alives_go_out_while_the_answer_is_held(client, model, monkeypatch):
    monkeypatch.setattr(sse, "KEEP_ALIVE_SECONDS", 0.3)
    model.script(Reply(["word "] * 75, gap=0.02))
    sent = client.post("/v1/chat/completions", json={"model": "agent", "messages": ASK, "stream": True}).text
    assert sent.partition("word")[0].count(sse.KEEP_ALIVE) >= 2


def test_narration_does_not_become_the_answer_of_a_run_that_fails(sdk, model):
    model.play, chunks = lambda _: Reply(NARRATION, finish=None), []
    with pytest.raises(openai.APIError):
        chunks.extend(sdk.chat.completions.create(model="agent", messages=ASK, stream=True))
    assert content(chunks) == ""
    assert NARRATION.strip() in "".join(getattr(chunk.choices[0].delta, "reasoning_content", "") for chunk in chunks)
