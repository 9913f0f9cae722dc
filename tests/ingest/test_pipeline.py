import json
import random

import pytest

from rag_core.work_queue import Visit
from rag_ingest import update
from rag_ingest.parsing.result import UnreadableError
from rag_ingest.pipeline import MAX_HOPS
from rag_ingest.vectors import MAX_PACK_VECTORS
from tests.ingest.harness import sections
from tests.support.prose import document_of
from tests.support.shared_data import DATA, REPOSITORY, needs_data


def texts(stack, query="common"):
    return sorted(passage.text for passage in stack.search(query, top_n=50))


def test_a_passage_is_an_exact_slice_of_the_extracted_text(stack):
    stack.ingest(
        {"人事/手册.MD": "\ufeff---\r\ntitle: 员工手册\r\n---\r\n🌍 前言\r\n\r\n# 休假\r\n\r\n年假为十五天。\r\n"}
    )
    passage, document = stack.search("年假")[0], stack.document("人事/手册.MD")
    text = stack.services.artifacts.text(document.id, document.live.id).text
    assert text[passage.start : passage.end] == passage.text == "# 休假\n\n年假为十五天。"
    assert (passage.library_id, passage.title, passage.section, passage.page) == ("人事", "员工手册", "休假", None)
    assert (document.status, passage.version) == ("ready", document.live.version)


def test_gbk_files_are_found(stack):
    stack.ingest({"a.txt": "年假为十五天".encode("gbk"), "b.csv": "年假为十五天".encode("gbk")})
    found = stack.search("年假")
    assert sorted(passage.key for passage in found) == ["a.txt", "b.csv"]
    assert all("年假为十五天" in passage.text for passage in found)


@pytest.mark.parametrize("key", ["报告 (1) C++ 100%.txt", "a%20b+c.txt"])
def test_a_key_is_decoded_once(harness, stack, key):
    harness.put(key, "common words")
    harness.settle()
    assert [passage.key for passage in stack.search("common")] == [key]
    harness.delete(key)
    harness.settle()
    assert stack.document(key) is None


def test_an_unreadable_file_fails_with_its_cause_and_holds_up_no_other(stack):
    stack.ingest(
        {"bad.pdf": b"%PDF-1.7 rubbish", "a.png": b"\x89PNG", "empty.md": b"", "good.md": "common", "~$x.docx": "x"}
    )
    outcomes = {each.key: (each.status, each.error) for each in stack.services.catalog.summaries()}
    assert outcomes.pop("good.md") == ("ready", None)
    assert outcomes.keys() == {"bad.pdf", "a.png", "empty.md"}
    assert all(status == "failed" and error for status, error in outcomes.values())
    assert "empty" in outcomes["empty.md"][1]


def test_an_unreadable_overwrite_withdraws_the_old_version(harness, stack):
    for content in ("common", ""):
        harness.put("a.md", content)
        harness.settle()
    assert (stack.document("a.md").status, texts(stack)) == ("failed", [])
    harness.assert_nothing_is_left_over()


def test_a_late_upload_event_does_not_bring_a_deleted_file_back(harness, stack):
    harness.put("a.md", "common")
    harness.settle()
    harness.delete("a.md")
    harness.settle()
    assert harness.handle(harness.event("a.md")) == []
    assert (stack.document("a.md"), texts(stack)) == (None, [])
    harness.assert_nothing_is_left_over()


def test_five_chunks_overwritten_by_one_line(harness, stack):
    harness.put("a.md", sections("old"))
    harness.settle()
    assert len(texts(stack)) == 5
    harness.put("a.md", "common new line")
    harness.messages += harness.messages
    harness.settle()
    assert texts(stack) == ["common new line"]
    harness.assert_nothing_is_left_over()


def test_a_versioned_bucket_is_followed_by_its_present_state(harness, stack):
    s3 = stack.services.s3
    s3.put_bucket_versioning(Bucket=stack.bucket, VersioningConfiguration={"Status": "Enabled"})
    old = s3.put_object(Bucket=stack.bucket, Key="a.md", Body=b"common one")["VersionId"]
    s3.put_object(Bucket=stack.bucket, Key="a.md", Body=b"common two")

    def after_deleting(**version):
        reply = s3.delete_object(Bucket=stack.bucket, Key="a.md", **version)
        harness.handle(harness.event("a.md"))
        return reply["VersionId"], texts(stack)

    assert after_deleting(VersionId=old)[1] == ["common two"]
    marker, found = after_deleting()
    assert found == []
    assert after_deleting(VersionId=marker)[1] == ["common two"]


def test_messages_that_name_no_document_are_acknowledged(harness, stack):
    other_bucket = harness.event("a.md").replace(stack.bucket, "elsewhere")
    stack.put("a.md", "common")
    bodies = ['{"Event": "s3:TestEvent"}', "not json", "[]", '{"key": 1}', other_bucket, harness.event("hr/")]
    assert harness.handle(*bodies) == []
    assert list(stack.services.catalog.all_documents()) == []


