"""Files that appear whole or not at all."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_PREFIX = ".fairvq-"
_LOCK, _LOCKED = ".lock", ".locked"


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same name, which becomes `path` only if the block succeeds.

    A symbolic link is written through, and a file that is replaced passes on its permissions.
    """
    target = Path(os.path.realpath(path))
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.exists() and not (target.is_file() or target.is_dir()):
        raise OSError(f"Cannot write {path}: it is a device or a pipe, not a file.")
    _sweep(target.parent)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=_PREFIX) as folder, FileLock(Path(folder, _LOCK)):
        Path(folder, _LOCKED).touch()
        scratch = Path(folder, Path(path).name)
        yield scratch
        if target.exists():
            _inherit(scratch, target)
        if scratch.is_dir() and target.is_dir():
            target.rmdir()  # Windows would not replace even an empty folder
        scratch.replace(target)


def _inherit(scratch: Path, target: Path) -> None:
    old = target.stat()
    if hasattr(os, "chown"):
        # Anyone may give a file to a group of their own, but only root to another owner.
        for owner in (-1, old.st_uid):
            with suppress(OSError):
                os.chown(scratch, owner, old.st_gid)
    shutil.copymode(target, scratch)


def _sweep(parent: Path) -> None:
    """Delete the scratch of killed runs. A live run holds its folder's lock from before the marker appears."""
    for marker in parent.glob(f"{_PREFIX}*/{_LOCKED}"):
        with suppress(OSError):  # which includes the lock's Timeout
            if not marker.parent.is_symlink():
                with FileLock(marker.with_name(_LOCK), timeout=0):
                    pass
                shutil.rmtree(marker.parent)
