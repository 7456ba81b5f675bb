"""A job's files, for a worker that shares no disk with the project."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from hidec.io.atomic import replacing
from hidec.study.executors.jobs import Progress

CHUNK = 2**26
"""The bytes sent at a time. RCV1's test rows are over a gigabyte, and many workers read them."""


class ProjectServer:
    """Runs where the project's folder is. It serves the workers' files and takes their progress."""

    def __init__(self, root: Path) -> None:
        self.root, self.progress = root, list[Progress]()

    def files(self, paths: Iterable[Path]) -> list[Path]:
        return _files(self.root, paths)

    def read(self, path: Path, offset: int) -> bytes:
        with (self.root / path).open("rb") as file:
            file.seek(offset)
            return file.read(CHUNK)

    def write(self, path: Path, content: bytes) -> None:
        with replacing(self.root / path) as draft:
            draft.write_bytes(content)

    def remove(self, path: Path) -> None:
        (self.root / path).unlink(missing_ok=True)

    def report(self, progress: Progress) -> None:
        self.progress.append(progress)

    def new_progress(self) -> list[Progress]:
        new, self.progress = self.progress, []
        return new


class Mirror:
    """A worker's copy of some of the project's files. `ask` calls the ProjectServer."""

    def __init__(
        self, ask: Callable[..., Any], root: Path, reads: Sequence[Path], writes: Sequence[Path]
    ) -> None:
        self.ask, self.root, self.writes = ask, root, writes
        for path in ask("files", [*reads, *writes]):
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            with (root / path).open("wb") as file:
                while chunk := ask("read", path, file.tell()):
                    file.write(chunk)
        self.sent = self._versions()

    def send_changes(self) -> None:
        """Removals come last, so that a checkpoint stays until its model has arrived."""
        now = self._versions()
        for path, version in now.items():
            if version != self.sent.get(path):
                self.ask("write", path, (self.root / path).read_bytes())
        for path in self.sent.keys() - now.keys():
            self.ask("remove", path)
        self.sent = now

    def _versions(self) -> dict[Path, tuple[int, ...]]:
        found = {path: (self.root / path).stat() for path in _files(self.root, self.writes)}
        return {path: (x.st_ino, x.st_mtime_ns, x.st_size) for path, x in found.items()}


def _files(root: Path, paths: Iterable[Path]) -> list[Path]:
    found = (x for path in paths for x in (root / path, *(root / path).rglob("*")))
    return sorted({x.relative_to(root) for x in found if x.is_file()})
