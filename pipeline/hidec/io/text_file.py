"""A user's text file, perhaps compressed, as lines."""

import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from hidec.core.errors import DataError
from hidec.core.layout import codec_name
from hidec.io.files import COMPRESSORS, allowance, check_exists, check_unpacked

DETECTED_BYTES = 16_000_000
"""chardet sees this much of a file, so that a larger one can be streamed in bounded memory."""


class TextFile:
    def __init__(
        self,
        path: Path,
        encoding: str | None = None,
        code_page: str | None = None,
        streamed: bool = False,
    ) -> None:
        """`encoding` is obeyed. `code_page` holds unless the file is Unicode. The file is read
        once and kept, unless it is large and `streamed`: then each pass reads it from disk."""
        check_exists(path)
        self.path = path
        with self._opened() as file:
            if path.suffix.lower() in COMPRESSORS:
                check_unpacked(path, file.seek(allowance(path) + 1))
                file.seek(0)
            content = file.read(DETECTED_BYTES if streamed else -1)
            self._content = None if file.read(1) else content
        self.encoding = codec_name(encoding or _detected(content[:DETECTED_BYTES], code_page))
        self.origin = f"read as {self.encoding}"
        if not (encoding or code_page or self.encoding.startswith("utf")):
            self.origin += " (a guess, which --encoding overrides)"

    def lines(self) -> Iterator[str]:
        """They keep their line ends."""
        try:
            with self._text() as lines:
                yield lines.readline().removeprefix("\N{BYTE ORDER MARK}")
                yield from lines
        except UnicodeError:
            raise DataError(
                f"{self.path}, line {self._undecodable_line()} cannot be read as {self.encoding};"
                " mend that line, or name the file's encoding with --encoding (or table.encoding)"
            ) from None

    def read(self) -> str:
        return "".join(self.lines())

    def _undecodable_line(self) -> int:
        """The decoder fails on a whole block, so this takes a second pass."""
        try:
            with self._text(errors="replace") as lines:
                found = (n for n, x in enumerate(lines, 1) if "\N{REPLACEMENT CHARACTER}" in x)
                return next(found, 1)
        except UnicodeError:  # UTF-16 was named, and there is no byte order mark
            return 1

    @contextmanager
    def _text(self, errors: str = "strict") -> Iterator[IO[str]]:
        with self._opened() if self._content is None else io.BytesIO(self._content) as file:
            yield io.TextIOWrapper(file, self.encoding, errors, newline="")

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        compressor = COMPRESSORS.get(self.path.suffix.lower())
        try:
            with compressor.open(self.path) if compressor else self.path.open("rb") as file:
                yield file
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            action = "decompressed" if compressor else "read"
            raise DataError(f"{self.path} cannot be {action}: {error}") from None


def _detected(start: bytes, code_page: str | None) -> str:
    """Among all of chardet's eras, a lone "€" or "ñ" from Excel often passes for a DOS, Mac or ISO
    code page. The modern web's encodings include all that Excel saves on Windows."""
    import chardet

    era = chardet.EncodingEra.MODERN_WEB
    result = chardet.detect(start, encoding_era=era, max_bytes=DETECTED_BYTES, prefer_superset=True)
    found = result["encoding"] or ""  # it gives none for what looks binary
    if found.lower().startswith(("utf-8", "utf-16", "utf-32")):
        return found
    # ASCII is read as UTF-8, even where a cell holds `charset=...` or escape codes.
    return "utf-8" if start.isascii() else code_page or found or "utf-8"
