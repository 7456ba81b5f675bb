"""The `hidec` command. Heavy imports wait inside the commands, so that --help is instant."""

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
        str, Option(help="auto (offline, any script) or paper (for a GPU).")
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
    """Train on a table and write a model folder."""
    with plain_errors():
        from hidec.classifier import Classifier
        from hidec.corpora.plain import read_rows
        from hidec.models.folder import check_replaceable
        from hidec.training.loop import advice
        from hidec.training.progress import single_bar

        settings = dict(map(_assignment, changes or []))
        check_replaceable(out)
        rows = read_rows(data)
        classifier = Classifier(recipe, seed=seed, settings=settings, taxonomy=taxonomy)
        with single_bar("training") as report:
            model = classifier._fit_rows(rows, report).model_
        classifier.save(out)
        kind = "several paths" if model.multi_label else "one path"
        say(f"wrote {out}: {len(model.taxonomy.labels):,} labels, {kind} a text")
        if hint := advice(model.curve):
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
        from hidec.corpora.table import format_of, read_table, write_table
        from hidec.training.progress import single_bar

        format_of(out)
        table = read_table(data)
        table.check_free("predicted", "confidence")
        texts, classifier = table.strings("text"), Classifier.load(model)
        with single_bar("predicting") as report:
            paths, confidence = classifier._answer(texts, report)
        answers: dict[str, Any] = {
            "predicted": paths,
            "confidence": [round(p, 4) for p in confidence],
        }
        write_table(table.with_columns(answers), out)
        say(f"wrote {out}: {len(texts):,} rows")


def _assignment(change: str) -> tuple[str, Any]:
    import yaml

    key, equals, value = change.partition("=")
    try:
        if equals:
            return key.strip(), yaml.safe_load(value)
    except yaml.YAMLError:
        pass
    raise SettingsError(f"--set takes KEY=VALUE, such as train.epochs=10, not {change!r}")
