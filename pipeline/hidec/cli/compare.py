"""hidec compare."""

from itertools import takewhile
from pathlib import Path

from hidec.cli.comparison_report import show_report, summary
from hidec.cli.evaluate import read_test_rows
from hidec.cli.terminal import show, show_json
from hidec.core.decoding import Prediction
from hidec.core.errors import counted, listing
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.core.progress import single_bar
from hidec.core.taxonomy import Steps, Taxonomy, rows_of
from hidec.core.texts import Texts
from hidec.evaluation.comparison import Comparison
from hidec.ingest.columns import has, texts_of
from hidec.ingest.relabelling.mapping import Relabelling, read_relabelling
from hidec.ingest.rows import RELABEL_ADVICE, Row
from hidec.io import cells
from hidec.io.outputs import Outputs
from hidec.io.table import Table
from hidec.predict.predictor import Predictor


def run(
    first: Path,
    second: Path,
    data: Path,
    given: Layout,
    out: Path | None,
    as_json: bool,
    relabel: Path | None,
) -> None:
    outputs = Outputs("compare", reads=[data, relabel], tables=[out])
    a, b = Predictor.load(first), Predictor.load(second)
    old, new = a.model.taxonomy, b.model.taxonomy
    relabelling = read_relabelling(relabel, new, given.encoding) if relabel else None
    rows, table = read_test_rows(data, given, b, relabelling)
    texts = [row.text for row in rows]
    prediction_a = _predict("A", a, _texts_for(a, table, given, b.columns) or texts)
    prediction_b = _predict("B", b, texts)
    _warn_of_copies(prediction_a, prediction_b)

    gold = [[_in_full(path, new, old) for path in row.paths] for row in rows]
    _warn_of_strays(rows, gold, {"B": new} if relabelling else {"A": old, "B": new})
    found = Comparison.of_paths(
        new, gold, _answers(old, prediction_a, relabelling), _answers(new, prediction_b)
    )
    if as_json:
        show_json(cells.as_json(summary(found)))
    else:
        show(f"A is {first} and B is {second}, on {counted(len(rows), 'row')}.")
        show_report(found, rows)
    if out:
        with outputs:
            outputs.table(out, [_changed_rows(found, table)])
        log.info(f"wrote {out}: {counted(len(found.changes), 'row')}")


def _texts_for(a: Predictor, table: Table, given: Layout, b: Layout) -> list[str] | None:
    """A may have learnt from other columns than B, such as the title without the description."""
    own = a.columns.text
    if given.text or own in ([], b.text) or not all(has(table, name) for name in own):
        return None
    log.info(f"A reads its text from {' + '.join(map(repr, own))}")
    return texts_of(table, a.columns)


def _predict(name: str, predictor: Predictor, texts: list[str]) -> Prediction:
    with single_bar(f"predicting with {name}") as report:
        return predictor.model.predict(Texts.of(texts), report)


def _in_full(path: Steps, *trees: Taxonomy) -> Steps:
    """A label may be given by an id, which perhaps only one of the models knows."""
    return next((tree.paths[node] for tree in trees if (node := tree.find(path))), path)


def _answers(
    tree: Taxonomy, prediction: Prediction, relabelling: Relabelling | None = None
) -> list[list[Steps]]:
    """An answer whose node was split stops above the parts, as it cannot tell them apart."""
    ends = [[tree.paths[node] for node in row] for row in rows_of(tree.deepest(prediction.sets))]
    if not relabelling:
        return ends
    moved = ((_shared_start(relabelling.paths(path)) for path in row) for row in ends)
    return [list(filter(None, row)) for row in moved]


def _shared_start(paths: list[Steps]) -> Steps:
    levels = zip(*paths, strict=False)
    return tuple(names[0] for names in takewhile(lambda names: len({*names}) == 1, levels))


def _warn_of_copies(*predictions: Prediction) -> None:
    """Far more copies than the other model has are a sign too: it may have learnt some rows."""
    known = zip("AB", (prediction.has_duplicate for prediction in predictions), strict=True)
    shares = {
        name: has_duplicate.mean() for name, has_duplicate in known if has_duplicate is not None
    }
    for name, share in shares.items():
        if share > min(0.5, min(shares.values()) + 0.1):
            log.warning(
                f"warning: {share:.1%} of these rows have a near-duplicate in {name}'s training."
                " If it was trained on them, its scores are too high: see train --hold-out"
            )


def _warn_of_strays(rows: list[Row], gold: list[list[Steps]], trees: dict[str, Taxonomy]) -> None:
    for name, tree in trees.items():
        pairs = zip(rows, gold, strict=True)
        if strays := [row.place for row, paths in pairs if not all(map(tree.find, paths))]:
            log.warning(
                f"warning: {name} lacks a label of {counted(len(strays), 'row')}:"
                f" {listing(strays)}. {RELABEL_ADVICE}"
            )


def _changed_rows(found: Comparison, table: Table) -> Table:
    changed = list(found.changes)
    gold, a, b = found.paths(changed)
    rows = table.holding([(table.numbers[n], table.rows[n]) for n in changed])
    return rows.with_columns(
        {"gold": gold, "predicted_a": a, "predicted_b": b, "change": list(found.changes.values())}
    )
