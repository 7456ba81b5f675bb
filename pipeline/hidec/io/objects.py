"""JSON: an object a line, or one document that holds the rows."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO, Any

from hidec.core.errors import DataError, listing
from hidec.io.cells import ABSENT, as_json, value_of
from hidec.io.table import Hints, Opened, Record, Table, distinct
from hidec.io.text_file import TextFile


def read(file: TextFile, hints: Hints) -> Opened:
    start = list(islice(filter(None, map(str.strip, file.lines())), 2))
    if not start:
        raise DataError(f"{file.path} is empty")
    is_alone = len(start) == 1 and ".jsonl" not in file.path.suffixes
    is_document = is_alone or start[0].startswith("[") or start[0].endswith(("{", "[", ","))
    array = _rows_in(file.path, parse(file.path, file.read(), 1), hints) if is_document else None
    unit = "line" if array is None else "row"
    header: list[str] = []

    def records() -> Iterator[Record]:
        """The header grows as they are read, so that one pass is enough."""
        lines, known = enumerate(file.lines(), 1), set(header)
        parsed = ((n, parse(file.path, line.rstrip(), n)) for n, line in lines if line.strip())
        for number, found in parsed if array is None else enumerate(array, 1):
            if not isinstance(found, dict):
                raise DataError(f"{file.path}, {unit} {number}: each {unit} must be a JSON object")
            header.extend(key for key in found if key not in known)
            known.update(found)
            yield number, [found.get(key, ABSENT) for key in header]

    return Table(file.path, header, unit=unit), records


def _rows_in(path: Path, document: Any, hints: Hints) -> list[Any]:
    """A document is an array of rows, an object of columns, one row, or holds an array of rows."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    known = [key for key in document if hints.knows(key)]
    # pandas writes each column as an object, whose keys are the rows' index.
    columns = [dict(enumerate(x)) if isinstance(x, list) else x for x in document.values()]
    arrays = [key for key in document if _holds_objects(document[key])]
    are_alike = all(isinstance(x, dict) and x.keys() == columns[0].keys() for x in columns)
    if known and are_alike and len(arrays) < len(columns):
        return [dict(zip(document, (x[n] for x in columns), strict=True)) for n in columns[0]]
    # Beside a text, an array under a name such as `labels` is a cell. Any other holds the rows.
    has_text = any(isinstance(document[key], str) for key in known) and {*arrays} <= {*known}
    if has_text or isinstance(document.get("text"), str) or (not arrays and any(document.values())):
        return [document]
    if len(arrays) != 1:
        doubt = f" (the rows could be {listing(arrays)})" * bool(arrays)
        raise DataError(f"{path} must hold one object a line, or an array of objects{doubt}")
    return document[arrays[0]]


def _holds_objects(value: Any) -> bool:
    return bool(value) and isinstance(value, list) and all(isinstance(x, dict) for x in value)


def parse(path: Path, text: str, line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise DataError(f"{path}, line {line + error.lineno - 1}: not JSON ({error.msg})") from None
    except (RecursionError, ValueError):
        raise DataError(f"{path}, line {line}: a value is too deeply nested or too long") from None


def lines_of(table: Table) -> Iterator[str]:
    keys = distinct(table.header)
    for row in table.rows:
        pairs = zip(keys, row, strict=True)
        yield as_json({key: value_of(cell) for key, cell in pairs if cell is not ABSENT})


def write_lines(chunks: Iterable[Table], file: IO[bytes]) -> None:
    for table in chunks:
        text = "".join(f"{line}\n" for line in lines_of(table))
        file.write(text.encode(errors="backslashreplace"))


def write_array(chunks: Iterable[Table], file: IO[bytes]) -> None:
    file.write(b"[\n")
    for number, line in enumerate(line for table in chunks for line in lines_of(table)):
        file.write(b",\n" * (number > 0) + line.encode(errors="backslashreplace"))
    file.write(b"\n]\n")
