"""JSON: an object a line, or an array of objects."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from hidec.core.errors import DataError
from hidec.io.cells import ABSENT, as_json, value_of
from hidec.io.table import Hints, Opened, Record, Table, distinct
from hidec.io.text_file import TextFile


def read(file: TextFile, _: Hints) -> Opened:
    first = next(filter(None, map(str.strip, file.lines())), None)
    if not first:
        raise DataError(f"{file.path} is empty")
    if first == "{":
        raise DataError(f"{file.path} must hold one object a line, or an array of objects")
    array = parse(file.path, file.read(), 1) if first.startswith("[") else None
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
    text = ",\n".join(line for table in chunks for line in lines_of(table))
    file.write(f"[\n{text}\n]\n".encode(errors="backslashreplace"))
