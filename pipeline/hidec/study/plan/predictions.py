"""A row of `tables` that is not trained here, but names a folder of another system's answers."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hidec.core.errors import DataError, SettingsError
from hidec.core.settings import Settings, check_choice
from hidec.io.formats import is_table
from hidec.study.plan.rows import ROWS, TABLES
from hidec.study.stages import OWN, Part

PREDICTIONS = "predictions"
"""The key that makes such a row, and its kind in the findings."""
_SEED_FILE = re.compile(r"seed-(\d+)(\.[a-z]\w*){1,2}", re.I)


class PredictionsRow(Settings):
    predictions: str
    """A folder in data/own/. A bare name is enough."""
    title: str
    table: str

    @property
    def folder(self) -> Path:
        given = Path(self.predictions)
        return OWN / given if len(given.parts) == 1 else given

    def files(self) -> dict[int, Path]:
        """By seed. A table with another name is refused, as it may be a misnamed seed."""
        folder, found = self.folder, dict[int, Path]()
        if not folder.resolve().is_relative_to(OWN.resolve()):
            raise DataError(f"DVC would not notice changes to {folder}; copy it into {OWN}")
        for path in filter(is_table, sorted(folder.glob("[!.~]*"))):
            if not (match := _SEED_FILE.fullmatch(path.name)):
                raise DataError(f"{path} is not named as a seed's file is, such as seed-1.jsonl")
            if (first := found.setdefault(int(match[1]), path)) != path:
                raise DataError(f"{first} and {path} are the same seed; keep one of them")
        if not found:
            raise DataError(f"{folder} has no file of predictions, such as seed-1.jsonl")
        return dict(sorted(found.items()))


def predictions_rows(
    part: str, given: Mapping[str, Mapping[str, Any]], where: str
) -> dict[str, PredictionsRow]:
    """Those among the rows that a profile gives for a part."""
    rows = {}
    for name in [name for name in given if PREDICTIONS in given[name]]:
        if name in ROWS[part]:
            raise SettingsError(f"{where}.{name} is a paper's row; give predictions another name")
        defaults = {"title": name, "table": TABLES[part][0]}
        rows[name] = PredictionsRow.parse({**defaults, **given[name]}, f"{where}.{name}")
        tables = [table for table in TABLES[part] if table != "table5"]  # HiDEC's own ablations
        check_choice(f"table in {where}.{name}", rows[name].table, tables)
    return rows


def planned_predictions(part: Part) -> dict[str, PredictionsRow]:
    return {name: PredictionsRow.parse(x) for name, x in part.read("plan", PREDICTIONS).items()}
