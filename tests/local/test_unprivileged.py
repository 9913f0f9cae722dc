import errno
import os
from pathlib import Path

import pytest

from rag_cli.local import unprivileged

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root lends a folder to another user")


@pytest.mark.parametrize("other_disk", [False, True])
def test_a_lent_folder_comes_back_even_after_a_crash(tmp_path, monkeypatch, other_disk):
    rename = Path.rename

    def rename_on_one_disk(source, target):
        if other_disk and source.parent != target.parent:
            raise OSError(errno.EXDEV, "other disk")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", rename_on_one_disk)
    folder, mode = tmp_path / "node", tmp_path.stat().st_mode
    crashed = unprivileged.lent(folder)
    first = crashed.__enter__()
    (first / "index").write_text("kept")

    with unprivileged.lent(folder) as second:
        assert (second / "index").stat().st_uid == unprivileged.account()[0]
        assert second.stat().st_mode & 0o077 == 0

    assert (folder / "index").read_text() == "kept"
    assert [path.name for path in tmp_path.iterdir()] == ["node"]
    assert not first.parent.exists()
    assert not second.parent.exists()
    assert tmp_path.stat().st_mode == mode
