"""A corpus that comes as one file for each split."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from hidec.core.corpus import SPLITS
from hidec.core.errors import DataError, listing
from hidec.core.taxonomy import Taxonomy
from hidec.ingest.columns import Columns
from hidec.ingest.groups import with_groups
from hidec.ingest.plain import SPLIT_NAMES, Labelled, Row, finished, read_labelled, read_rows
from hidec.io.formats import is_table


def read_splits(
    files: Mapping[str, Path | None],
    given: Columns,
    known: Taxonomy | None,
    group_column: str | None = None,
) -> Labelled:
    """The training file's table and columns, with the rows of all files. Its own come first."""
    paths = {side: path for side in SPLITS if (path := files.get(side))}
    if len(paths) == 1:
        return with_groups(read_labelled(paths["train"], given, known), group_column)
    first = read_rows(paths["train"], given, known)
    # A small file may be too little to find the separator from.
    alike = given.model_copy(update={"separator": first.columns.separator})
    names_differ = len({path.name for path in paths.values()}) == len(paths)
    rows = []
    for side, path in paths.items():
        labelled = first if side == "train" else read_rows(path, alike, known, first.columns)
        own = with_groups(labelled, group_column).rows
        if not any(row.is_usable or row.fault for row in own):
            raise DataError(f"{path} has no row with both a text and a label")
        rows += [_marked(row, path.name if names_differ else str(path), side) for row in own]
    return finished(first._replace(rows=rows), known)


def _marked(row: Row, file: str, side: str) -> Row:
    """Only the training file may set some of its rows aside."""
    if side != "train" and row.split not in ("", side):
        row = replace(row, paths=[], fault=f"it is marked {row.split} in the {side} file")
    return replace(row, place=f"{file} {row.place}", split=row.split or side)


def split_files(folder: Path) -> dict[str, Path | None]:
    """A word in a table's name tells its split, as in `wos_dev.json` or `cooking.train`."""
    found: dict[str, list[Path]] = {side: [] for side in SPLITS}
    for path in filter(is_table, sorted(folder.glob("[!.~]*"))):
        words = re.findall("[a-z]+", path.name.lower())
        if sides := [SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES]:
            found[sides[-1]].append(path)
    if not found["train"]:
        raise DataError(f"{folder} has no table with `train` in its name, such as train.json")
    return {side: only(paths, f"{side} files") for side, paths in found.items()}


def only(paths: list[Path], what: str) -> Path | None:
    if len(paths) > 1:
        names = listing(path.name for path in paths)
        raise DataError(f"{paths[0].parent} has several {what} ({names}); keep one of them there")
    return paths[0] if paths else None
