"""Checks on users' files, and writing so that a failure never leaves half of a file."""

import bz2
import gzip
import json
import lzma
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hidec.core.errors import DataError

COMPRESSORS: dict[str, Any] = {".gz": gzip, ".xz": lzma, ".bz2": bz2}
FREE_BYTES, MOST_GROWTH = 200_000_000, 200
"""A file may unpack to so many bytes, or to so many times its size if that is more."""


def check_exists(path: Path) -> None:
    if not path.is_file():
        raise DataError(f"there is no file {path}")


def check_not_an_input(output: Path, *inputs: Path | None) -> None:
    if output.resolve() in (path.resolve() for path in inputs if path):
        raise DataError(f"writing {output} would replace an input; choose another name")


def allowance(path: Path) -> int:
    return max(FREE_BYTES, MOST_GROWTH * path.stat().st_size)


def check_unpacked(path: Path, size: int) -> None:
    if size > FREE_BYTES and size > allowance(path):
        raise DataError(
            f"{path} unpacks to over {FREE_BYTES // 10**6} MB and {MOST_GROWTH} times its size,"
            " which real data does not; save it as plain CSV if it is real"
        )


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a free path for a file or folder that takes the target's place once complete."""
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
        draft, previous = Path(scratch, target.name), Path(scratch, target.name + ".previous")
        yield draft
        _flush(draft)
        if not (draft.is_dir() and target.is_dir()):
            draft.replace(target)
            return
        target.rename(previous)  # no system call swaps one full folder for another
        try:
            draft.rename(target)
        except BaseException:
            previous.rename(target)
            raise


def _flush(draft: Path) -> None:
    """Or a power cut after the rename could leave the new name without its contents."""
    for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
        if os.access(file, os.W_OK) and not file.is_symlink():  # a user's own may be read-only
            with file.open("r+b") as opened:
                os.fsync(opened.fileno())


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
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise DataError(f"{path} is not JSON: {error}") from None
