"""The `hidec` command's arguments. Imports wait inside the commands, so that --help is instant."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from hidec import __version__
from hidec.core.logs import command_line, log

if TYPE_CHECKING:
    from hidec.ingest.columns import Columns

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Classify text into a taxonomy."""


def _titles(flag: str, holds: str) -> Any:
    return Option(flag, metavar="TITLE", help=f"A column of {holds} Found if left out.")


Data = Annotated[Path, Argument(help="A table: CSV, TSV, JSONL, JSON, Parquet or xlsx.")]
Folder = Annotated[Path, Argument(help="A model folder.")]
TextColumns = Annotated[list[str] | None, _titles("--text-column", "text; repeat it to join.")]
LabelColumns = Annotated[list[str] | None, _titles("--label-column", "paths or ids; may repeat.")]
LevelColumns = Annotated[list[str] | None, _titles("--level-column", "one level; repeat it.")]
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
TaxonomyFile = Annotated[
    Path | None, Option(help="A file of paths, parents or codes; or OBO or SKOS.")
]
NamesFile = Annotated[Path | None, Option(help="A file with the names of labels that are numbers.")]
ValFile = Annotated[Path | None, Option(help="A table of the validation rows.")]
GroupColumn = Annotated[
    str | None,
    Option(metavar="TITLE", help="A column, such as a product's id, whose rows no split may part."),
]


def _columns(*values: list[str] | str | bool | None) -> "Columns":
    """In the order of its fields."""
    from hidec.ingest.columns import Columns

    return Columns.parse(dict(zip(Columns.model_fields, values, strict=True)))


@app.command()
def check(
    data: Data,
    val: ValFile = None,
    test: Annotated[Path | None, Option(help="A table of the test rows.")] = None,
    taxonomy: TaxonomyFile = None,
    label_names: NamesFile = None,
    out: Annotated[Path | None, Option(help="A table to write, with every finding.")] = None,
    group_column: GroupColumn = None,
    text: TextColumns = None,
    labels: LabelColumns = None,
    levels: LevelColumns = None,
    separator: Separator = None,
    joiner: Joiner = None,
    drop: DropLabels = None,
    merge: MergeSpellings = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Audit a labelled table before training."""
    with command_line():
        from hidec.cli.check import run
        from hidec.ingest.taxonomy_files import TaxonomyFiles

        columns = _columns(text, labels, levels, separator, joiner, sheet, encoding, drop, merge)
        run(
            {"train": data, "val": val, "test": test},
            columns,
            TaxonomyFiles(taxonomy, label_names),
            out,
            group_column,
        )


@app.command()
def train(
    data: Data,
    out: Annotated[Path, Option(help="The model folder to write.")],
    val: ValFile = None,
    recipe: Annotated[
        str,
        Option(help="auto, hybrid, hidec-plus or bilstm; or pretrained or paper, which download."),
    ] = "auto",
    seed: Annotated[int, Option(help="Fixes the validation rows and the training.")] = 1,
    taxonomy: TaxonomyFile = None,
    label_names: NamesFile = None,
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting, such as stack.c=2."),
    ] = None,
    hold_out: Annotated[
        Path | None,
        Option(help="Keep a tenth of the rows out, and write them here to evaluate on."),
    ] = None,
    group_column: GroupColumn = None,
    text: TextColumns = None,
    labels: LabelColumns = None,
    levels: LevelColumns = None,
    separator: Separator = None,
    joiner: Joiner = None,
    drop: DropLabels = None,
    merge: MergeSpellings = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Train on a table and write a model folder.

    If it is interrupted, the same command resumes.
    """
    with command_line():
        from hidec.cli.train import assignment, run
        from hidec.ingest.taxonomy_files import TaxonomyFiles
        from hidec.runs.fit import Training

        training = Training(recipe, seed, dict(map(assignment, changes or [])))
        columns = _columns(text, labels, levels, separator, joiner, sheet, encoding, drop, merge)
        known = TaxonomyFiles(taxonomy, label_names)
        run(data, val, columns, known, training, out, hold_out, group_column)


@app.command()
def evaluate(
    model: Folder,
    data: Data,
    out: Annotated[Path | None, Option(help="An HTML page to write, with the details.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    text: TextColumns = None,
    labels: LabelColumns = None,
    levels: LevelColumns = None,
    separator: Separator = None,
    joiner: Joiner = None,
    drop: DropLabels = None,
    merge: MergeSpellings = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Score a model on labelled rows.

    If a split column marks some rows as test, only those count.
    """
    with command_line():
        from hidec.cli.evaluate import run

        columns = _columns(text, labels, levels, separator, joiner, sheet, encoding, drop, merge)
        run(model, data, columns, out, as_json)


@app.command()
def predict(
    model: Folder,
    data: Annotated[
        Path | None, Argument(help="A table. Without it, --text or standard input is one text.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="The table to write. Without it, JSON lines are printed.")
    ] = None,
    text: Annotated[str | None, Option(help="One text to classify.")] = None,
    precision: Annotated[
        float | None,
        Option(
            help="Shorten or withhold answers until this share, such as 0.95, has no wrong node."
        ),
    ] = None,
    top_k: Annotated[int, Option(help="Add the next best paths, up to so many in all.")] = 1,
    under: Annotated[
        str | None, Option(metavar="PATH", help="Answer only with this node or those below it.")
    ] = None,
    ids: Annotated[bool, Option("--ids", help="Add the ids of the taxonomy file.")] = False,
    by_level: Annotated[bool, Option("--by-level", help="Add a column for each level.")] = False,
    titles: TextColumns = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
) -> None:
    """Add `predicted` and `confidence` to every row of a table."""
    with command_line():
        from hidec.cli.predict import run

        columns = _columns(titles, None, None, None, None, sheet, encoding, None, False)
        asked = {"precision": precision, "top_k": top_k, "under": under}
        run(model, data, text, out, columns, **asked, ids=ids, by_level=by_level)


@app.command()
def explain(
    model: Folder,
    text: Annotated[str | None, Argument(help="Without it, standard input is read.")] = None,
) -> None:
    """Show a text's decision at each level, and the words behind it."""
    with command_line():
        from hidec.cli.explain import run

        run(model, text)


@app.command()
def serve(
    model: Folder,
    host: Annotated[str, Option(help="0.0.0.0 lets other machines connect.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
    workers: Annotated[int, Option(min=1, help="Processes; at most one for each core.")] = 1,
    token: Annotated[
        str,
        Option(envvar="HIDEC_TOKEN", show_default=False, help="A bearer token to ask clients for."),
    ] = "",
    max_rows: Annotated[int, Option(min=1, help="The most texts in a request.")] = 1_000,
    max_bytes: Annotated[int, Option(min=1, help="The largest body of a request.")] = 2_000_000,
) -> None:
    """Answer over HTTP, with a page to try the model on.

    A model that is replaced on disk is taken up without a restart.
    """
    with command_line():
        from hidec.cli.serve import run
        from hidec.server.policy import Policy

        run(model, host, port, workers, Policy(max_rows, max_bytes, token.strip()))


@app.command()
def init(folder: Annotated[Path, Argument(help="A new or empty folder.")]) -> None:
    """Make a DVC project with the whole pipeline."""
    with command_line():
        from hidec.cli.project import create

        is_committed = create(folder)
        log.info(f"made {folder}; put your tables in its data/own/, and run `dvc repro` there")
        if not is_committed:
            log.warning(
                "git could not make the first commit, which `dvc exp run` needs: run `git commit`"
            )
