"""The `hidec` command's arguments. Imports wait inside the commands, so that --help is instant."""

import gc
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from hidec import __version__
from hidec.cli.options import (
    TABLES_HELP,
    AsJson,
    Data,
    Device,
    Folder,
    GroupColumn,
    IdColumn,
    NamesFile,
    Port,
    Relabel,
    TaxonomyFile,
    Trust,
    ValFile,
    of_labelled_rows,
    of_texts,
    with_layout,
)
from hidec.core.logs import command_line

if TYPE_CHECKING:
    from hidec.core.layout import Layout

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
    gc.set_threshold(100_000)  # by default, the collector searches a table's rows again and again


@app.command()
@with_layout(of_labelled_rows)
def check(
    given: "Layout",
    data: Annotated[list[Path], Argument(help=TABLES_HELP)],
    val: ValFile = None,
    test: Annotated[Path | None, Option(help="A table of the test rows.")] = None,
    taxonomy: TaxonomyFile = None,
    label_names: NamesFile = None,
    relabel: Relabel = None,
    out: Annotated[Path | None, Option(help="A table to write, with every finding.")] = None,
    id_column: IdColumn = None,
    group_column: GroupColumn = None,
) -> None:
    """Audit labelled tables before training."""
    from hidec.cli.check import run
    from hidec.ingest.sources import Tables
    from hidec.ingest.taxonomies.files import TaxonomyFiles

    tables = Tables(data, val, test, id_column, group_column)
    run(tables, given, TaxonomyFiles(taxonomy, label_names), relabel, out)


@app.command()
@with_layout(of_labelled_rows)
def train(
    given: "Layout",
    out: Annotated[Path, Option(help="The model folder to write.")],
    data: Annotated[list[Path] | None, Argument(help=TABLES_HELP)] = None,
    val: ValFile = None,
    recipe: Annotated[
        str,
        Option(
            help="auto, hybrid, hidec-plus or bilstm; or semantic, pretrained or paper, which"
            " download."
        ),
    ] = "auto",
    seed: Annotated[int, Option(help="Fixes the validation rows and the training.")] = 1,
    taxonomy: TaxonomyFile = None,
    label_names: NamesFile = None,
    relabel: Relabel = None,
    unlabelled: Annotated[
        Path | None, Option(help="A table of texts without labels, for the recipe semantic.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting, such as stack.c=2."),
    ] = None,
    hold_out: Annotated[
        Path | None,
        Option(help="Keep a tenth of the rows out, and write them here to evaluate on."),
    ] = None,
    force: Annotated[
        bool,
        Option("--force", help="Replace a model even by a far smaller or less accurate one."),
    ] = False,
    id_column: IdColumn = None,
    group_column: GroupColumn = None,
    device: Device = "auto",
) -> None:
    """Train on tables and write a model folder.

    With --recipe semantic, --taxonomy alone is enough. If it is interrupted, the same command
    resumes.
    """
    from hidec.cli.train import run
    from hidec.core.settings_yaml import assignment
    from hidec.ingest.sources import Tables
    from hidec.ingest.taxonomies.files import TaxonomyFiles
    from hidec.train.fit import Training

    training = Training(recipe, seed, dict(map(assignment, changes or [])))
    tables = Tables(data or [], val, None, id_column, group_column)
    known = TaxonomyFiles(taxonomy, label_names)
    run(tables, given, known, relabel, unlabelled, training, out, hold_out, force)


@app.command()
def restore(model: Folder) -> None:
    """Bring back the model that the last training replaced.

    The two change places, so running it again undoes it.
    """
    with command_line():
        from hidec.train import succession

        succession.restore(model)


@app.command()
@with_layout(of_labelled_rows)
def evaluate(
    given: "Layout",
    model: Folder,
    data: Data,
    out: Annotated[Path | None, Option(help="An HTML page to write, with the details.")] = None,
    as_json: AsJson = False,
    relabel: Relabel = None,
    device: Device = "auto",
    trust: Trust = None,
) -> None:
    """Score a model on labelled rows.

    If a split column marks some rows as test, only those count.
    """
    from hidec.cli.evaluate import run

    run(model, data, given, out, as_json, relabel)


