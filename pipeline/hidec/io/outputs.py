"""The one way in which a command writes to a place that the user has named.

A command replaces a file without a trace only if the same command wrote it, and nobody has changed
it since. A digest in a hidden file beside it shows that. Any other file is first kept as a numbered
backup. So nothing has to guess from a file's contents whether they are someone's work, and a lost
digest costs only a backup.
"""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self

from hidec.core.errors import DataError
from hidec.core.logs import log
from hidec.io.atomic import Batch, check_writable, link
from hidec.io.files import COMPRESSORS, file_sha256, write_text
from hidec.io.formats import format_of, is_table, report_escaped, write_table
from hidec.io.manifest import manifest_of
from hidec.io.table import Table

RECORD = ".hidec-digest"


def previous_of(path: Path) -> Path:
    """Where the one model or workbook before is kept: hidden, so that no `*` takes it along."""
    path = path.resolve()
    return path.with_name(f".{path.name}.previous")


class Outputs:
    """Claim each output before any long work, and write them all within one `with` block. They
    move in together at its end. If anything fails, nothing has changed."""

    def __init__(
        self,
        command: str,
        reads: Iterable[Path | None] = (),
        tables: Iterable[Path | None] = (),
        in_place: bool = False,
    ) -> None:
        """The `tables` are claimed at once. With `in_place`, one of them may be an input whose
        whole content goes into the output, so only its latest version is kept as a backup."""
        self._command, self._reads = command, [path for path in reads if path]
        self._claimed: list[Path] = []
        tables = [path for path in tables if path]
        self._in_place = in_place and any(map(self._is_input, tables))
        for path in tables:
            format_of(path)
            self.claim(path)
        self._as_read = {file_sha256(path) for path in tables if self._in_place}

    def claim(self, path: Path, as_folder: bool = False) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            path.stat()  # it names a loop of links, on which `resolve` would crash
        self.check_not_an_input(path)
        full = path.resolve()
        # A model's file may be a link to another place, as DVC can make them.
        for folder in [*full.parents, *[path.parent] * path.is_symlink()]:
            if manifest_of(folder):
                raise DataError(f"{path} is in the model folder {folder}; choose another place")
        for other in self._claimed:
            if full.is_relative_to(other) or other.is_relative_to(full):
                raise DataError(f"{path} and {other} cannot both be written; choose another name")
        check_writable(path, as_folder)
        self._claimed.append(full)

    def check_not_an_input(self, path: Path) -> None:
        if self._is_input(path) and not self._in_place:
            raise DataError(f"writing {path} would replace an input; choose another name")
        # A new file among the parts of a Parquet table would be read as more of its rows.
        for folder in filter(is_table, filter(Path.is_dir, self._reads)):
            if any(x.exists() and x.samefile(folder) for x in path.resolve().parents):
                raise DataError(f"{path} is within the input {folder}; choose another place")

    def is_free(self, path: Path) -> bool:
        """Whether it can be written without a backup. hidec asks this of names that it chooses."""
        is_taken = self._is_input(path) or path.resolve() in self._claimed
        return not is_taken and (not path.exists() or self._is_own(path.resolve()))

    def __enter__(self) -> Self:
        self._batch = Batch()
        self._files: dict[Path, Path | None] = {}
        self._after: list[Callable[[], None]] = []
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._batch:
            if failure:
                return
            # Only now, as a person may have changed a file while the command was running.
            digests = {path: file_sha256(x) if x else None for path, x in self._files.items()}
            for path, digest in digests.items():
                self._keep(path, digest)
            self._batch.commit()
        for path, digest in digests.items():
            self._record(path.resolve(), digest)
        for step in self._after:
            step()

    def table(
        self,
        path: Path,
        chunks: Iterable[Table],
        write: Callable[[Iterator[Table], Path], int] = write_table,
    ) -> None:
        with self.file(path) as draft:
            self._after.append(partial(report_escaped, write(iter(chunks), draft), path))

    @contextmanager
    def file(self, path: Path) -> Iterator[Path]:
        """Yield a free path with the same name."""
        with self._batch.draft(path) as draft:
            yield draft
        self._files[path] = draft

    def remove(self, path: Path) -> None:
        if path.exists():
            self._batch.remove(path)
            self._files[path] = None

    @contextmanager
    def folder(self, path: Path, like: Path | None = None) -> Iterator[Path]:
        """Yield an empty folder. The caller carries over whatever must stay of the old one."""
        with self._batch.draft(path, like) as draft:
            draft.mkdir()
            yield draft

    def entries(self, path: Path) -> AbstractContextManager[Path]:
        """Yield an empty folder, whose entries move into the new or empty one at `path`."""
        return self._batch.entries(path)

    def say(self, message: str) -> None:
        """Log it once the outputs are in place."""
        self._after.append(partial(log.info, message))

    def _is_input(self, path: Path) -> bool:
        """Under any name: through a link, or in another case where the system ignores that."""
        return path.exists() and any(x.exists() and x.samefile(path) for x in self._reads)

    def _line(self, digest: str) -> str:
        return f"{digest} hidec {self._command}{' in place' * self._in_place}\n"

    def _is_own(self, file: Path) -> bool:
        with suppress(OSError):
            return _record_of(file).read_bytes() == self._line(file_sha256(file)).encode()
        return False

    def _keep(self, path: Path, new_digest: str | None) -> None:
        """Put aside the file that is about to go, unless nothing would be lost with it."""
        file = path.resolve()
        if not file.exists() or not file.stat().st_size or self._is_own(file):
            return
        if (digest := file_sha256(file)) == new_digest:
            return
        is_carried = digest in self._as_read  # and not if it was saved again meanwhile
        kept = previous_of(file) if is_carried else self._backup_of(file, digest)
        with self._batch.draft(kept, like=file, is_first=True) as draft:
            link(file, draft)
        shown = path.with_name(kept.name) if not path.is_symlink() else kept
        why = "" if is_carried else f", as it is not what `hidec {self._command}` last wrote"
        self._after.append(partial(log.warning, f"note: kept the earlier {path} as {shown}{why}"))

    def _backup_of(self, file: Path, digest: str) -> Path:
        """The first name that is free, or that has these contents already."""
        ending = "".join(file.suffixes[-2 if file.suffix.lower() in COMPRESSORS else -1 :])
        stem = file.name.removesuffix(ending)
        names = (file.with_name(f"{stem}.backup-{n}{ending}") for n in itertools.count(1))
        return next(
            x
            for x in names
            if x not in self._claimed
            and not x.is_symlink()
            and (not x.exists() or (x.is_file() and file_sha256(x) == digest))
        )

    def _record(self, file: Path, digest: str | None) -> None:
        """Store the digest, and drop those of deleted files, which would otherwise pile up."""
        with suppress(OSError):  # the next run then keeps a backup, which does no harm
            if digest:
                write_text(_record_of(file), self._line(digest))
            for name in (names := set(os.listdir(file.parent))):
                if name.endswith(RECORD) and name[1:].removesuffix(RECORD) not in names:
                    (file.parent / name).unlink()


def _record_of(file: Path) -> Path:
    return file.with_name(f".{file.name}{RECORD}")
