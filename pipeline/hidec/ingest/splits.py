"""A corpus that comes as one file for each split."""

import re
from pathlib import Path

from hidec.core.corpus import SPLITS
from hidec.core.errors import DataError, listing
from hidec.ingest.rows import SPLIT_NAMES
from hidec.io.formats import is_table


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
