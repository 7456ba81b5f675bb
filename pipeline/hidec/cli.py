"""The `hidec` command. Heavy imports wait inside the commands, so that --help is instant."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from hidec.errors import SettingsError, plain_errors, say

app = typer.Typer(
    help="Classify text into a taxonomy.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
def train(
    data: Annotated[Path, Argument(help="JSONL or CSV with text, labels and optionally split.")],
    out: Annotated[Path, Option(help="The model folder to write.")],
    recipe: Annotated[
        str,
        Option(help="auto (offline), pretrained (downloads an encoder; slower), paper or bilstm."),
    ] = "auto",
    seed: Annotated[int, Option(help="Fixes the validation rows and the training.")] = 1,
    taxonomy: Annotated[
        Path | None, Option(help="One path a line, or a table of id, parent and name.")
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Change a setting, such as train.epochs=10."),
    ] = None,
) -> None:
    """Train on a table and write a model folder. If interrupted, the same command resumes."""
    with plain_errors():
        from hidec.classifier import Classifier
        from hidec.corpora.plain import read_rows
        from hidec.models import identity
        from hidec.models.folder import check_replaceable
        from hidec.training import cluster
        from hidec.training.progress import silent, single_bar

        settings = dict(map(_assignment, changes or []))
        check_replaceable(out)
        rows = read_rows(data)
        classifier = Classifier(recipe, seed=seed, settings=settings, taxonomy=taxonomy)
        workspace = Path(f"{out.resolve()}.unfinished")
        with cluster.joined(), single_bar("training") as report:
            leads = cluster.rank() == 0
            model = classifier._fit_rows(rows, report if leads else silent, workspace).model_
        if not leads:
            return
        classifier.save(out)
        identity.clear(workspace)
        kind = "several paths" if model.multi_label else "one path"
        say(f"wrote {out}: {len(model.taxonomy.labels):,} labels, {kind} a text")
        if hint := model.advice():
            say(hint)


@app.command()
def predict(
    model: Annotated[Path, Argument(help="A model folder.")],
    data: Annotated[Path, Argument(help="JSONL or CSV with a text column.")],
    out: Annotated[Path, Option(help="The file to write: .jsonl, .csv or .tsv.")],
) -> None:
    """Write every row and column of a table, plus `predicted` and `confidence`."""
    with plain_errors():
        from hidec.classifier import Classifier
        from hidec.corpora.table import Table, TableFile, format_of, write_table
        from hidec.models.base import WINDOW
        from hidec.training.progress import Report, single_bar

        format_of(out)
        file, classifier = TableFile(data), Classifier.load(model)

        def answered(report: Report) -> Iterator[Table]:
            for number, table in enumerate(file.stretches(WINDOW)):
                table.check_free("predicted", "confidence")
                report(number * WINDOW / max(file.size, 1), "")
                paths, confidence = classifier._answer(table.strings("text"))
                rounded = [round(p, 4) for p in confidence]
                yield table.with_columns({"predicted": paths, "confidence": rounded})
            report(1, "")

        with single_bar("predicting") as report:
            write_table(answered(report), out)
        say(f"wrote {out}: {file.size:,} rows")


def _assignment(change: str) -> tuple[str, Any]:
    import yaml

    key, equals, value = change.partition("=")
    try:
        if equals:
            return key.strip(), yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise SettingsError(f"--set takes KEY=VALUE, such as train.epochs=10, not {change!r}")
