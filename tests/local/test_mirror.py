import os
import shutil
from types import SimpleNamespace

import pytest

from rag_cli.local import mirror
from rag_cli.local.resources import local_client


@pytest.fixture(scope="module")
def s3(aws_url):
    return local_client("s3", aws_url)


class Watched:
    def __init__(self, s3, folder):
        self.s3, self.folder, self.bucket = s3, folder, f"mirror-{os.urandom(6).hex()}"
        s3.create_bucket(Bucket=self.bucket)
        folder.mkdir()
        self.restart()

    def restart(self):
        services = SimpleNamespace(s3=self.s3, environment=SimpleNamespace(documents_bucket=self.bucket))
        self.mirror = mirror.Mirror(services, self.folder)
        self.mirror.start()

    def write(self, key, text="text"):
        (self.folder / key).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / key).write_text(text)

    def contents(self):
        keys = [entry["Key"] for entry in self.s3.list_objects_v2(Bucket=self.bucket).get("Contents", [])]
        return {key: self.s3.get_object(Bucket=self.bucket, Key=key)["Body"].read().decode() for key in keys}

    def settled(self):
        self.mirror.step()
        self.mirror.step()
        return self.contents()


@pytest.fixture
def watched(s3, tmp_path):
    return Watched(s3, tmp_path / ".hidden root")


def test_documents_and_sidecars_are_mirrored_and_litter_is_not(watched):
    for key in ("库/a.md", "库/a.md.metadata.json", "b.txt", ".git/config", "库/~$a.docx", "库/.DS_Store"):
        watched.write(key)
    os.mkfifo(watched.folder / "pipe.txt")
    (watched.folder / "库/loop").symlink_to(watched.folder)
    (watched.folder / "link.txt").symlink_to("b.txt")
    assert set(watched.settled()) == {"库/a.md", "库/a.md.metadata.json", "b.txt", "link.txt"}


def test_an_edit_that_keeps_size_and_time_is_seen(watched):
    watched.write("a.txt", "old")
    watched.settled()
    before = (watched.folder / "a.txt").stat()
    watched.write("a.txt", "new")
    os.utime(watched.folder / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert watched.settled() == {"a.txt": "new"}


def test_only_what_the_mirror_uploaded_is_deleted_also_across_a_restart(watched):
    for key in ("now.txt", "while-down/a.txt", "replaced.txt"):
        watched.write(key)
    watched.settled()
    for key in ("uploaded.txt", "replaced.txt"):
        watched.s3.put_object(Bucket=watched.bucket, Key=key, Body=b"from the page")
    (watched.folder / "now.txt").unlink()
    (watched.folder / "replaced.txt").unlink()
    assert set(watched.settled()) == {"while-down/a.txt", "uploaded.txt", "replaced.txt"}

    shutil.rmtree(watched.folder / "while-down")
    watched.restart()
    assert set(watched.settled()) == {"uploaded.txt", "replaced.txt"}


def test_a_file_that_was_synced_first_still_goes_when_it_leaves_the_folder(watched):
    watched.s3.put_object(Bucket=watched.bucket, Key="a.txt", Body=b"text")
    watched.write("a.txt")
    watched.restart()
    assert watched.settled() == {"a.txt": "text"}
    (watched.folder / "a.txt").unlink()
    assert watched.settled() == {}


def test_a_restart_uploads_nothing_that_is_unchanged(watched, monkeypatch):
    watched.write("a.txt")
    watched.settled()
    watched.restart()
    monkeypatch.setattr(watched.s3, "put_object", lambda **_: pytest.fail("uploaded again"))
    assert watched.settled() == {"a.txt": "text"}


def test_a_file_that_an_editor_briefly_moves_away_stays(watched):
    watched.write("a.txt")
    watched.settled()
    (watched.folder / "a.txt").unlink()
    watched.mirror.step()
    assert "a.txt" in watched.contents()


def test_a_vanished_folder_deletes_nothing_and_is_picked_up_again(watched, tmp_path, capsys):
    watched.write("a.txt")
    watched.settled()
    watched.folder.rename(tmp_path / "away")
    assert set(watched.settled()) == {"a.txt"}
    assert capsys.readouterr().out.count("Cannot list") == 1
    watched.write("b.txt")
    assert set(watched.settled()) == {"b.txt"}


def test_a_file_out_of_reach_is_named_once_and_holds_up_no_other(watched, tmp_path, capsys):
    (tmp_path / "on-a-disk").write_text("text")
    (watched.folder / "linked.txt").symlink_to(tmp_path / "on-a-disk")
    watched.write("linked.txt.txt")
    watched.settled()
    (tmp_path / "on-a-disk").unlink()
    (watched.folder / "linked.txt.txt").unlink()
    watched.write("new.txt")
    watched.write(os.fsdecode("名\x1b.txt".encode("gbk")))
    assert set(watched.settled()) == {"linked.txt", "new.txt"}
    printed = capsys.readouterr().out
    assert (printed.count("Skipped linked.txt"), printed.count("not UTF-8"), "\x1b" in printed) == (1, 1, False)
