"""Lets root run a server as `nobody`, without opening any of root's own folders to other users."""

import errno
import os
import pwd
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rag_cli.local.files import cache_dir, others_can_reach

_ROOT_CACHE = Path("/var/cache/agentic-rag")
# Unlike /tmp, this survives a reboot.
_LENDING_PLACE = "/var/tmp"


def account() -> tuple[int, int] | None:
    """The user and group to run as, or None when we are not root."""
    if os.geteuid() != 0:
        return None
    try:
        nobody = pwd.getpwnam("nobody")
    except KeyError:
        return 65534, 65534
    return nobody.pw_uid, nobody.pw_gid


def readable_cache() -> Path:
    """A cache whose programs `account()` can run."""
    if account() is None:
        return cache_dir()
    cache = cache_dir() if others_can_reach(cache_dir()) else _ROOT_CACHE
    for folder in (*reversed(cache.parents), cache, cache / "programs"):
        if not folder.exists():
            folder.mkdir(exist_ok=True)
            folder.chmod(0o755)
    return cache


@contextmanager
def lent(folder: Path) -> Iterator[Path]:
    """Yield a path at which `account()` can use the folder.

    For root, the folder moves out and comes back afterwards. A link says where it is, so a crash loses nothing.
    """
    owner = account()
    link = folder.with_name(f"{folder.name}.lent")
    _take_back(folder, link)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if owner is None:
        yield folder
        return
    holder = Path(tempfile.mkdtemp(prefix="agentic-rag-", dir=_LENDING_PLACE)).resolve()
    link.symlink_to(holder / folder.name)
    try:
        _move(folder, link.readlink())
        hand_over(link.readlink(), owner)
        holder.chmod(0o711)
        yield link.readlink()
    finally:
        _take_back(folder, link)


def _take_back(folder: Path, link: Path) -> None:
    if not link.is_symlink():
        return
    away = link.readlink()
    # Anyone can create a folder there, so only one that is still ours is believed.
    if away.parent.name.startswith("agentic-rag-") and away.parent.exists() and away.parent.lstat().st_uid == 0:
        if not folder.exists() and away.exists():
            _move(away, folder)
        shutil.rmtree(away.parent)
    link.unlink()
    if folder.exists():
        hand_over(folder, (os.geteuid(), os.getegid()))


def _move(source: Path, target: Path) -> None:
    """At every moment, whichever of the two exists is complete."""
    try:
        source.rename(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        arriving, leaving = target.with_suffix(".partial"), source.with_suffix(".partial")
        for leftover in (arriving, leaving):
            shutil.rmtree(leftover, ignore_errors=True)
        shutil.copytree(source, arriving, symlinks=True)
        arriving.rename(target)
        shutil.rmtree(source.rename(leaving))


def hand_over(folder: Path, owner: tuple[int, int]) -> None:
    os.lchown(folder, *owner)
    for _, folders, files, descriptor in os.fwalk(folder):
        for name in (*folders, *files):
            os.chown(name, *owner, dir_fd=descriptor, follow_symlinks=False)
