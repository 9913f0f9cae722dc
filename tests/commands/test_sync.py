import json
import os

import pytest
from botocore.exceptions import ClientError

from rag_cli import folder as folders


@pytest.fixture
def docs(tmp_path):
    folder = tmp_path / "文档"
    files = {"hr/假期.md": "年假", "a.txt": "common", "a.txt.metadata.json": "{}", ".git/x": "x", "hr/~$x.docx": "x"}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def keys(stack):
    return sorted(folders.bucket_etags(stack.services))


def test_sync_uploads_what_changed_and_deletes_only_when_asked(run, stack, docs):
    assert "3 uploaded, 0 unchanged" in run("sync", docs)[1]
    (docs / "a.txt").write_text("changed")
    (docs / "hr/假期.md").unlink()
    _, out, _ = run("sync", docs)
    assert "upload a.txt\n1 uploaded, 1 unchanged, 0 deleted" in out
    assert "would delete hr/假期.md" in run("sync", docs, "--delete", "--dry-run")[1]
    assert keys(stack) == ["a.txt", "a.txt.metadata.json", "hr/假期.md"]
    run("sync", docs, "--delete")
    assert keys(stack) == ["a.txt", "a.txt.metadata.json"]


def test_sync_into_a_library_leaves_the_others_alone_and_can_wait(run, stack, docs):
    stack.put("hr2/keep.md", "keep")
    (docs / "hr/empty.md").touch()
    with stack.ingesting():
        status, _, errors = run("sync", docs / "hr", "--library", "hr", "--delete", "--wait")
        assert stack.document("hr/假期.md").status == "ready"
    assert keys(stack) == ["hr/empty.md", "hr/假期.md", "hr2/keep.md"]
    assert status == 1
    assert "Failed: hr/empty.md: The file is empty." in errors


def test_nothing_is_deleted_when_a_listing_fails_or_is_empty(run, stack, docs, tmp_path, monkeypatch):
    run("sync", docs)
    before, scandir = keys(stack), os.scandir
    (tmp_path / "unmounted").mkdir()

    def refuse_hr(path):
        if str(path).endswith("hr"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    def refuse_bucket(*_):
        raise ClientError({"Error": {"Code": "AccessDenied"}}, "ListObjectsV2")

    outcomes = [run("sync", tmp_path / name, "--delete") for name in ("missing", "unmounted")]
    for broken in ((os, "scandir", refuse_hr), (folders, "bucket_etags", refuse_bucket)):
        with monkeypatch.context() as patch:
            patch.setattr(*broken)
            outcomes.append(run("sync", docs, "--delete"))
    for (status, _, errors), cause in zip(outcomes, ("No such", "no files", "Permission", "AccessDenied"), strict=True):
        assert (status, cause in errors) == (1, True), errors
    assert keys(stack) == before


def test_what_cannot_be_uploaded_is_named_and_keeps_its_place(run, stack, docs, tmp_path):
    stack.put("linked/old.md", "old")
    stack.put("huge.txt", "old")
    (docs / "linked").symlink_to(tmp_path)
    with (docs / "huge.txt").open("wb") as huge:
        huge.truncate(200 * 2**20)
    status, _, errors = run("sync", docs, "--delete")
    assert status == 1
    assert "Skipped huge.txt: it is larger than" in errors
    assert "Skipped linked: links to folders" in errors
    assert {"linked/old.md", "huge.txt", "a.txt"} <= set(keys(stack))


def test_status_says_what_is_indexed_and_why_the_rest_is_not(run, stack):
    stack.ingest(
        {"hr/a.md": "common", "hr/b.png": "x", "hr/.DS_Store": "x", "c.pdf.metadata.json": "{}", "old.md": "x"}
    )
    stack.put("hr/[red]\x1b[2J.md", "new")
    stack.put("old.md", "changed")
    files = {each["key"]: each["status"] for each in json.loads(run("status", "--json")[1])["documents"]}
    assert files == {
        "hr/a.md": "ready",
        "hr/b.png": "failed",
        "hr/.DS_Store": "skipped",
        "c.pdf.metadata.json": "skipped",
        "hr/[red]\x1b[2J.md": "waiting",
        "old.md": "waiting",
    }
    out = run("status", "--library", "hr")[1]
    assert "hr/[red]\ufffd[2J.md" in out
    assert stack.document("hr/b.png").error in out
    assert "old.md" not in out
