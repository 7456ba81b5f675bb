"""Private copies of a model folder, which the workers share.

A loaded model maps its weights, and a process crashes if a mapped file is overwritten in place.
So no model is ever loaded from the user's folder.
"""

import hashlib
import shutil
from contextlib import suppress
from dataclasses import dataclass
from os import stat_result
from pathlib import Path

from filelock import BaseFileLock, FileLock

from hidec.core.errors import DataError
from hidec.io.atomic import new_folder
from hidec.io.manifest import MANIFEST
from hidec.models.ownership import model_files


@dataclass(frozen=True)
class Copies:
    source: Path
    scratch: Path
    """Holds each copy under its signature, and the workers' notes to each other."""

    def lock(self) -> BaseFileLock:
        """To be held for any use of the scratch folder."""
        return FileLock(self.scratch / "lock")

    def signature(self) -> str:
        """It changes with any of the model's own files. `cp -p` can keep all but the ctime."""
        marks = [
            (name, about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns)
            for name, about in self._files().items()
        ]
        return hashlib.sha256(repr(marks).encode()).hexdigest()[:12]

    def fetch(self, signature: str) -> Path:
        """The copy that has this signature. The first to ask for it makes it."""
        if not (copy := self.scratch / signature).exists():
            with new_folder(copy) as draft:
                for name in self._files():
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(self.source / name, draft / name)
                if self.signature() != signature:
                    raise DataError(f"{self.source} changed while it was being read")
        return copy

    def remove(self, signature: str) -> None:
        """A worker that has mapped its files keeps their contents."""
        shutil.rmtree(self.scratch / signature, ignore_errors=True)

    def note(self, name: str, signature: str) -> None:
        """On a full disk the note is lost, and each worker then finds out for itself."""
        with suppress(OSError):
            (self.scratch / name).write_text(signature)

    def noted(self, name: str) -> str:
        return (self.scratch / name).read_text() if (self.scratch / name).exists() else ""

    def _files(self) -> dict[Path, stat_result]:
        """As many of the model's own as there are now. Loading their copy will tell what lacks."""
        try:
            listed = model_files(self.source)
        except (DataError, OSError):
            listed = {self.source / MANIFEST}
        found = {}
        for file in sorted(listed):
            with suppress(OSError, ValueError):  # it is missing, or lies outside the folder
                if ".." not in (name := file.relative_to(self.source)).parts:
                    found[name] = file.stat()
        return found
