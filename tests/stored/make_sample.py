"""python -m tests.stored.make_sample NAME: keep a data folder as today's code writes it, for later releases to open."""

import json
import sys
import tarfile
import tempfile
from pathlib import Path

from rag_cli.local.resources import local_client
from tests.ingest.harness import sections
from tests.parsing.samples import lines, pdf
from tests.support.chat_server import ChatClient
from tests.support.dev_process import DevProcess
from tests.support.model_server import ModelServer, Reply, read, search
from tests.support.stack import wait_until

SAMPLES = Path(__file__).with_name("samples")
FILES = {
    "手册/年假.md.metadata.json": '{"team": "HR", "date": "2025年3月1日"}'.encode(),
    "手册/年假.md": ("# 年假\n\n年假为十五天。\n\n" + sections("leave", 8)).encode(),
    "ops/runbook.pdf": pdf(lines("Start the pump."), lines("Close the valve.")),
    "ops/broken.docx": b"not a document",
}
SEARCHES = ({"query": "年假", "filters": {"date": "2025-03"}}, {"query": "valve", "library_ids": ["ops"]})


def upload(dev, key, content):
    local_client("s3", dev.endpoints["aws"]).put_object(Bucket=dev.endpoints["bucket"], Key=key, Body=content)


def listed(client):
    return client.get("/api/documents").json()["documents"]


def observe(client):
    """All that a user can see of what is stored."""
    paths = ["/api/me", "/api/libraries", "/api/documents", "/api/conversations"]
    paths += [f"/api/documents/{each['id']}{part}" for each in listed(client) for part in ("", "/text")]
    paths += [f"/api/conversations/{each['id']}" for each in client.get("/api/conversations").json()["conversations"]]
    seen = {path: client.get(path).json() for path in paths}
    for search_body in SEARCHES:
        best = client.post("/api/search", json=search_body).json()["passages"][0]
        seen[search_body["query"]] = {name: value for name, value in best.items() if name != "score"}
    return seen


def fill(dev, model):
    dev.run("config", "set", "max-tool-calls", "3")
    key = max(dev.run("keys", "create", "sample", "--read", "ops", "--write", "手册").split(), key=len)
    for name, content in FILES.items():
        upload(dev, name, content)
    with ChatClient(dev.url, key) as client:
        wait_until(lambda: sorted(each["status"] for each in listed(client)) == ["failed", "ready", "ready"])
        model.script(
            Reply("Looking.", calls=[search("年假")], reasoning="Search first."),
            Reply(calls=[read(1)]),
            Reply("十五天 [1]。"),
        )
        start = client.ask("年假有几天？", mode="agent")[0]
        turn = f"/api/conversations/{start['conversation_id']}/turns/{start['message_id']}"
        client.put(f"{turn}/feedback", json={"rating": "up", "comment": "对"}).raise_for_status()
        return {"key": key, "seen": observe(client)}


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main(name):
    SAMPLES.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        with DevProcess(folder, model_url=model.url, arguments=["--auth"]) as dev:
            expected = fill(dev, model)
        with tarfile.open(SAMPLES / f"{name}.tar.xz", "x:xz") as archive:
            for part in ("format.json", "aws", "opensearch/node/data"):
                archive.add(Path(folder, part), part, filter=anonymous)
    (SAMPLES / f"{name}.json").write_text(json.dumps(expected, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
