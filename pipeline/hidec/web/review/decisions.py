"""The table that a review writes. It is the only record of the review, and so also resumes it.

A decision is about a text. All rows with that text get it, as `hidec train` could honour only one.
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
from hidec.io.table import Hints, Table, distinct, title_key

Cells = dict[str, Any]
"""A row, by the `title_key` of each column."""


def _outputs(path: Path, data: Path) -> Outputs:
    return Outputs("review", reads=[data], tables=[path])


def key_of(text: str) -> str:
    return text_key(text).hex()


@contextmanager
def sole_use(path: Path, data: Path) -> Iterator[None]:
    """The system drops the lock of a process that is killed."""
    _outputs(path, data)  # no lock goes where the table may not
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
            with suppress(OSError):  # Windows removes it only on release
                lock_file.unlink()


class Decisions:
    def __init__(self, path: Path, data: Table, columns: Layout) -> None:
        """Reads what the file holds already. It is written only once there is a decision."""
        self.path, self._columns, self._stamp = path, columns, _stamp_of(path)
        self._outputs, self.escaped = _outputs(path, data.path), 0
        self._titles: dict[str, str] = {}
        self._written = self._by_text(_earlier(path, columns)) if self._stamp else {}
        self._sources = self._by_text(_making_room(data)) | self._written
        for title in (LABELS, REVIEWED_AT):  # these come last
            self._titles[title] = self._titles.pop(title, title)

    def __len__(self) -> int:
        """The rows in the file."""
        return sum(map(len, self._written.values()))

    def paths(self, key: str) -> list[str]:
        """Empty while the text is undecided."""
        rows = self._written.get(key)
        paths = attempt(Notation().paths, rows[-1][LABELS]) if rows else []
        return list(map(SEPARATOR.join, paths))

    def record(self, decided: Mapping[str, Sequence[str]]) -> None:
        """By key. An empty list undoes one. All are on disk when it returns, or none."""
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
        cells = [[row.get(key, ABSENT) for key in self._titles] for row in rows]
        numbers = list(range(1, len(rows) + 1))
        table = Table(self.path, list(self._titles.values()), cells, numbers, unit="row")
        with self._outputs:
            if rows:
                with self._outputs.file(self.path) as draft:
                    self.escaped = write_table([table], draft)
            else:  # JSON has no form for a table without rows
                self._outputs.remove(self.path)
                self.escaped = 0

    def _by_text(self, table: Table) -> dict[str, list[Cells]]:
        """Also notes the table's titles. Texts become strings, which every format keeps alike."""
        titles = {title_key(title): title for title in distinct(table.header, title_key)}
        self._titles |= {key: title for key, title in titles.items() if key not in self._titles}
        strings = {title_key(x): table.strings(x, joins_tokens=True) for x in self._columns.text}
        found = defaultdict(list)
        for number, text in enumerate(texts_of(table, self._columns)):
            cells = dict(zip(titles, table.rows[number], strict=True))
            found[key_of(text)].append(cells | {key: x[number] for key, x in strings.items()})
        return dict(found)


def _making_room(data: Table) -> Table:
    def moved(title: str) -> str:
        return f"previous {title}" if title_key(title) in (LABELS, REVIEWED_AT) else title

    return Table(data.path, list(map(moved, data.header)), data.rows, data.numbers, data.unit)


def _earlier(path: Path, columns: Layout) -> Table:
    """The decisions to resume from."""
    table = read_table(path, Hints(named=(LABELS, REVIEWED_AT)))
    if not (table.has(LABELS) and table.has(REVIEWED_AT)):
        raise DataError(
            f"{path} exists and was not written by a review, as it lacks the column {LABELS!r} or"
            f" {REVIEWED_AT!r}; choose another name"
        )
    if missing := [title for title in columns.text if not table.has(title)]:
        raise DataError(
            f"{path} is the review of a table without the text column"
            f" {listing(map(repr, missing))}; choose another name"
        )
    return table


def _stamp_of(path: Path) -> tuple[int, int] | None:
    return ((about := path.stat()).st_mtime_ns, about.st_size) if path.exists() else None
