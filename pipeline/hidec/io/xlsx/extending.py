"""New columns in the user's own workbook. A library that loads and saves the whole of one drops
what it does not know, such as charts and the results of formulas. So only the XML that must change
is edited, and the other parts are copied."""

import io
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from lxml import etree
from openpyxl.utils import coordinate_to_tuple, get_column_letter, range_boundaries

from hidec.core.errors import DataError
from hidec.io.table import Table
from hidec.io.xlsx.package import MOST_COLUMNS, SAFE_XML, Source, parsed, related, spelt
from hidec.io.xlsx.writing import stored_text, widths

_SPACE = "{http://www.w3.org/XML/1998/namespace}space"


def write(chunks: Iterable[Table], source: Source, target: Path) -> None:
    """The chunks have the source's columns, and then the new ones, of numbers and texts."""
    chunks = iter(chunks)
    head = next(chunks)
    left = next((n for n, header in enumerate(head.header, 1) if header), 1)
    first, *others = (
        replace(x, header=x.header[source.width :], rows=[row[source.width :] for row in x.rows])
        for x in chain([head], chunks)
    )
    if source.free_column + len(first.header) - 1 > MOST_COLUMNS:
        raise DataError(
            f"{first.path} has no room for more columns; is there a stray cell far to the right?"
        )
    new = replace(first, rows=[row for x in (first, *others) for row in x.rows])
    try:
        with ZipFile(io.BytesIO(source.content)) as old, ZipFile(target, "w", ZIP_DEFLATED) as out:
            _Edit(old, source, new, left).save(out)
    except (BadZipFile, EOFError, KeyError, etree.XMLSyntaxError, zlib.error) as error:
        raise DataError(f"{first.path} is damaged ({error}); write CSV instead") from None


