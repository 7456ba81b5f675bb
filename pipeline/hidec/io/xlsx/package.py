"""The zip of XML parts that a workbook is, and how those spell a text."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any, NamedTuple

from hidec.core.errors import DataError
from hidec.io.files import check_unpacked

MOST_ROWS, MOST_COLUMNS, LONGEST_CELL, EXACT_DIGITS = 1_048_576, 16_384, 32_767, 15
"""Excel's own limits."""
_NOT_XML = r"\x00-\x08\x0b-\x1f\ufffe\uffff"
_TO_SPELL = re.compile(rf"[{_NOT_XML}]|_(?=x[0-9A-Fa-f]{{4}}[_{_NOT_XML}])")
_SPELT = re.compile("_x([0-9A-Fa-f]{4})_")
_STRICT = re.compile(
    rb"http://purl\.oclc\.org/ooxml/(spreadsheetml(?=/main[\"'])|officeDocument(?=/relationships))"
)


class Source(NamedTuple):
    """Where a table stands in its workbook. Rows and columns count from 1."""

    content: bytes
    """The file as it was read, since the user may save another over it during a long run."""
    book_part: str
    sheet_part: str
    header_row: int
    width: int
    free_column: int
    """The first that is right of all values and merged cells."""
    plain_styles: frozenset[int]
    """Those without a number format."""


def spelt(text: str) -> str:
    """What XML cannot hold is spelt _xHHHH_, and so is the underscore of a text like that."""
    return _TO_SPELL.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


@lru_cache(64)  # one long string may be shared by a million cells
def unspelt(text: str) -> str:
    units, count = _SPELT.subn(lambda match: chr(int(match[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace") if count else text


class _StrictArchive(zipfile.ZipFile):
    """Gives Strict OOXML under the usual namespaces, which are the only ones openpyxl knows."""

    def open(self, *arguments: Any, **options: Any) -> IO[bytes]:
        with super().open(*arguments, **options) as part:
            return io.BytesIO(
                _STRICT.sub(rb"http://schemas.openxmlformats.org/\1/2006", part.read())
            )


@contextmanager
def opened(path: Path, content: bytes, cached: bool) -> Iterator[Any]:
    """openpyxl's reader, after the steps that cells need: a chart or a defined name that it cannot
    parse is no damage. With `cached`, a formula gives the result that was saved with it."""
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.styles.stylesheet import apply_stylesheet

    try:
        with warnings.catch_warnings(action="ignore"):
            file = io.BytesIO(content)
            reader = ExcelReader(file, read_only=True, data_only=cached, keep_links=False)
            check_unpacked(path, sum(part.file_size for part in reader.archive.infolist()))
            if "_rels/.rels" in reader.valid_files and _STRICT.search(
                reader.archive.read("_rels/.rels")
            ):
                reader.archive = _StrictArchive(file)
            reader.read_manifest()
            reader.shared_strings = list(_shared_strings(reader))
            reader.read_workbook()
            apply_stylesheet(reader.archive, reader.wb)
            reader.read_chartsheet = lambda *_: None
            reader.read_worksheets()
            for sheet in reader.wb.worksheets:
                sheet.reset_dimensions()  # some programs state a wrong size
            yield reader
    except DataError:
        raise
    except Exception as error:  # openpyxl lets every kind through
        raise DataError(
            f"{path} is damaged, has a password, or is not an xlsx workbook ({error})"
        ) from None


def _shared_strings(reader: Any) -> Iterator[str]:
    """As they are spelt. openpyxl's own step deletes every `x005F_`, which cannot be undone."""
    from openpyxl.cell.text import Text
    from openpyxl.xml.constants import SHARED_STRINGS
    from openpyxl.xml.functions import iterparse

    if part := reader.package.find(SHARED_STRINGS):
        with reader.archive.open(part.PartName[1:]) as xml:
            for _, node in iterparse(xml):
                if node.tag.endswith("}si"):
                    yield Text.from_tree(node).content
                    node.clear()
