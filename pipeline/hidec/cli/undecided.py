"""The table in which `hidec train` lists the rows that need a new label."""

import shlex
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hidec.core.errors import DataError, counted
from hidec.core.logs import log
from hidec.ingest.corrections import CHOICES, FORMER
from hidec.ingest.entries import Entry, without_labels, written
from hidec.io.atomic import check_writable
from hidec.io.formats import read_table, write_table
from hidec.io.table import Hints


def path_beside(model: Path, inputs: Sequence[Path]) -> Path:
    """A list that someone has added a column to, or trains on, is theirs, and keeps its name."""
    taken = {path.resolve() for path in inputs}
    folder = model if model.name not in ("", "..") else model.resolve()
    path, number = Path(f"{folder}.undecided.csv"), 1
    while path.resolve() in taken or (path.exists() and not _is_untouched(path)):
        path = Path(f"{folder}.undecided-{(number := number + 1)}.csv")
    check_writable(path)
    return path


def write(entries: Sequence[Entry], path: Path, model: Path) -> None:
    """With no rows left, an earlier list goes."""
    if not entries:
        if path.exists():
            path.unlink()
            log.info(f"removed {path}, as no row needs a new label any more")
        return
    added = {
        FORMER: [written(entry.former) for entry in entries],
        CHOICES: [written(entry.choices or []) for entry in entries],
    }
    write_table([without_labels(entries, path).with_columns(added)], path)
    decided = path.with_name("decided.csv")
    command = ["hidec", "review", str(model), str(path), "--out", str(decided)]
    log.warning(
        f"wrote {path}: {counted(len(entries), 'row')} in need of a new label, and so not learnt."
        f" Decide them with `{shlex.join(command)}`, and then train again with {decided} as the"
        " last table"
    )


def _is_untouched(path: Path) -> bool:
    with suppress(DataError):
        return read_table(path, Hints(named=[CHOICES])).header[-2:] == [FORMER, CHOICES]
    return False
