"""The table in which `hidec train` lists the rows that need a new label."""

import itertools
import shlex
from collections.abc import Sequence
from pathlib import Path

from hidec.core.errors import counted
from hidec.core.logs import log
from hidec.ingest.decisions import CHOICES, FORMER
from hidec.ingest.export import without_labels
from hidec.ingest.notation import written
from hidec.ingest.rows import Row
from hidec.io.outputs import Outputs


def claim(outputs: Outputs, model: Path) -> Path:
    """A list that someone has changed, or trains on, is theirs, and keeps its name."""
    folder = model if model.name not in ("", "..") else model.resolve()
    numbers = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    path = next(filter(outputs.is_free, (Path(f"{folder}.undecided{x}.csv") for x in numbers)))
    outputs.claim(path)
    return path


def write(outputs: Outputs, rows: Sequence[Row], path: Path) -> None:
    """With no rows left, an earlier list goes."""
    if rows:
        added = {
            FORMER: [written(row.former) for row in rows],
            CHOICES: [written(row.choices or []) for row in rows],
        }
        outputs.table(path, [without_labels(rows, path).with_columns(added)])
    elif path.exists():
        outputs.remove(path)
        outputs.say(f"removed {path}, as no row needs a new label any more")


def announce(rows: int, path: Path, model: Path) -> None:
    decided = path.with_name("decided.csv")
    command = ["hidec", "review", str(model), str(path), "--out", str(decided)]
    log.warning(
        f"wrote {path}: {counted(rows, 'row')} in need of a new label, and so not learnt."
        f" Decide them with `{shlex.join(command)}`, and then train again with {decided} as the"
        " last table"
    )
