"""The zip of XML parts that a workbook is, and how those spell a text."""

import re
from typing import Any, NamedTuple
from zipfile import ZipFile

MOST_ROWS, MOST_COLUMNS, LONGEST_CELL, EXACT_DIGITS = 1_048_576, 16_384, 32_767, 15
"""Excel's own limits."""
_NOT_XML = r"\x00-\x08\x0b-\x1f\ufffe\uffff"
_TO_SPELL = re.compile(rf"[{_NOT_XML}]|_(?=x[0-9A-Fa-f]{{4}}[_{_NOT_XML}])")
_SPELT = re.compile("_x([0-9A-Fa-f]{4})_")
SAFE_XML = {"resolve_entities": False, "remove_comments": True}


class Source(NamedTuple):
    """Where a table stands in its workbook. Rows and columns count from 1."""

    content: bytes
    """The file as it was read, since the user may save another over it during a long run."""
    book_part: str
    sheet_part: str
    header_row: int
    width: int
    free_column: int
    """The first column to the right of all values and merged cells."""
    plain_styles: frozenset[int]
    """The numbers of the cell styles that have no number format."""


def spelt(text: str) -> str:
    """What XML cannot hold is spelt _xHHHH_, and so is the underscore of a text like that."""
    return _TO_SPELL.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def unspelt(text: str) -> str:
    units, count = _SPELT.subn(lambda match: chr(int(match[1], 16)), text)
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace") if count else text


def parsed(archive: ZipFile, part: str) -> Any:
    from lxml import etree

    return etree.fromstring(archive.read(part), etree.XMLParser(**SAFE_XML))


def related(archive: ZipFile, part: str, kind: str) -> dict[str, str]:
    """By id, the parts of one kind, such as `worksheet`, that a part refers to. The part "" is
    the package itself."""
    from openpyxl.packaging.relationship import get_dependents, get_rels_path

    if (path := get_rels_path(part)) not in archive.namelist():
        return {}
    relations = get_dependents(archive, path)
    return {x.Id: x.target for x in relations if x.Type.endswith(f"/{kind}")}
