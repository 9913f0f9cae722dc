"""50 streams at once on the real `dev` while it ingests; then OpenSearch, the model and `dev` are killed."""

import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.figure import Figure
from benchmarks.rig import wait_for_documents
from tests.support.chat_server import ChatClient
from tests.support.dev_process import DevProcess
from tests.support.prose import document_of
from tests.support.stack import wait_until

STREAMS = 50
WAVES = 8
DOCUMENTS_A_WAVE = 10
DELTAS = 100


def measure(rig):
    model, docs, rng = rig.model(first_token_ms=300, embedding_ms=100, gap_ms=20), rig.folder(), random.Random(0)

    def add_documents(wave):
        for n in range(DOCUMENTS_A_WAVE):
            (docs / f"{wave}-{n}.md").write_text("\n\n".join(document_of(rng, 100)))

    add_documents("first")
    dev = rig.enter_context(DevProcess(rig.folder(), docs=docs, model_url=model.url))
    wait_for_documents(dev, DOCUMENTS_A_WAVE)
    client = rig.enter_context(ChatClient(dev.url))
    runs, memory = {}, []
    for wave in range(WAVES):
        add_documents(wave)
        tags = [f"t{wave}x{n}y" for n in range(STREAMS)]
        with ThreadPoolExecutor(STREAMS) as pool:
            runs |= zip(tags, pool.map(lambda tag: client.ask(script(tag), mode="agent"), tags), strict=True)
        memory.append(dev.part("rag_chat").memory_info().rss / 2**20)
    yield Figure(
        f"streams of {len(runs)} that did not end in done",
        sum(r[-1]["type"] != "done" for r in runs.values()),
        at_most=0,
    )
    yield Figure("streams with another's events", sum(not is_own(*run) for run in runs.items()), at_most=0)
    yield Figure(f"chat's memory after wave {WAVES}", memory[-1], "MB", memory[2], "wave 3", at_most=1.1)
    total = DOCUMENTS_A_WAVE * (WAVES + 1)
    wait_for_documents(dev, total)

    yield from outage("OpenSearch", client, "start", dev.part("org.opensearch").kill, lambda: None, "search_failed")
    yield from outage("the model", client, "content", model.kill, model.start, "model_cut_off")

    dev.run("config", "set", "top-n", "7")
    dev.stop(signal.SIGKILL)
    dev.start()
    kept = [client.get(f"/api/conversations/{run[0]['conversation_id']}").json() for run in runs.values()]
    answers = [run[-1]["answer"] for run in runs.values()]
    lost = sum(each.get("turns", [{}])[0].get("answer") != answer for each, answer in zip(kept, answers, strict=True))
    yield Figure("conversations lost to kill -9 of dev", lost, at_most=0)
    yield Figure("settings lost", dev.run("config", "get", "top-n").strip() != "7", at_most=0)
    # Each is found by its name, so its chunks are there and not only its record.
    names = [path.name for path in docs.iterdir()]
    found = {
        p["key"]
        for name in names
        for p in dev.request("POST", "/api/search", {"query": name[:-3], "top_n": 50})["passages"]
    }
    yield Figure(f"documents of {total} lost", len(set(names) - found), at_most=0)


def script(tag):
    return f"{tag} steps=1,2 deltas={DELTAS}"


def is_own(tag, events):
    said = "".join(event["text"] for event in events if event["type"] == "content")
    queries = [event["query"] for event in events if event["type"] == "search"]
    return said == f"{tag} " * (DELTAS - 1) + "[1]" and [tag in query for query in queries] == [True] * 3


def outage(name, client, moment, kill, restore, code):
    with client.asking(script("outage"), mode="agent") as events:
        next(event for event in events if event["type"] == moment)
        kill()
        killed_at, last = time.perf_counter(), list(events)[-1]
    yield Figure(
        f"killing {name} mid-run ends it with {last.get('code', 'done')}", last.get("code") == code, at_least=1
    )
    restore()
    wait_until(lambda: client.ask("again steps=1 deltas=2", mode="agent")[-1]["type"] == "done", 180, pause=0.5)
    yield Figure("  and answers are back after", time.perf_counter() - killed_at, "s")
