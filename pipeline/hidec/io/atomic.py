"""Writing so that no failure leaves half of a file or folder, or only some of several.

A draft is made in a hidden folder beside its target, and is then renamed. That folder holds `new/`
for the draft, `old/` for what it replaces, and a lock that shows its writer to be alive.
"""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from hidec.core.errors import DataError, HidecError

PREFIX = ".partial-"
_TOKEN = "[0-9a-f]" * 12
_NEW, _OLD, _LOCK = "new", "old", "lock"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class WriteError(HidecError, OSError):
    """A failed write, under the name that the user asked for and not under that of its draft."""

    def __str__(self) -> str:
        return f"{self.filename} cannot be written: {self.strerror}"


class _Move(NamedTuple):
    name: Path
    """The target as it was given, before links were followed."""
    target: Path
    old: Path
    draft: Path | None
    """None if the target is to be removed."""

    def do(self) -> None:
        if self.target.exists():
            if self.draft and self.draft.is_file():
                link(self.target, self.old)  # so that a reader never finds the name missing
            else:
                self.target.rename(self.old)  # no portable call swaps two full folders
        if self.draft:
            self.draft.replace(self.target)

    def undo(self) -> None:
        """Reverse `do`, however far it got."""
        if self.draft and not self.draft.exists():
            self.target.rename(self.draft)
        if self.old.exists() and not self.target.exists():
            self.old.rename(self.target)


class Batch(ExitStack):
    """Drafts that take their targets' places together on `commit`, or not at all."""

    def __init__(self) -> None:
        super().__init__()
        self._moves: list[_Move] = []

    @contextmanager
    def draft(
        self, target: Path, like: Path | None = None, is_first: bool = False
    ) -> Iterator[Path]:
        """Yield a free path that has the target's name, for a file or folder. It gets the
        permissions of `like`, or else of the target. Drafts move in as they were finished,
        unless one `is_first`."""
        move = self._move(target)
        draft = move.old.parents[1] / _NEW / Path(os.path.abspath(target)).name
        with _naming(target, only=_NO_ROOM):
            yield draft
        with _naming(target):
            _flush(draft)
            _keep_permissions(like or move.target, draft)
        self._moves.insert(0 if is_first else len(self._moves), move._replace(draft=draft))

    @contextmanager
    def entries(self, folder: Path) -> Iterator[Path]:
        """Yield an empty folder. Each entry that it gets is the draft of that name in `folder`."""
        with _naming(folder):
            made = self.enter_context(scratch(folder.resolve()))
        with _naming(folder, only=_NO_ROOM):
            yield made
        for entry in sorted(made.iterdir()):
            with self.draft(folder / entry.name) as draft:
                entry.rename(draft)

    def remove(self, target: Path) -> None:
        self._moves.append(self._move(target))

    def commit(self) -> None:
        moves, self._moves = self._moves, []
        try:
            for move in moves:
                with _naming(move.name):
                    move.do()
        except BaseException:
            for move in reversed(moves):
                move.undo()
            raise

    def _move(self, target: Path) -> _Move:
        full = target.resolve()
        with _naming(target):
            own = self.enter_context(scratch(full.parent)).parent
        return _Move(target, full, own / _OLD / full.name, None)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a free path for a file or folder that takes the target's place once complete."""
    with Batch() as batch:
        with batch.draft(target) as draft:
            yield draft
        batch.commit()


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the target's place once complete."""
    with replacing(target) as draft:
        draft.mkdir()
        yield draft


@contextmanager
def scratch(parent: Path, prefix: str = PREFIX) -> Iterator[Path]:
    """Yield an empty folder within `parent`. If this process is killed, the next one that writes
    there removes it. A `parent` that was made for it, and stays empty, is removed too."""
    from filelock import FileLock

    sweep(parent, prefix)
    own = parent / f"{prefix}{secrets.token_hex(6)}"
    made = [folder for folder in own.parents if not folder.exists()]
    try:
        # On Windows this mode would pass to the draft, and shut out everyone else for good.
        own.mkdir(0o700 if os.name == "posix" else 0o777, parents=True)
        with FileLock(own / _LOCK):
            for name in (_NEW, _OLD):  # after the lock, as `sweep` removes a folder with these
                (own / name).mkdir()
            yield own / _NEW
    finally:
        _clear(own)
        with suppress(OSError):
            for folder in made:
                folder.rmdir()


def temporary_folder(purpose: str) -> AbstractContextManager[Path]:
    """A `scratch` folder under `hidec-PURPOSE-*` in the system's temporary folder."""
    return scratch(Path(tempfile.gettempdir()), f"hidec-{purpose}-")


def sweep(parent: Path, prefix: str = PREFIX) -> None:
    """Remove what killed writers have left in a folder."""
    from filelock import FileLock

    for other in parent.glob(prefix + _TOKEN):
        with suppress(OSError):  # it is another user's, or its writer is alive
            parts = set(os.listdir(other)) - {_LOCK}
            if parts and parts <= {_NEW, _OLD} and not other.is_symlink():
                FileLock(other / _LOCK).acquire(blocking=False).lock.release()
                _clear(other)


def _clear(own: Path) -> None:
    """Remove a scratch folder. If its writer stopped between its two renames, the target is
    missing, so the old version is put back first."""
    for old in own.glob(f"{_OLD}/*"):
        if any(own.glob(f"{_NEW}/*")) and not (own.parent / old.name).exists():
            old.rename(own.parent / old.name)
    shutil.rmtree(own, ignore_errors=True)


def check_writable(target: Path, as_folder: bool = False) -> None:
    """Call this before any long work, so that a bad output path fails early."""
    if target.is_dir() and not (as_folder and os.access(target, os.W_OK)):
        raise DataError(f"{target} cannot be written: it is a {'read-only ' * as_folder}folder")
    if target.exists() and not (target.is_dir() or target.is_file()):
        raise DataError(f"{target} cannot be written: it is a device, a pipe or a socket")
    full = target.resolve()
    with _naming(target), scratch(next(filter(Path.exists, full.parents), full)):
        pass


def is_set_aside(target: Path) -> bool:
    """Whether a folder has been moved away to make room for its successor."""
    target = Path(os.path.realpath(target))  # `resolve` crashes on a loop of links
    return any((x / _OLD / target.name).exists() for x in target.parent.glob(PREFIX + _TOKEN))


def link(source: Path | str, target: Path | str) -> None:
    """A hard link takes no room, and a program that has the file open can go on writing to it."""
    try:
        os.link(source, target, follow_symlinks=False)
    except (OSError, NotImplementedError):  # the file system has no hard links
        shutil.copy2(source, target, follow_symlinks=False)


@contextmanager
def _naming(target: Path, only: tuple[int, ...] = ()) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if only and error.errno not in only:
            raise
        raise WriteError(error.errno, error.strerror, str(target)) from None


def _flush(draft: Path) -> None:
    """Without this, a power cut after the rename could leave the new name without its contents."""
    draft.lstat()  # raises if the caller wrote nothing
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
