"""A user's text file, perhaps compressed, as lines."""

import codecs
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from hidec.core.errors import DataError, SettingsError
from hidec.core.logs import log
from hidec.io.files import COMPRESSORS, allowance, check_exists, check_unpacked

WESTERN = "cp1252"
_RECOGNISED = ("utf-8", "utf-16", "utf-16-le", "utf-16-be", WESTERN)
_BLOCK = 1 << 16
_REMEDY = "name its code page with --encoding (or table.encoding), such as cp1250"


class TextFile:
    """Unicode is recognised. Any other file is in the given code page, or else in Windows-1252:
    nearly any bytes are valid in every code page, so a guess among them would be unsafe."""

    def __init__(self, path: Path, code_page: str | None = None) -> None:
        import chardet

        check_exists(path)
        self.path = path
        with self._opened() as file:
            if path.suffix.lower() in COMPRESSORS:
                check_unpacked(path, file.seek(allowance(path) + 1))
                file.seek(0)
            blocks = iter(lambda: file.read(_BLOCK) + file.readline(), b"")
            sample = next((x for x in blocks if not x.isascii() or b"\0" in x), b"")
        found = chardet.detect(sample, max_bytes=2 * _BLOCK, include_encodings=_RECOGNISED)
        self.encoding = codec_name(found["encoding"] or code_page or "utf-8")
        if self.encoding == WESTERN and code_page:
            self.encoding = codec_name(code_page)
        elif self.encoding == WESTERN:
            log.warning(f"{path} is assumed to be Windows-1252; if letters look wrong, {_REMEDY}")

    def lines(self) -> Iterator[str]:
        """They keep their ends, and only a block of the file is in memory."""
        try:
            with self._opened() as file:
                lines = io.TextIOWrapper(file, self.encoding, newline="")
                yield lines.readline().removeprefix("\N{BYTE ORDER MARK}")
                yield from lines
        except UnicodeError:
            raise DataError(
                f"{self.path} cannot be read as {self.encoding}; save it as UTF-8, or {_REMEDY}"
            ) from None

    def read(self) -> str:
        return "".join(self.lines())

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        compressor = COMPRESSORS.get(self.path.suffix.lower())
        try:
            with compressor.open(self.path) if compressor else self.path.open("rb") as file:
                yield file
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            action = "decompressed" if compressor else "read"
            raise DataError(f"{self.path} cannot be {action}: {error}") from None


def codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)
    except LookupError:
        raise SettingsError(
            f"unknown encoding {encoding!r}; use a name such as cp1250, cp1251 or shift_jis"
        ) from None
    return codecs.lookup(encoding).name
