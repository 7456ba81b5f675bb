"""The table that a review writes. It is the review's only record, so a review resumes from it.

A decision belongs to a text. Every row with that text gets it, because `hidec train` could follow
only one decision for each text.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from hidec.core.errors import DataError, listing
from hidec.core.layout import Layout
from hidec.core.split import text_key
from hidec.core.taxonomy import Steps
from hidec.ingest.decisions import LABELS, REVIEWED_AT
from hidec.ingest.notation import Notation, as_cell, attempt
from hidec.io.cells import ABSENT, flattened
from hidec.io.columns import texts_of
from hidec.io.formats import is_workbook, read_table, write_table
from hidec.io.outputs import Outputs
from hidec.io.table import Hints, Table, distinct, header_key
from hidec.io.xlsx.writing import stored_text
from hidec.web.review.workbook import NEW, write_over


class _Row(NamedTuple):
    cells: dict[str, Any]
    """By the `header_key` of each column."""
    number: int
    """Its number in the table that it was read from."""


def _outputs(path: Path, data: Path) -> Outputs:
    return Outputs("review", reads=[data], tables=[path])


def key_of(text: str) -> str:
    return text_key(text).hex()


@contextmanager
def sole_use(path: Path, data: Path) -> Iterator[None]:
    """Lock the table against other reviews. A killed process loses its lock, so none goes stale."""
    _outputs(path, data)  # this refuses a bad path before a lock file is made beside it
    path = path.resolve()
    lock_file = path.with_name(f".{path.name}.lock")
    try:
        held = FileLock(lock_file).acquire(blocking=False)
    except Timeout:
        raise DataError(f"another review is writing {path}; stop it, or change --out") from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # on Windows, only releasing the lock removes its file
                lock_file.unlink()


class Decisions:
    def __init__(self, path: Path, data: Table, columns: Layout) -> None:
        """Read the decisions that the file already holds. A new file appears with its first one."""
        self.path, self._columns, self._stamp = path, columns, _stamp_of(path)
        self._outputs, self.escaped = _outputs(path, data.path), 0
        if is_workbook(path):
            _check_fits_a_workbook(data)
        self._header: dict[str, str] = {}
        self._resumed = _read_decisions(path, columns) if self._stamp else None
        self._written = self._by_text(self._resumed) if self._resumed else {}
        self._sources = self._by_text(_with_previous_columns(data)) | self._written
        self._header |= {name: name for name in (LABELS, REVIEWED_AT) if name not in self._header}
        # The file may have been sorted since. Within one second, its order still tells.
        last = {key: rows[-1].cells for key, rows in self._written.items()}
        self.made: dict[str, list[Steps]] = {
            key: paths
            for key in sorted(last, key=lambda key: flattened(last[key][REVIEWED_AT]))
            if (paths := attempt(Notation().paths, last[key][LABELS]))
        }
        """The paths that were chosen for each text, by its key. The latest decision comes last."""

    def __len__(self) -> int:
        """The number of rows in the file."""
        return sum(map(len, self._written.values()))

    def record(self, decided: Mapping[str, Sequence[Steps]]) -> None:
        """Save each key's paths, for all keys or none. An empty list undoes a decision."""
        if _stamp_of(self.path) != self._stamp:
            raise DataError(f"another program has changed {self.path}; start the review again")
        written, made = dict(self._written), dict(self.made)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        for key, paths in decided.items():
            written.pop(key, None)
            made.pop(key, None)
            if paths:
                added, made[key] = {LABELS: as_cell(paths), REVIEWED_AT: now}, list(paths)
                written[key] = [_Row(row.cells | added, NEW) for row in self._sources[key]]
        self._write([row for rows in written.values() for row in rows])
        self._written, self.made, self._stamp = written, made, _stamp_of(self.path)

    def _write(self, rows: list[_Row]) -> None:
        workbook = self._resumed if is_workbook(self.path) else None
        # A review's own columns come last, except where a person's workbook has fixed their places.
        keys = sorted(self._header, key=lambda key: not workbook and key in (LABELS, REVIEWED_AT))
        cells = [[row.cells.get(key, ABSENT) for key in keys] for row in rows]
        numbers = [row.number for row in rows]
        table = Table(self.path, [self._header[key] for key in keys], cells, numbers, unit="row")
        with self._outputs:
            if not rows and not workbook:  # JSON has no form for a table without rows
                self._outputs.remove(self.path)
                self.escaped = 0
                return
            with self._outputs.file(self.path) as draft:
                if workbook:
                    write_over(table, workbook, draft)
                else:
                    self.escaped = write_table([table], draft)

    def _by_text(self, table: Table) -> dict[str, list[_Row]]:
        """Group the rows by their text's key, and add the table's columns to the output's header.

        Text cells become strings, so that they give the same key when any format is read back.
        """
        names = {header_key(name): name for name in distinct(table.header, header_key)}
        self._header |= {key: name for key, name in names.items() if key not in self._header}
        strings = {header_key(x): table.strings(x, joins_tokens=True) for x in self._columns.text}
        found = defaultdict(list)
        for index, text in enumerate(texts_of(table, self._columns)):
            cells = dict(zip(names, table.rows[index], strict=True))
            cells |= {key: column[index] for key, column in strings.items()}
            found[key_of(text)].append(_Row(cells, table.numbers[index]))
        return dict(found)


def _check_fits_a_workbook(data: Table) -> None:
    """Refuse a cell that is too long now, and not when its row has been decided."""
    for place, row in zip(data.places, data.rows, strict=True):
        for cell in row:
            stored_text(cell, f"{data.path}, {place}")


def _with_previous_columns(data: Table) -> Table:
    """Rename the input's columns that have the same names as those that a review adds."""

    def moved(name: str) -> str:
        return f"previous {name}" if header_key(name) in (LABELS, REVIEWED_AT) else name

    return Table(data.path, list(map(moved, data.header)), data.rows, data.numbers, data.unit)


def _read_decisions(path: Path, columns: Layout) -> Table:
    table = read_table(path, Hints(named=(LABELS, REVIEWED_AT)))
    if not (table.has(LABELS) and table.has(REVIEWED_AT)):
        raise DataError(
            f"{path} exists and was not written by a review, as it lacks the column {LABELS!r} or"
            f" {REVIEWED_AT!r}; choose another name"
        )
    if missing := [name for name in columns.text if not table.has(name)]:
        raise DataError(
            f"{path} is the review of a table without the text column"
            f" {listing(map(repr, missing))}; choose another name"
        )
    return table


def _stamp_of(path: Path) -> tuple[int, int] | None:
    """It changes whenever the file is written, and is None if there is no file."""
    return ((about := path.stat()).st_mtime_ns, about.st_size) if path.exists() else None