@app.command()
@with_layout(of_labelled_rows)
def compare(
    given: "Layout",
    first: Annotated[
        Path, Argument(metavar="A", help="A model folder, or a table of predictions.")
    ],
    second: Annotated[Path, Argument(metavar="B", help="Another, such as its successor.")],
    data: Data,
    out: Annotated[
        Path | None, Option(help="A table to write, with the rows whose answer changed.")
    ] = None,
    as_json: AsJson = False,
    relabel: Relabel = None,
    taxonomy: Annotated[
        Path | None, Option(help="A taxonomy file or a model folder, with the predicted labels.")
    ] = None,
    id_column: Annotated[
        str | None,
        Option(metavar="HEADER", help="What matches predictions to rows, if it is not `id`."),
    ] = None,
    device: Device = "auto",
    trust: Trust = None,
) -> None:
    """Score two models on the same rows, and show what changed."""
    from hidec.cli.compare import run

    run(first, second, data, given, out, as_json, relabel, taxonomy, id_column)


@app.command()
@with_layout(of_texts)
def predict(
    given: "Layout",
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
    device: Device = "auto",
    trust: Trust = None,
) -> None:
    """Add `predicted` and `confidence` to every row of a table."""
    from hidec.cli.predict import run

    asked = {"precision": precision, "top_k": top_k, "under": under}
    run(model, data, text, out, given, **asked, ids=ids, by_level=by_level)


@app.command()
@with_layout(of_texts)
def suggest(
    given: "Layout",
    model: Folder,
    data: Data,
    out: Annotated[Path, Option(help="The table to write.")],
    rows: Annotated[int, Option(min=1, help="How many rows to choose.")] = 100,
    skip: Annotated[
        list[Path] | None,
        Option(metavar="TABLE", help="A table of rows that are labelled already; may repeat."),
    ] = None,
    seed: Annotated[int, Option(min=0, help="Fixes the choice.")] = 1,
    device: Device = "auto",
    trust: Trust = None,
) -> None:
    """Choose the rows that are most worth labelling."""
    from hidec.cli.suggest import run

    run(model, data, out, given, rows, skip or [], seed)


@app.command()
@with_layout(of_labelled_rows)
def review(
    given: "Layout",
    model: Folder,
    data: Data,
    out: Annotated[Path, Option(help="The table of your decisions, which `hidec train` reads.")],
    port: Port = 8001,
    mislabelled: Annotated[
        bool, Option("--mislabelled", help="Walk the rows whose labels are most likely wrong.")
    ] = False,
    device: Device = "auto",
    trust: Trust = None,
) -> None:
    """Accept or correct answers, row by row, on a local page."""
    from hidec.cli.review import run

    run(model, data, out, given, port, mislabelled)


@app.command()
def explain(
    model: Folder,
    text: Annotated[str | None, Argument(help="Without it, standard input is read.")] = None,
    device: Device = "auto",
    trust: Trust = None,
) -> None:
    """Show a text's decision at each level, and the words behind it."""
    with command_line():
        from hidec.cli.explain import run

        run(model, text)


@app.command()
def serve(
    model: Folder,
    host: Annotated[str, Option(help="0.0.0.0 lets other machines connect.")] = "127.0.0.1",
    port: Port = 8000,
    workers: Annotated[int, Option(min=1, help="Processes; at most one for each core.")] = 1,
    token: Annotated[
        str,
        Option(
            envvar="HIDEC_TOKEN",
            show_default=False,
            help="A bearer token to ask clients for, required off loopback; none lets anyone in.",
        ),
    ] = "",
    max_rows: Annotated[int, Option(min=1, help="The most texts in a request.")] = 1_000,
    max_bytes: Annotated[int, Option(min=1, help="The largest body of a request.")] = 2_000_000,
    device: Device = "auto",
    trust: Trust = None,
) -> None:
    """Answer over HTTP, with a page to try the model on.

    A model that is replaced on disk is taken up without a restart.
    """
    with command_line():
        from hidec.cli.serve import run

        run(model, host, port, workers, token, max_rows, max_bytes)


@app.command()
def init(folder: Annotated[Path, Argument(help="A new or empty folder.")]) -> None:
    """Make a DVC project with the whole pipeline."""
    with command_line():
        from hidec.cli.project import create

        create(folder)
