"""The arguments and options that several commands share."""

import os
from collections.abc import Callable
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from hidec.core import devices
from hidec.core.logs import command_line

if TYPE_CHECKING:
    from hidec.core.layout import Layout

Command = Callable[..., None]

Data = Annotated[Path, Argument(help="A table: CSV, TSV, JSONL, JSON, Parquet or xlsx.")]
Folder = Annotated[Path, Argument(help="A model folder.")]
TABLES_HELP = "Tables: CSV, TSV, JSONL, JSON, Parquet or xlsx. Later ones correct earlier ones."
TaxonomyFile = Annotated[
    Path | None, Option(help="A file of paths, parents or codes; or OBO or SKOS.")
]
NamesFile = Annotated[Path | None, Option(help="A file with the names of labels that are numbers.")]
ValFile = Annotated[Path | None, Option(help="A table of the validation rows.")]
GroupColumn = Annotated[
    str | None,
    Option(
        metavar="HEADER", help="A column, such as a product's id, whose rows no split may part."
    ),
]
IdColumn = Annotated[
    str | None,
    Option(metavar="HEADER", help="A column by which a later table's row replaces an earlier one."),
]
Relabel = Annotated[
    Path | None,
    Option(
        metavar="MAPPING",
        help="A table of old and new labels; or the old taxonomy or model, if both have ids.",
    ),
]
AsJson = Annotated[bool, Option("--json", help="Print the scores as JSON.")]
Port = Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")]


def _choose_device(name: str) -> str:
    """For the whole command, and so also for the workers that a server starts."""
    with command_line():
        if devices.check_name(name) != "auto":
            os.environ[devices.VARIABLE] = name
    return name


Device = Annotated[
    str,
    Option(
        callback=_choose_device,
        envvar=devices.VARIABLE,
        help="Where a network runs: auto (a CUDA GPU if there is one), cpu, cuda, cuda:N or mps.",
    ),
]


def _trust(paths: list[str] | None) -> list[str] | None:
    """For the whole command, and so also for the workers that a server starts."""
    if paths:
        os.environ["HIDEC_TRUST"] = " ".join(paths)
    return paths


Trust = Annotated[
    list[str] | None,
    Option(
        callback=_trust,
        envvar="HIDEC_TRUST",
        metavar="MODULE:CLASS",
        help="An encoder or head from outside hidec that the model may import; may repeat.",
    ),
]


def _column(flag: str, holds: str) -> Any:
    return Option(flag, metavar="HEADER", help=f"A column of {holds} Found if left out.")


TextColumns = Annotated[list[str] | None, _column("--text-column", "text; repeat it to join.")]
LabelColumns = Annotated[list[str] | None, _column("--label-column", "paths or ids; may repeat.")]
LevelColumns = Annotated[list[str] | None, _column("--level-column", "one level; repeat it.")]
Separator = Annotated[str | None, Option(help="What stands between the levels of a path.")]
Joiner = Annotated[str | None, Option(help="What stands between the paths in one cell.")]
DropLabels = Annotated[
    list[str] | None,
    Option(
        "--drop-label", metavar="NAME", help="A name, such as N/A, that is no label; may repeat."
    ),
]
MergeSpellings = Annotated[
    bool,
    Option("--merge-spellings", help="Join names that differ only in case, apostrophes or dashes."),
]
Sheet = Annotated[str | None, Option(help="The workbook's sheet.")]
Encoding = Annotated[
    str | None, Option(help="A text table's encoding, such as cp1250. Unicode needs none.")
]


def of_texts(
    text_columns: TextColumns = None, sheet: Sheet = None, encoding: Encoding = None
) -> "Layout":
    return of_labelled_rows(text_columns, sheet=sheet, encoding=encoding)


def of_labelled_rows(
    text: TextColumns = None,
    labels: LabelColumns = None,
    levels: LevelColumns = None,
    separator: Separator = None,
    joiner: Joiner = None,
    drop_labels: DropLabels = None,
    merge_spellings: MergeSpellings = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> "Layout":
    given = dict(locals())
    from hidec.core.layout import Layout

    return Layout.parse(given)


def with_layout(read: Callable[..., "Layout"]) -> Callable[[Command], Command]:
    """Offer the parameters of `read` as options, and pass its result as the command's `given`.
    Typer has no groups of options, and five commands would otherwise each list the same nine."""
    shared = signature(read).parameters

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            with command_line():
                given = read(**{name: values.pop(name) for name in shared})
                command(given=given, **values)

        own = [x for x in signature(command).parameters.values() if x.name != "given"]
        parameters = [*own, *shared.values()]
        run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {x.name: x.annotation for x in parameters}
        return run

    return decorate
