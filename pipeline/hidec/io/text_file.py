"""A user's text file, perhaps compressed, as lines."""

import io
import itertools
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from hidec.core.errors import DataError
from hidec.core.layout import codec_name
from hidec.core.logs import log
from hidec.io.files import COMPRESSORS, allowance, check_exists, check_unpacked

WESTERN = "cp1252"
_RECOGNISED = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", WESTERN)
"""Nearly any bytes are valid in every code page, so a guess among more of them would be unsafe."""
_BLOCK = 1 << 20
_REMEDY = "save it as UTF-8, or name its code page with --encoding (or table.encoding)"


class TextFile:
    def __init__(
        self, path: Path, encoding: str | None = None, code_page: str | None = None
    ) -> None:
        """Without an `encoding`, Unicode is recognised. Any other file is taken to be in the
        `code_page`, or else in Windows-1252."""
        check_exists(path)
        self.path = path
        if path.suffix.lower() in COMPRESSORS:
            with self._opened() as file:
                check_unpacked(path, file.seek(allowance(path) + 1))
        found = encoding or self._unicode() or code_page
        self.encoding = codec_name(found or WESTERN)
        if not found:
            log.warning(f"{path} is assumed to be Windows-1252; if letters look wrong, {_REMEDY}")

    def _unicode(self) -> str | None:
        import chardet

        with self._opened() as file:
            first = file.read(_BLOCK)
            blocks = itertools.chain([first], iter(lambda: file.read(_BLOCK), b""))
            sample = next((block for block in blocks if not block.isascii()), first)
        found = chardet.detect(sample, max_bytes=_BLOCK, include_encodings=_RECOGNISED)["encoding"]
        return {"ascii": "utf-8", WESTERN: None}.get(name := codec_name(found or WESTERN), name)

    def lines(self) -> Iterator[str]:
        """They keep their ends, and only a block of the file is in memory."""
        try:
            with self._opened() as file:
                lines = io.TextIOWrapper(file, self.encoding, newline="")
                yield lines.readline().removeprefix("\N{BYTE ORDER MARK}")
                yield from lines
        except UnicodeError:
            raise DataError(f"{self.path} cannot be read as {self.encoding}; {_REMEDY}") from None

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
