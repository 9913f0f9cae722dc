"""Retrieval on public sets, through `dev`, /api/search and the real local embedder and reranker."""

import json
import re
import time
from statistics import fmean

from benchmarks.figure import Figure
from benchmarks.rig import wait_for_documents
from rag_cli.api_client import Api
from rag_cli.evaluation.scoring import evidence_recall
from rag_cli.target import open_target
from tests.support.dev_process import DevProcess
from tests.support.model_server import ModelServer, Reply, search

# Set, the k of recall@k, and the least that default settings must reach.
SETS = (("wiki-multihop", 5, 0.68), ("cmrc2018", 1, 0.98), ("zh-tech", 5, None))
VARIANTS = {"BM25 alone": {"keyword-weight": "1"}, "vectors alone": {"keyword-weight": "0"}}
# The reranker takes seconds a question on a CPU.
RERANKED_QUESTIONS = 40


def measure(rig):
    for name, k, target in SETS:
        source, docs = rig.data(name), rig.folder()
        count = write_documents(source, docs)
        questions = read_lines(source / "questions.jsonl")
        # A stack for each set, since keyword statistics are shared across an index.
        with (
            ModelServer() as model,
            DevProcess(rig.folder(), docs=docs, model_url=model.url, arguments=["--local-embeddings"]) as dev,
        ):
            wait_for_documents(dev, count)
            api = Api(dev.url)
            default = recalls(api, questions, k)
            yield Figure(f"{name} recall@{k}", fmean(default), at_least=target)
            if chains := [question for question in questions if question.get("decomposition")]:
                yield from replay(api, model, chains)
            for variant, settings in VARIANTS.items():
                configure(dev, settings)
                yield Figure(f"{name} recall@{k}, {variant}", fmean(recalls(api, questions, k)))
            configure(dev, {"rerank": "true"})
            reranked = recalls(api, questions[:RERANKED_QUESTIONS], k)
            label = f"{name} recall@{k}, first {len(reranked)} questions, with rerank"
            yield Figure(label, fmean(reranked), "", fmean(default[:RERANKED_QUESTIONS]), "none")


def recalls(api, questions, k):
    return [recall_of(question, find(api, question["question"], k)) for question in questions]


def replay(api, model, questions):
    """A ceiling, not model quality: the script asks the human-written sub-questions, earlier answers filled in."""
    replayed, single = [], []
    for question in questions:
        steps = question["decomposition"]
        answers = {f"#{n}": step["answer"] for n, step in enumerate(steps, 1)}
        queries = [re.sub(r"#\d", lambda mark, answers=answers: answers[mark[0]], step["question"]) for step in steps]
        model.script(*(Reply(calls=[search(query)]) for query in queries), Reply("Done [1]."))
        reply = api.call("POST", "/api/chat", {"query": question["question"], "mode": "agent", "stream": False})
        passages = [passage for each in reply["searches"] for passage in each["passages"]]
        replayed.append(recall_of(question, passages) == 1)
        single.append(recall_of(question, find(api, question["question"], len(passages))) == 1)
    yield Figure(
        f"all evidence found, {len(questions)} MuSiQue chains replayed (a ceiling)", fmean(replayed), at_least=0.8
    )
    yield Figure("all evidence found, Standard's one search with as many passages", fmean(single))


def write_documents(source, docs):
    if (source / "docs").is_dir():
        files = {path.name: path.read_bytes() for path in (source / "docs").iterdir()}
    else:
        rows = read_lines(source / "corpus.jsonl")
        files = {f"{row['id']}.md": f"# {row['title']}\n\n{row['text']}\n".encode() for row in rows}
    for name, content in files.items():
        (docs / name).write_bytes(content)
    return len(files)


def configure(dev, wanted):
    services = open_target(dev.data_dir, None).services
    for name in services.settings.overrides():
        services.settings.unset(name)
    for name, value in wanted.items():
        services.settings.set(name, value)
    time.sleep(2 * services.environment.settings_ttl_seconds)


def find(api, query, count):
    reply = api.call("POST", "/api/search", {"query": query, "top_n": count})
    assert not reply["warnings"], reply["warnings"]
    return reply["passages"]


def recall_of(question, passages):
    return evidence_recall([[name, f"{name}.md"] for name in question["evidence"]], (p["key"] for p in passages))


def read_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]