def test_a_sidecar_updates_its_document_without_embedding_again(stack, model):
    stack.ingest({"a.md": "---\nteam: IT\nyear: 2024\n---\ncommon"})
    stack.ingest({"a.md.metadata.json": json.dumps({"metadataAttributes": {"Team": "HR", "_id": 1, "a.b": {"c": 2}}})})
    assert stack.search("common", filters={"team": "hr", "year": 2024, "_id": 1, "a.b.c": 2})
    assert not stack.search("common", filters={"team": "IT"})

    stack.ingest({"a.md.metadata.json": "{broken"})
    summary = stack.document("a.md").summary()
    assert summary.status == "ready"
    assert "not valid JSON" in summary.warnings[0]

    stack.delete("a.md.metadata.json")
    stack.drain()
    assert stack.document("a.md").summary().warnings == []
    assert model.embedded_texts.count("a\ncommon") == 1
    name = stack.services.catalog.index_state().active.name
    assert "team" not in str(stack.services.index._client.indices.get_mapping(index=name))


def test_the_same_content_again_changes_nothing(stack):
    stack.ingest({"a.md": sections("x")})
    before = stack.document("a.md")
    stack.ingest({"a.md": sections("x")})
    assert stack.document("a.md") == before


def test_an_edit_embeds_only_new_text(stack, model):
    paragraphs = document_of(random.Random(1), 650)
    stack.ingest({"a.md": "\n\n".join(paragraphs)})
    assert stack.document("a.md").live.chunks >= 200
    model.embedding_requests.clear()
    paragraphs[300] = "A zebra crossing."
    stack.ingest({"a.md": "\n\n".join(paragraphs)})
    assert 1 <= len(model.embedded_texts) <= 5
    stack.configure(keyword_weight=0)
    unchanged = stack.search(paragraphs[600], top_n=50)
    assert any(paragraphs[600] in passage.text for passage in unchanged), "a reused vector belongs to its own text"


def test_an_outage_keeps_the_old_version_and_the_retry_pays_only_for_the_rest(harness, stack, model):
    harness.put("a.md", "common old")
    harness.settle()
    model.embedding_requests.clear()
    model.embedding_status = lambda request: 429 if any("number 35" in text for text in request["input"]) else 200
    harness.put("a.md", sections("new", 40))
    assert not harness.step()
    document = stack.document("a.md")
    assert (document.status, texts(stack)) == ("processing", ["common old"])
    assert "429" in document.error

    model.embedding_status = 200
    harness.settle()
    embedded = [text for text in model.embedded_texts if "number" in text]
    assert len(embedded) == len(set(embedded)) == len(texts(stack)) == 40
    assert (stack.document("a.md").status, stack.document("a.md").error) == ("ready", None)
    harness.assert_nothing_is_left_over()


def test_a_failed_message_comes_back_soon(stack, model):
    model.embedding_status = 500
    stack.put("a.md", "common")
    waits = []
    stack.services.sqs.meta.events.register(
        "provide-client-params.*.ChangeMessageVisibility", lambda params, **_: waits.append(params["VisibilityTimeout"])
    )
    stack.work_once()
    assert waits == [1]


def test_a_dead_letter_shows_as_failed_and_can_be_retried(harness, stack, model):
    model.embedding_status = 401
    stack.put("a.md", "common")
    assert harness.handle(harness.event("a.md"))
    assert harness.handle(harness.event("a.md"), dead=True) == []
    assert stack.document("a.md").status == "failed"
    assert "API key was refused" in stack.document("a.md").error

    model.embedding_status = 200
    harness.handle(Visit(key="a.md", force=True).model_dump_json())
    assert texts(stack) == ["common"]
    harness.handle(harness.event("a.md"), dead=True)
    assert stack.document("a.md").status == "ready", "a stale dead letter undoes nothing"


def test_an_endless_chain_of_messages_is_ended(harness):
    assert harness.handle(Visit(key="a.md", hops=MAX_HOPS + 1).model_dump_json())


def test_a_long_document_carries_on_in_the_next_invocation(harness, stack, model, monkeypatch):
    write = stack.services.index.write

    def slowly(*arguments, **options):
        harness.now += 500
        write(*arguments, **options)

    monkeypatch.setattr(stack.services.index, "write", slowly)
    # So that each invocation ends with part of the next slice embedded, which must not be paid for again.
    model.embedding_delay = 0.05
    harness.put("a.md", sections("long", 300))
    invocations = 0
    while harness.messages:
        assert stack.search("common") == []
        assert harness.step()
        invocations += 1
    assert invocations == 3
    assert len([text for text in model.embedded_texts if "number" in text]) == stack.document("a.md").live.chunks == 300
    harness.assert_nothing_is_left_over()


def test_a_delete_does_not_wait_for_a_long_document(harness, stack, model):
    harness.put("a.md", sections("long", 600))

    def delete_meanwhile(request):
        if any("number 5" in text for text in request["input"]):
            stack.delete("a.md")
        return 200

    model.embedding_status = delete_meanwhile
    harness.settle()
    assert stack.document("a.md") is None
    assert sum("number" in text for text in model.embedded_texts) <= 2 * MAX_PACK_VECTORS, "one slice, and one ahead"
    harness.assert_nothing_is_left_over()


