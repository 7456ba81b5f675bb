"""The table that a review writes. It is the review's only record, so a review resumes from it.

A decision belongs to a text. Every row with that text gets it, because `hidec train` could follow
only one decision for each text.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hidec.core.errors import DataError, listing
from hidec.core.layout import Layout
from hidec.core.split import text_key
from hidec.core.taxonomy import SEPARATOR
from hidec.ingest.columns import texts_of
from hidec.ingest.decisions import LABELS, REVIEWED_AT
from hidec.ingest.notation import Notation, attempt
from hidec.io.cells import ABSENT
from hidec.io.formats import read_table, write_table
from hidec.io.outputs import Outputs
from hidec.io.table import Hints, Table, distinct, header_key

Cells = dict[str, Any]
"""A row, by the `header_key` of each column."""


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
        self._header: dict[str, str] = {}
        self._written = self._by_text(_read_decisions(path, columns)) if self._stamp else {}
        self._sources = self._by_text(_with_previous_columns(data)) | self._written
        for name in (LABELS, REVIEWED_AT):  # these come last
            self._header[name] = self._header.pop(name, name)

    def __len__(self) -> int:
        """The number of rows in the file."""
        return sum(map(len, self._written.values()))

    def paths(self, key: str) -> list[str]:
        """The paths that were chosen for a text, or none while it is undecided."""
        rows = self._written.get(key)
        paths = attempt(Notation().paths, rows[-1][LABELS]) if rows else []
        return list(map(SEPARATOR.join, paths))

    def record(self, decided: Mapping[str, Sequence[str]]) -> None:
        """Save each key's paths, for all keys or none. An empty list undoes a decision."""
        if _stamp_of(self.path) != self._stamp:
            raise DataError(f"another program has changed {self.path}; start the review again")
        written, now = dict(self._written), datetime.now(UTC).isoformat(timespec="seconds")
        for key, paths in decided.items():
            written.pop(key, None)
            if paths:
                written[key] = [
                    x | {LABELS: list(paths), REVIEWED_AT: now} for x in self._sources[key]
                ]
        self._write([cells for rows in written.values() for cells in rows])
        self._written, self._stamp = written, _stamp_of(self.path)

    def _write(self, rows: list[Cells]) -> None:
        cells = [[row.get(key, ABSENT) for key in self._header] for row in rows]
        numbers = list(range(1, len(rows) + 1))
        table = Table(self.path, list(self._header.values()), cells, numbers, unit="row")
        with self._outputs:
            if rows:
                with self._outputs.file(self.path) as draft:
                    self.escaped = write_table([table], draft)
            else:  # JSON has no form for a table without rows
                self._outputs.remove(self.path)
                self.escaped = 0

    def _by_text(self, table: Table) -> dict[str, list[Cells]]:
        """Group the rows by their text's key, and add the table's columns to the output's header.

        Text cells become strings, so that they give the same key when any format is read back.
        """
        names = {header_key(name): name for name in distinct(table.header, header_key)}
        self._header |= {key: name for key, name in names.items() if key not in self._header}
        strings = {header_key(x): table.strings(x, joins_tokens=True) for x in self._columns.text}
        found = defaultdict(list)
        for number, text in enumerate(texts_of(table, self._columns)):
            cells = dict(zip(names, table.rows[number], strict=True))
            found[key_of(text)].append(cells | {key: x[number] for key, x in strings.items()})
        return dict(found)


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
