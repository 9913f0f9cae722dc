"""What the agent adds to a question (scripted model: 300 ms to first token, 100 ms an embeddings request)."""

import asyncio
import json
import random
import time
from statistics import median

import openai

from benchmarks.figure import Figure
from rag_chat.agent import tools
from rag_chat.agent.loop import Agent
from rag_chat.agent.question import Question
from rag_chat.search.retriever import Found
from tests.support.chat_server import ChatServer
from tests.support.prose import document_of

ROUNDS = 25


def measure(rig):
    stack = rig.stack(rig.model(first_token_ms=300, embedding_ms=100), VECTOR_ENGINE="lucene")
    fill(stack)
    with ChatServer(stack, own_process=True) as chat:
        client = chat.client()
        cases = {"standard": "", "auto": "", "one": "1", "three": "3"}
        runs = {name: [] for name in cases}
        for n in range(ROUNDS + 5):
            for name, steps in cases.items():
                timed = timed_run(client, f"q{n} steps={steps} deltas=20", "agent" if steps else name)
                runs[name] += [timed] if n >= 5 else []

    def typical(name, what):
        return median(run[what] for run in runs[name])

    yield Figure("model calls for a simple question in auto", max(run["calls"] for run in runs["auto"]), at_most=1)
    first_token = typical("auto", "first_token"), "ms", typical("standard", "first_token")
    yield Figure("its time to first token", *first_token, "standard", at_most=1.1)
    searching = typical("three", "searching"), "ms", typical("one", "searching")
    yield Figure("three searches in one step", *searching, "one search", at_most=1.5)

    ours, bare = asyncio.run(loop_cpu(rig, stack))
    yield Figure("the loop's CPU: two rounds, 300 deltas", ours, "ms", bare, "a bare openai SDK loop", at_most=1.2)


def fill(stack, documents=20):
    rng = random.Random(0)
    front = "---\nteam: team {0}\ndate: 2025-01-{0:02}\n---\n"
    stack.ingest({f"docs/{n}.md": front.format(n + 1) + "\n\n".join(document_of(rng, 100)) for n in range(documents)})


def timed_run(client, query, mode):
    began, first = time.perf_counter(), {}
    with client.asking(query, mode=mode) as events:
        for event in events:
            first.setdefault(event["type"], (time.perf_counter() - began) * 1_000)
    assert event["type"] == "done", event
    usage = event["usage"]
    return {"first_token": first["content"], "searching": usage["search_ms"], "calls": usage["model_calls"]}


class FixedSearch:
    """Both loops get the same passages for nothing, so that only the loops are compared."""

    def __init__(self, stack):
        self.passages = stack.search("分布式锁 stalon", top_n=10)
        self._turn = 0

    def search(self, requests=None, settings=None):
        self._turn = 5 - self._turn
        return [Found(self.passages[self._turn : self._turn + 5])]

    def active_index(self):
        return None


async def loop_cpu(rig, stack):
    model, retriever = rig.model(), FixedSearch(stack)
    services = stack.services_with(**model.environment())
    settings, agent = services.settings.current(), Agent(services, retriever)
    question = Question("q steps=1,1 deltas=300", "agent", ["docs"])
    client = openai.AsyncOpenAI(base_url=model.url, api_key="scripted")
    definitions = tools.definitions(question, settings, ())

    async def ours():
        events = [event async for event in agent.run(question, settings, asyncio.Event())]
        return events[-1].answer

    async def bare():
        messages = [{"role": "system", "content": settings.agent_prompt}, {"role": "user", "content": question.text}]
        while True:
            text, id, arguments = "", "", ""
            stream = await client.chat.completions.create(model="m", messages=messages, tools=definitions, stream=True)
            async for chunk in stream:
                text += chunk.choices[0].delta.content or ""
                for call in chunk.choices[0].delta.tool_calls or []:
                    id, arguments = id or call.id, arguments + (call.function.arguments or "")
            if not id:
                return text
            call = {"id": id, "type": "function", "function": {"name": tools.SEARCH, "arguments": arguments}}
            result = json.dumps([passage.text for passage in retriever.search()[0].passages], ensure_ascii=False)
            messages += [
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "tool_call_id": id, "content": result},
            ]

    spent = {ours: [], bare: []}
    for _ in range(ROUNDS + 5):
        for loop, samples in spent.items():
            began = time.process_time()
            assert await loop() == "q " * 299 + "[1]"
            samples.append((time.process_time() - began) * 1_000)
    await client.close()
    return median(spent[ours][5:]), median(spent[bare][5:])
