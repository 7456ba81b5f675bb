"""The command that trains a model again. `hidec train` records its inputs with the model, and
`hidec review` adds the table of decisions to them."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from hidec.core.layout import Layout
from hidec.models.trained import TrainedModel

ROWS, FILE = "ROWS", "FILE"
"""These stand for the tables and the other files whose names are not known."""
_TEST_NAME = re.compile(
    r"(?<![a-z])(test|val(id)?|eval|h[eo]ld[-_ ]?out)(s|set|ing|u?ation)?(?![a-z])"
)


def recorded(
    folder: Path,
    tables: Sequence[Path],
    files: Mapping[str, Path | None],
    columns: Mapping[str, str | None],
    changes: Mapping[str, Any],
) -> dict[str, Any]:
    """Entries for the provenance of the model in `folder`. `files` and `columns` are by flag.

    Paths are relative to the model, so they hold in any working folder and after a project moves.
    """

    def relative(path: Path) -> str:
        return os.path.relpath(path.resolve(), folder.resolve().parent)

    options = [(flag, header) for flag, header in columns.items() if header]
    options += [("--set", f"{key}={json.dumps(x, default=str)}") for key, x in changes.items()]
    inputs = {
        "tables": list(map(relative, tables)),
        "files": {flag: relative(path) for flag, path in files.items() if path},
        "options": [word for option in options for word in option],
    }
    return {"inputs": inputs}


class Retraining:
    def __init__(self, folder: Path, model: TrainedModel) -> None:
        self._folder, self._model = folder, model
        inputs = model.provenance.get("inputs", {})
        self.is_recorded = bool(inputs)
        """It is not for a model from Python, or from an earlier release."""
        self._tables = [self._found(name) or ROWS for name in inputs.get("tables", [])]
        self.files = {flag: self._found(x) or FILE for flag, x in inputs.get("files", {}).items()}
        self._options = inputs.get("options", [])
        if not inputs and model.provenance.get("rows") == 0:
            self.files = {"--taxonomy": FILE}
        elif not inputs:
            self._tables = [ROWS]

    def _found(self, name: str) -> str | None:
        path = self._folder.resolve().parent / name
        return os.path.relpath(path) if path.exists() else None

    def is_for_testing(self, table: Path) -> bool:
        """Whether the model was kept from its rows, or its name says that models should be."""
        held = (Path(self.files[x]).resolve() for x in ("--hold-out", "--val") if x in self.files)
        return table.resolve() in held or bool(_TEST_NAME.search(table.name.lower()))

    def command(self, tables: Sequence[Path], layout: Layout) -> list[str]:
        """With these tables after the model's own, as a later table corrects an earlier one.

        `layout` is that of the first of them. It is used if the model had no table before it.
        """
        added = {path.resolve(): str(path) for path in tables}
        # A table that the model has already keeps its place, but the decisions always come last.
        names = {Path(name).resolve(): name for name in self._tables} | added
        names[tables[-1].resolve()] = names.pop(tables[-1].resolve())
        words = ["hidec", "train", *names.values()]
        words += (self._model.layout if self._tables else layout).arguments()
        for key, default in (("recipe", "auto"), ("seed", 1)):
            if (value := self._model.provenance.get(key, default)) != default:
                words += [f"--{key}", str(value)]
        words += [word for option in self.files.items() for word in option]
        return [*words, *self._options, "--out", str(self._folder)]
