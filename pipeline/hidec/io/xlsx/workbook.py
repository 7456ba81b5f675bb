"""A workbook's sheets and cells, read from its XML (ECMA-376, part 1, section 18).

No library's public interface serves here. calamine gives no number formats, so the code 007 would
be 7. openpyxl fills in every gap up to the farthest styled cell, tells no merged cells while it
streams, and does not read Strict OOXML. Tags are matched in any namespace, which covers Strict.
"""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from lxml import etree
from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils import coordinate_to_tuple, range_boundaries
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601

from hidec.core.errors import DataError
from hidec.io.cells import Formatted
from hidec.io.files import check_unpacked
from hidec.io.xlsx.package import SAFE_XML, parsed, related, unspelt


class Sheet(NamedTuple):
    part: str
    is_visible: bool


class Workbook:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self.part = next(iter(related(archive, "", "officeDocument").values()), "xl/workbook.xml")
        root, parts = parsed(archive, self.part), related(archive, self.part, "worksheet")
        self.sheets: dict[str, Sheet] = {}
        for sheet in root.iterfind("{*}sheets/{*}sheet"):
            key = next((x for name, x in sheet.attrib.items() if name.endswith("}id")), "")
            if key in parts:  # or it is a chart
                is_visible = sheet.get("state", "visible") == "visible"
                self.sheets[sheet.get("name")] = Sheet(parts[key], is_visible)
        is_1904 = any(x.get("date1904") in ("1", "true") for x in root.iterfind("{*}workbookPr"))
        self._epoch = MAC_EPOCH if is_1904 else WINDOWS_EPOCH
        self._strings = [
            _text(item)
            for part in self._parts("sharedStrings")
            for item in self._stream(part, "si")
        ]
        self.number_formats = [x for part in self._parts("styles") for x in self._formats(part)]
        """By the number of a cell style, its pattern, or None for General."""
        self._date_formats = set(filter(is_date_format, self.number_formats))

    def rows(
        self, name: str, merged: list[tuple[int, int, int, int]]
    ) -> Iterator[tuple[int, dict[int, Any]]]:
        """The rows that have values, with those by column. Both count from 1, and a sheet may
        leave their numbers out. `merged` gets each merged range's left, top, right and bottom."""
        number = 0
        for element in self._stream(self.sheets[name].part, "row", "mergeCell"):
            if element.tag.endswith("}mergeCell"):
                merged.append(range_boundaries(element.get("ref")))
            elif element.getparent().tag.endswith("}sheetData"):  # a control's anchor has a row too
                number, column, values = int(float(element.get("r", number + 1))), 0, {}
                for cell in element.iterchildren("{*}c"):
                    column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
                    if (value := self._value(cell)) is not None:
                        values[column] = value
                if values:
                    yield number, values

    def _value(self, cell: Any) -> Any:
        children = {child.tag.rpartition("}")[2]: child for child in cell}
        kind, stored = cell.get("t", "n"), children["v"].text if "v" in children else None
        if "is" in children:
            return _text(children["is"])
        if not stored:
            # A formula without a saved result is a text that a script wrote carelessly.
            formula = children["f"].text if "f" in children and kind == "n" else None
            return unspelt(f"={formula}") if formula else None
        if kind == "s":
            return self._strings[int(stored)]
        if kind in ("str", "e"):
            return unspelt(stored)
        pattern = self.number_formats[int(cell.get("s") or 0)] if self.number_formats else None
        value = self._typed(stored, kind, pattern)
        return Formatted(value, pattern) if pattern else value

    def _typed(self, stored: str, kind: str, pattern: str | None) -> Any:
        if kind == "b":
            return stored in ("1", "true")
        if kind == "d":
            return from_ISO8601(stored)
        number = int(stored) if stored.lstrip("-").isdecimal() else float(stored)
        if pattern in self._date_formats:
            with suppress(OverflowError, ValueError):  # it is too large for a date
                return from_excel(number, self._epoch, is_timedelta_format(pattern))
        return number

    def _parts(self, kind: str) -> list[str]:
        """Some programs refer to a part in another case, or not at all, or do not write it."""
        wanted = next(iter(related(self._archive, self.part, kind).values()), f"xl/{kind}.xml")
        return [name for name in self._archive.namelist() if name.lower() == wanted.lower()][:1]

    def _formats(self, part: str) -> Iterator[str | None]:
        styles = parsed(self._archive, part)
        own = styles.iterfind("{*}numFmts/{*}numFmt")
        patterns = BUILTIN_FORMATS | {int(x.get("numFmtId")): x.get("formatCode") for x in own}
        for style in styles.iterfind("{*}cellXfs/{*}xf"):
            pattern = patterns.get(int(style.get("numFmtId", 0)))
            yield None if pattern == "General" else pattern

    def _stream(self, part: str, *tags: str) -> Iterator[Any]:
        """Each element is dropped after use, as the tree of a sheet takes a kilobyte a cell."""
        with self._archive.open(part) as xml:
            for _, element in etree.iterparse(xml, tag=[f"{{*}}{x}" for x in tags], **SAFE_XML):
                yield element
                element.clear()
                while element.getprevious() is not None:
                    del element.getparent()[0]


@contextmanager
def opened(path: Path, content: bytes) -> Iterator[Workbook]:
    try:
        with ZipFile(io.BytesIO(content)) as archive:
            check_unpacked(path, sum(part.file_size for part in archive.infolist()))
            yield Workbook(archive)
    except DataError:
        raise
    except Exception as error:  # a damaged part can raise every kind
        raise DataError(
            f"{path} is damaged, has a password, or is not an xlsx workbook ({error})"
        ) from None


def _text(item: Any) -> str:
    """A plain text, or the runs of a formatted one. Japanese readings (`rPh`) are left out."""
    runs = (x for x in item.iter("{*}t") if not x.getparent().tag.endswith("}rPh"))
    return unspelt("".join(run.text or "" for run in runs))
