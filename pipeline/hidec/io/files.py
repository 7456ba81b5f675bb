"""Checks on users' files, and whole files of text and JSON."""

import bz2
import gzip
import hashlib
import json
import lzma
from pathlib import Path
from typing import Any

from hidec.core.errors import DataError
from hidec.io.atomic import replacing

COMPRESSORS: dict[str, Any] = {".gz": gzip, ".xz": lzma, ".bz2": bz2}
FREE_BYTES, MOST_GROWTH = 200_000_000, 200
"""A file may unpack to so many bytes, or to so many times its size if that is more."""


def check_exists(path: Path) -> None:
    if not path.is_file():
        raise DataError(f"there is no file {path}")


def size_of(path: Path) -> int:
    """In bytes, of a file or of all the files in a folder."""
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def allowance(path: Path) -> int:
    """The most bytes that it may unpack to."""
    return max(FREE_BYTES, MOST_GROWTH * size_of(path))


def check_unpacked(path: Path, size: int) -> None:
    if size > FREE_BYTES and size > allowance(path):
        raise DataError(
            f"{path} unpacks to over {FREE_BYTES // 10**6} MB and {MOST_GROWTH} times its size,"
            " which real data does not; save it as plain CSV if it is real"
        )


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, value: Any, indent: int | None = 1) -> None:
    write_text(path, json.dumps(value, indent=indent, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise DataError(f"{path} is not JSON: {error}") from None
