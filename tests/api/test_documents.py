import base64
import json
from urllib.parse import parse_qs, urlsplit

import pytest

from rag_chat.api.routes import uploads
from rag_core.documents import document_id
from rag_ingest.parsing import limits
from tests.support.chat_server import ChatClient

LEAVE = f"/api/documents/{document_id('hr/leave.md')}"


@pytest.fixture
def s3(aws_url):
    with ChatClient(aws_url) as browser:
        yield browser


def prepare(client, library, *paths, size=1):
    body = {"library_id": library, "files": [{"path": path, "size": size} for path in paths]}
    return client.post("/api/uploads", json=body)


def test_libraries_and_pages_of_documents(sign_in):
    client = sign_in("rag-read-engineering", "rag-write-hr")
    assert client.get("/api/libraries").json()["libraries"] == [
        {"id": "engineering", "documents": 2, "processing": 0, "failed": 0, "writable": False},
        {"id": "hr", "documents": 1, "processing": 0, "failed": 0, "writable": True},
    ]
    first = client.get("/api/documents?library_id=&cursor=&limit=2").json()
    rest = client.get("/api/documents", params={"cursor": first["next_cursor"]}).json()
    keys = [document["key"] for document in first["documents"] + rest["documents"]]
    assert (keys, rest["next_cursor"]) == (["engineering/redis.md", "engineering/zookeeper.md", "hr/leave.md"], None)
    assert "people" in str(client.get(LEAVE).json()["metadata"]["owner"])


def test_a_passage_is_its_window_of_the_text(client):
    [passage] = client.post("/api/search", json={"query": "年假", "library_ids": ["hr"]}).json()["passages"]
    whole = client.get(f"{LEAVE}/text").json()
    window = client.get(f"{LEAVE}/text", params={"start": passage["start"], "end": passage["end"]}).json()
    assert window["text"] == passage["text"] == whole["text"][passage["start"] : passage["end"]]
    assert (window["version"], window["length"]) == (passage["version"], len(whole["text"]))


def test_text_that_is_swept_during_the_request_is_read_from_the_new_version(client, chat, stack, monkeypatch):
    stack.ingest({"drafts/race.md": "Old."})
    old, read = stack.document("drafts/race.md"), chat.services.artifacts.text

    def overtaken(id, generation):
        if generation == old.live.id:
            stack.ingest({"drafts/race.md": "New."})
            stack.services.artifacts.delete_generation(id, generation)
        return read(id, generation)

    monkeypatch.setattr(chat.services.artifacts, "text", overtaken)
    assert client.get(f"/api/documents/{old.id}/text").json()["text"].strip() == "New."
    client.delete(f"/api/documents/{old.id}")
    stack.drain()


def test_upload_link_retry_and_delete(sign_in, stack, s3):
    client, name = sign_in("rag-write-新库"), "dir/报告 (1) C++ 100%.html"
    files = {name: b"<h1>Report</h1><script>go()</script>", f"{name}.metadata.json": b'{"year": 2025}'}
    for path, content in files.items():
        [form] = prepare(client, "新库", path, size=len(content)).json()["uploads"]
        assert s3.post(form["url"], data=form["fields"], files={"file": content}).is_success
        # moto does not enforce a policy, so it is read here.
        conditions = json.loads(base64.b64decode(form["fields"]["policy"]))["conditions"]
        assert {"key": f"新库/{path}"} in conditions
        assert ["content-length-range", len(content), len(content)] in conditions
    stack.drain()
    address = f"/api/documents/{form['document_id']}"
    assert client.get(address).json()["status"] == "ready"

    original = s3.get(client.get(f"{address}/original").json()["url"])
    assert (original.content, original.headers["content-type"]) == (files[name], "application/octet-stream")
    assert original.headers["content-disposition"].startswith("attachment; filename*=UTF-8''%E6%8A%A5")

    generation = stack.document(f"新库/{name}").live.id
    assert client.post(f"{address}/retry").json() == {"queued": True}
    stack.drain()
    assert stack.document(f"新库/{name}").live.id != generation

    assert client.delete(address).json() == {"deleted": True}
    stack.drain()
    assert (client.get(address).status_code, client.get("/api/libraries").json()["libraries"]) == (404, [])
    assert not stack.services.s3.list_objects_v2(Bucket=stack.bucket, Prefix="新库/")["KeyCount"]


def test_a_failed_pdf_has_a_link_but_no_text(sign_in, stack):
    stack.ingest({"scans/broken.PDF": b"%PDF-1.7 \x00\x01"})
    client, address = sign_in("rag-write-scans"), f"/api/documents/{document_id('scans/broken.PDF')}"
    [library] = client.get("/api/libraries").json()["libraries"]
    assert (library["documents"], library["failed"]) == (0, 1)
    assert client.get(f"{address}/text").json()["error"]["code"] == "no_text"
    link = parse_qs(urlsplit(client.get(f"{address}/original").json()["url"]).query)
    assert link["response-content-type"] == ["application/pdf"]
    assert link["response-content-disposition"][0].startswith("inline")
    client.delete(address)
    stack.drain()


def test_an_upload_cannot_leave_its_library(client):
    paths = ["../secret/a.md", "/a.md", "a//b.md", "./a.md", "a\\b.md", "a\n.md", "a/", "", "${filename}", "长" * 400]
    assert {each["error"]["code"] for each in prepare(client, "hr", *paths).json()["uploads"]} == {"invalid_path"}
    for library in ("", "..", "a/b", ".git", " hr", "${filename}", "__MACOSX"):
        assert prepare(client, library, "a.md").json()["error"]["message"].startswith("library_id"), library


def test_litter_and_oversize_files_hold_up_no_other(client):
    assert uploads.MAX_FILE_BYTES == limits.MAX_FILE_BYTES >= 100 * 2**20
    litter, good = prepare(client, "hr", ".DS_Store", "a.md", size=limits.MAX_FILE_BYTES).json()["uploads"]
    assert (litter["error"]["code"], good["key"]) == ("ignored", "hr/a.md")
    [large] = prepare(client, "hr", "a.md", size=limits.MAX_FILE_BYTES + 1).json()["uploads"]
    assert large["error"]["code"] == "too_large"