class _Edit:
    def __init__(self, archive: ZipFile, source: Source, new: Table, left: int) -> None:
        self.archive, self.source, self.new, self.left = archive, source, new, left
        self.columns = range(source.free_column, source.free_column + len(new.header))
        self.rows: dict[int, list[Any]] = dict(
            enumerate([new.header, *new.rows], source.header_row)
        )

    def save(self, out: ZipFile) -> None:
        names = related(self.archive, self.source.sheet_part, "table").values()
        tables = {name: parsed(self.archive, name) for name in names}
        for table in tables.values():
            self._skip_totals(table)
        edited = {name: root for name, root in tables.items() if self._widen_table(root)}
        if self._widen_filter_name(book := parsed(self.archive, self.source.book_part)):
            edited[self.source.book_part] = book
        for name in dict.fromkeys(self.archive.namelist()):
            if name == self.source.sheet_part:
                self._save_sheet(out)
            else:
                out.writestr(
                    name, _xml(edited[name]) if name in edited else self.archive.read(name)
                )

    def _skip_totals(self, table: Any) -> None:
        """The main table's row of totals gets no answer. That of a short table at the side does,
        because it shares its row with a text."""
        left, top, _, bottom = range_boundaries(table.get("ref"))
        is_main = left <= self.left or bottom == self.source.header_row + len(self.new.rows)
        if is_main and top <= self.source.header_row + 1 and int(table.get("totalsRowCount", 0)):
            self.rows.pop(bottom, None)

    def _widen_table(self, table: Any) -> bool:
        """Grow an Excel table, as typing beside it would. A query's table must keep its columns."""
        _, top, right, _ = range_boundaries(table.get("ref"))
        is_beside = (top, right + 1) == (self.source.header_row, self.columns[0])
        is_plain = table.get("tableType", "worksheet") == "worksheet"
        if not (is_beside and is_plain and table.get("headerRowCount") != "0"):
            return False
        self._widen_ranges(table)
        columns = table.find("{*}tableColumns")
        last = max(int(column.get("id")) for column in columns)
        for number, header in enumerate(self.new.header, last + 1):
            _child(columns, "tableColumn", id=number, name=spelt(header))
        columns.set("count", str(len(columns)))
        return True

    def _widen_ranges(self, root: Any) -> None:
        """Without this, sorting by a filter would separate the rows from their new cells."""
        for element in root.iter("{*}table", "{*}autoFilter", "{*}sortState"):
            if area := element.get("ref"):
                element.set("ref", self._widened(area))

    def _widen_filter_name(self, book: Any) -> bool:
        """The workbook holds a filter's range a second time, and LibreOffice goes by that."""
        names = [sheet.get("name") for sheet in book.iterfind("{*}sheets/{*}sheet")]
        wanted = "_xlnm._FilterDatabase", str(names.index(self.new.sheet))
        for name in book.iter("{*}definedName"):
            if (name.get("name"), name.get("localSheetId")) == wanted and name.text:
                sheet, mark, area = name.text.rpartition("!")
                name.text = sheet + mark + self._widened(area)
                return True
        return False

    def _widened(self, area: str) -> str:
        """A range that starts at the table's top and ends at its right edge, widened."""
        if not re.fullmatch(r"(\$?[A-Z]{1,3}\$?\d*:?){1,2}", area):
            return area
        _, top, right, _ = range_boundaries(area)
        if (top or 1) > self.source.header_row + 1 or not (
            self.source.width <= right < self.columns[-1]
        ):
            return area
        start, end = area.split(":")[0], area.split(":")[-1]
        return f"{start}:{re.sub('[A-Z]+', get_column_letter(self.columns[-1]), end)}"

    def _save_sheet(self, out: ZipFile) -> None:
        """Copy a row at a time, as the tree of a whole sheet takes a kilobyte a cell."""
        with self.archive.open(self.source.sheet_part) as xml, tempfile.TemporaryFile() as body:
            parser = etree.iterparse(xml, tag="{*}row", **SAFE_XML)
            bottom = self._save_rows((row for _, row in parser), body)
            sheet = parser.root
            if (size := sheet.find("{*}dimension")) is not None:
                right = max(self.columns[-1], range_boundaries(size.get("ref"))[2] or 1)
                size.set("ref", f"A1:{get_column_letter(right)}{bottom}")
            self._widen_ranges(sheet)
            self._show_columns(sheet)
            (data := sheet.find("{*}sheetData")).clear()
            data.append(mark := etree.Comment("rows"))
            head, tail = _xml(sheet).split(etree.tostring(mark))
            with out.open(self.source.sheet_part, "w", force_zip64=body.tell() > 2**30) as part:
                part.write(head)
                body.seek(0)
                shutil.copyfileobj(body, part)
                part.write(tail)

    def _save_rows(self, rows: Iterable[Any], file: IO[bytes]) -> int:
        """Gives the last one's number. A sheet may leave out its empty rows, and rows' numbers."""
        number = 0
        for row in rows:
            if not row.getparent().tag.endswith("}sheetData"):  # a control's anchor has a row too
                continue
            above, number = number, int(float(row.get("r", number + 1)))
            for missing in filter(self.rows.__contains__, range(above + 1, number)):
                blank = etree.Element(row.tag, r=str(missing), nsmap=row.nsmap)
                file.write(self._filled(blank, missing))
            file.write(self._filled(row, number))
            row.clear()
            while row.getprevious() is not None:
                del row.getparent()[0]
        return number

    def _filled(self, row: Any, number: int) -> bytes:
        if number in self.rows:
            row.attrib.pop("spans", None)
            cells, column = {}, 0
            for cell in row.iterfind("{*}c"):
                column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
                cells[column] = cell
            self._fill(row, number, cells)
        return etree.tostring(row, encoding="utf-8", with_tail=False)

    def _fill(self, row: Any, number: int, cells: dict[int, Any]) -> None:
        """A new header looks like the last one. Other cells keep the look of the blanks there."""
        before = max((x for x in cells if x < self.columns[0]), default=0)
        place = row.index(cells[before]) + 1 if before else 0
        for column, value in zip(self.columns, self.rows[number], strict=True):
            cell = _child(row, "c", r=f"{get_column_letter(column)}{number}")
            if column in cells:
                row.remove(cells[column])
            row.insert(place + column - self.columns[0], cell)
            is_header = number == self.source.header_row
            style = cells.get(self.source.width if is_header else column, {}).get("s")
            if isinstance(value, int | float):
                _child(cell, "v").text = str(value)
                style = style if int(style or 0) in self.source.plain_styles else None
            elif text := stored_text(value, f"row {number}"):
                cell.set("t", "inlineStr")
                _child(_child(cell, "is"), "t", **{_SPACE: "preserve"}).text = text
            if style:
                cell.set("s", style)

    def _show_columns(self, sheet: Any) -> None:
        """Each new column gets a width, even where the user has hidden all that were unused."""
        first, last = self.columns[0], self.columns[-1]
        spans = []
        for columns in sheet.findall("{*}cols"):
            for span in columns:
                low, high = int(span.get("min")), int(span.get("max"))
                for start, end in (low, min(high, first - 1)), (max(low, last + 1), high):
                    if start <= end:
                        spans.append({**span.attrib, "min": start, "max": end})
            sheet.remove(columns)
        for column, width in zip(self.columns, widths(self.new), strict=True):
            spans.append({"min": column, "max": column, "width": width, "customWidth": 1})
        sheet.find("{*}sheetData").addprevious(columns := _child(sheet, "cols"))
        for span in sorted(spans, key=lambda span: span["min"]):
            _child(columns, "col", **span)


def _child(parent: Any, tag: str, /, **attributes: object) -> Any:
    """In its parent's namespace, which is another in Strict OOXML."""
    name = parent.tag[: parent.tag.index("}") + 1] + tag
    return etree.SubElement(parent, name, {key: str(value) for key, value in attributes.items()})


def _xml(root: Any) -> bytes:
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, standalone=True)
