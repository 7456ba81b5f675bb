"""Reading users' files, and writing so that a failure never leaves half of a file."""

import bz2
import gzip
import json
import lzma
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hidec.errors import DataError

COMPRESSORS: dict[str, Any] = {".gz": gzip, ".xz": lzma, ".bz2": bz2}


def read_text(path: Path) -> str:
    """A user's text file, perhaps compressed: UTF-8, UTF-16 or Windows-1252."""
    if not path.is_file():
        raise DataError(f"there is no file {path}")
    data = path.read_bytes()
    if compressor := COMPRESSORS.get(path.suffix.lower()):
        try:
            data = compressor.decompress(data)
        except (OSError, EOFError, ValueError, lzma.LZMAError, zlib.error) as error:
            raise DataError(f"{path} cannot be decompressed: {error}") from None
    from charset_normalizer import from_bytes

    # Not preemptive: "charset=" in a cell is a user's text, and declares nothing.
    encodings = ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(data, cp_isolation=encodings, preemptive_behaviour=False).best()
    if match is None:
        raise DataError(f"{path} is not text in a known encoding; save it as UTF-8")
    return str(match).removeprefix("\N{BYTE ORDER MARK}")


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a free path for a file or folder that takes the target's place once complete."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
        draft, previous = Path(scratch, target.name), Path(scratch, target.name + ".previous")
        yield draft
        if not (draft.is_dir() and target.is_dir()):
            draft.replace(target)
            return
        target.rename(previous)  # no system call swaps one full folder for another
        try:
            draft.rename(target)
        except BaseException:
            previous.rename(target)
            raise


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """Yield an empty folder that takes the target's place once complete."""
    with replacing(target) as draft:
        draft.mkdir()
        yield draft


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))
