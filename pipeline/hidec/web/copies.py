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
    """Holds each copy in a folder named by its signature, and the notes that workers share."""

    def lock(self) -> BaseFileLock:
        """Hold this while reading or writing the scratch folder."""
        return FileLock(self.scratch / "lock")

    def signature(self) -> str:
        """A digest that changes when any of the model's files does.

        It includes the ctime, because `cp -p` can leave the inode, size and mtime as they were.
        """
        stats = [
            (name, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            for name, stat in self._files().items()
        ]
        return hashlib.sha256(repr(stats).encode()).hexdigest()[:12]

    def fetch(self, signature: str) -> Path:
        """The folder of the copy with this signature. The first worker to ask for it makes it."""
        if not (copy := self.scratch / signature).exists():
            with new_folder(copy) as draft:
                for name in self._files():
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(self.source / name, draft / name)
                if self.signature() != signature:
                    raise DataError(f"{self.source} changed while it was being read")
        return copy

    def remove(self, signature: str) -> None:
        """This is safe while another worker uses the copy, as mapped files outlive their names."""
        shutil.rmtree(self.scratch / signature, ignore_errors=True)

    def note(self, name: str, signature: str) -> None:
        """Tell the other workers. If the disk is full, each just finds out for itself."""
        with suppress(OSError):
            (self.scratch / name).write_text(signature)

    def noted(self, name: str) -> str:
        return (self.scratch / name).read_text() if (self.scratch / name).exists() else ""

    def _files(self) -> dict[Path, stat_result]:
        """Those of the model's files that exist now. Loading the copy reports any missing one."""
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