@pytest.mark.parametrize(("status", "succeeds"), [(429, True), (400, False)])
def test_a_partly_failed_bulk_write_is_never_published(harness, stack, monkeypatch, status, succeeds):
    transport = stack.services.index._client.transport
    perform = transport.perform_request
    spoiled = []

    def spoil(method, path, params=None, body=None, **options):
        if not path.endswith("_bulk") or spoiled:
            return perform(method, path, params, body, **options)
        spoiled.append(path)
        reply = perform(method, path, params, body.split(b"\n", 2)[2], **options)
        reply["items"].insert(0, {"index": {"status": status, "error": {"type": "scripted"}}})
        return reply

    monkeypatch.setattr(transport, "perform_request", spoil)
    harness.put("a.md", sections("x"))
    assert harness.step() == succeeds
    assert len(texts(stack)) == (5 if succeeds else 0)
    harness.settle()
    assert len(texts(stack)) == 5


def test_a_second_worker_waits_and_a_lost_one_leaves_nothing(harness, stack, monkeypatch):
    index, write = stack.services.index, stack.services.index.write

    def stall_then_write(*arguments, **options):
        monkeypatch.undo()
        stack.put("a.md", "common second")
        assert harness.handle(harness.event("a.md")) == []
        assert texts(stack) == [], "the second worker left a message instead"
        harness.now += 31
        harness.step()
        assert texts(stack) == ["common second"]
        write(*arguments, **options)

    monkeypatch.setattr(index, "write", stall_then_write)
    harness.put("a.md", sections("first"))
    assert harness.step()
    assert len(harness.chunk_ids()) == 6, "the first worker's chunks landed after they were swept"
    assert texts(stack) == ["common second"]
    harness.settle()
    harness.assert_nothing_is_left_over()


def test_logs_hold_no_names_or_content(stack, model, caplog):
    from rag_core.observability import logger

    lines = []
    caplog.handler.emit = lambda record: lines.append(logger.registered_formatter.format(record))
    logger.addHandler(caplog.handler)
    try:
        stack.ingest({"secret-name.md": "secret words", "secret-name.pdf": "%PDF secret"})
        model.embedding_status = 500
        stack.ingest({"secret-name.md": "more secret words"})
    finally:
        logger.removeHandler(caplog.handler)
    assert len(set(lines)) >= 3
    assert "secret" not in "".join(lines)


def test_the_sample_events_are_understood(harness):
    from rag_ingest.messages import visits_in

    keys = []
    for path in (REPOSITORY / "events").glob("s3*.json"):
        for record in json.loads(path.read_text())["Records"]:
            changes = json.loads(record["body"]).get("Records", [])
            bucket = changes[0]["s3"]["bucket"]["name"] if changes else ""
            keys += [visit.key for visit in visits_in(record["body"], bucket)]
    assert any(not key.isascii() and " " in key for key in keys)


@needs_data
def test_the_public_documents_through_the_whole_pipeline(stack):
    folder = DATA / "documents"
    expected = [json.loads(line) for line in (folder / "expected.jsonl").read_text().splitlines()]
    stack.ingest({f"{n}/{each['file']}": (folder / each["file"]).read_bytes() for n, each in enumerate(expected)})

    def squeezed(text):
        return "".join(text.split()).replace("*", "")

    for n, each in enumerate(expected):
        document = stack.document(f"{n}/{each['file']}")
        assert document.status == ("ready" if each["outcome"] == "indexed" else "failed"), each["file"]
        for at, phrase in enumerate(each["contains"] if document.live else []):
            pages = [p.page for p in stack.search(phrase, [str(n)], top_n=20) if squeezed(phrase) in squeezed(p.text)]
            assert pages, (each["file"], phrase)
            assert not each.get("pages") or each["pages"][at] in pages, (each["file"], phrase)


def test_large_files_take_turns(harness, stack, monkeypatch):
    monkeypatch.setattr(update, "LARGE_FILE_BYTES", 50)
    harness.put("large.md", sections("x"))
    harness.put("small.md", "common")
    with update._large_file:
        assert harness.step()
        assert harness.step()
    assert texts(stack) == ["common"]
    harness.settle()
    assert len(texts(stack)) == 6


def test_a_parser_failing_on_an_unchanged_file_withdraws_nothing(harness, stack, parsers, monkeypatch):
    def hang(*_):
        raise UnreadableError("Reading took too long.")

    stack.ingest({"a.md": "common"})
    monkeypatch.setattr(parsers, "parse", hang)
    harness.handle(Visit(key="a.md", force=True).model_dump_json())
    assert (stack.document("a.md").status, texts(stack)) == ("failed", ["common"])


def test_a_delete_that_became_a_dead_letter_is_still_swept(harness, stack):
    stack.ingest({"a.md": "common"})
    stack.delete("a.md")
    harness.handle(harness.event("a.md"), dead=True)
    assert texts(stack) == []
    harness.settle()
    harness.assert_nothing_is_left_over()
