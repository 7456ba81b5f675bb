"""Writing so that no failure leaves half of a file or folder. A draft is made in a hidden folder
beside its target, and is then renamed."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hidec.core.errors import DataError

PREFIX = ".partial-"


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a free path for a file or folder that takes the target's place once complete."""
    target = target.resolve()
    with _scratch(target) as scratch:
        draft, previous, _ = _parts(scratch, target)
        yield draft
        _flush(draft)
        _keep_permissions(target, draft)
        if draft.is_dir() and target.is_dir():
            target.rename(previous)  # no portable call swaps one full folder for another
        draft.replace(target)


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the target's place once complete."""
    with replacing(target) as draft:
        draft.mkdir()
        yield draft


def check_writable(target: Path, as_folder: bool = False) -> None:
    """To be called before any long work for it. It leaves no new folder behind."""
    if target.is_dir() and not (as_folder and os.access(target, os.W_OK)):
        raise DataError(f"{target} cannot be written: it is a {'read-only ' * as_folder}folder")
    full = target.resolve()
    with _scratch(next(path for path in (full, *full.parents) if path.parent.exists())):
        pass


def is_set_aside(target: Path) -> bool:
    """Whether a folder has been moved away to make room for its successor."""
    target = target.resolve()
    return any(_parts(x, target)[1].exists() for x in target.parent.glob(f"{PREFIX}*"))


def _parts(scratch: Path, target: Path) -> tuple[Path, ...]:
    """The draft, the folder that it replaces, and the lock that shows the writer to be alive."""
    return tuple(scratch / f"{target.name}{suffix}" for suffix in ("", ".previous", ".lock"))


@contextmanager
def _scratch(target: Path) -> Iterator[Path]:
    from filelock import FileLock

    for other in target.parent.glob(f"{PREFIX}*"):
        with suppress(OSError):  # it is another user's, or its writer is alive
            draft, previous, lock = parts = _parts(other, target)
            if {draft, previous} & (found := set(other.iterdir())) and found <= set(parts):
                FileLock(lock).acquire(blocking=False).lock.release()
                _clear(other, target)
    scratch = target.parent / f"{PREFIX}{secrets.token_hex(6)}"
    try:
        # On Windows this mode would pass to the draft, and shut out everyone else for good.
        scratch.mkdir(0o700 if os.name == "posix" else 0o777, parents=True)
    except OSError as error:
        raise DataError(f"{target} cannot be written: {error.strerror}") from None
    try:
        with FileLock(_parts(scratch, target)[2]):
            yield scratch
    finally:
        _clear(scratch, target)


def _clear(scratch: Path, target: Path) -> None:
    """A writer that stopped between its two renames has left the only complete folder here."""
    if (previous := _parts(scratch, target)[1]).exists() and not target.exists():
        previous.rename(target)
    shutil.rmtree(scratch, ignore_errors=True)


def _flush(draft: Path) -> None:
    """Or a power cut after the rename could leave the new name without its contents."""
    for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
        if os.access(file, os.W_OK) and not file.is_symlink():  # a user's own may be read-only
            with file.open("r+b") as opened:
                os.fsync(opened.fileno())


def _keep_permissions(target: Path, draft: Path) -> None:
    for new in [*draft.rglob("*"), draft]:
        old = target / new.relative_to(draft)
        if old.exists() and old.is_dir() == new.is_dir() and not new.is_symlink():
            with suppress(OSError, AttributeError):  # only root gives files away; Windows cannot
                os.chown(new, -1, old.stat().st_gid)
                os.chown(new, old.stat().st_uid, -1)
            shutil.copymode(old, new)
