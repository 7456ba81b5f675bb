"""hidec compare. Either side is a model folder, or a table of predictions."""

from itertools import takewhile
from pathlib import Path
from typing import cast

from hidec.cli.comparison_report import show_report, summary
from hidec.cli.evaluate import read_test_rows
from hidec.cli.terminal import show, show_json
from hidec.core.decoding import Prediction
from hidec.core.errors import SettingsError, counted, listing
from hidec.core.layout import UNSET, Layout
from hidec.core.logs import log
from hidec.core.progress import single_bar
from hidec.core.taxonomy import Bools, NodeSets, Steps, Taxonomy, rows_of
from hidec.core.texts import Texts
from hidec.evaluation.comparison import Comparison
from hidec.ingest.predictions import ID, Predictions, ids_of
from hidec.ingest.relabelling.mapping import Relabelling, read_relabelling
from hidec.ingest.rows import RELABEL_ADVICE, Row, Source, parse
from hidec.ingest.taxonomies.files import read_taxonomy
from hidec.io import cells
from hidec.io.columns import columns_to_join, has, texts_of
from hidec.io.formats import is_table
from hidec.io.outputs import Outputs
from hidec.io.table import Table
from hidec.predict.predictor import Predictor

TAXONOMY_ADVICE = ". --taxonomy names a file or a model folder with all the labels"


def run(
    first: Path,
    second: Path,
    data: Path,
    given: Layout,
    out: Path | None,
    as_json: bool,
    relabel: Path | None,
    taxonomy: Path | None,
    id_column: str | None,
) -> None:
    outputs = Outputs("compare", reads=[first, second, data, relabel, taxonomy], tables=[out])
    sides = {"A": _open(first), "B": _open(second)}
    models = {name: side for name, side in sides.items() if isinstance(side, Predictor)}
    trees = {name: predictor.model.taxonomy for name, predictor in models.items()}
    listed = _read_taxonomy(taxonomy, given.encoding) if taxonomy else None
    if relabel and not (listed or "B" in trees):
        raise SettingsError("--relabel needs the new labels: B must be a model, or add --taxonomy")
    new = trees.get("B") or listed or trees.get("A")
    relabelling = read_relabelling(relabel, new, given.encoding) if relabel else None
    columns = [UNSET, *(predictor.columns for predictor in models.values())][-1]
    rows, table = read_test_rows(data, given, new, columns, relabelling)
    source = cast(Source, rows[0].source)
    new = new or Taxonomy.from_paths(path for row in parse(*source) for path in row.paths)
    gold = [[_in_full(path, new, *trees.values()) for path in row.paths] for row in rows]

    answers, duplicates = {}, {}
    for name, side in sides.items():
        moves = relabelling if name == "A" else None
        if isinstance(side, Predictor):
            texts = _texts_for(side, table, given, columns) or [row.text for row in rows]
            prediction = _predict(name, side, texts)
            tree, sets, duplicates[name] = trees[name], prediction.sets, prediction.has_duplicate
        else:
            known = (moves and (moves.old or moves.both)) or listed or new
            tree = known.extended(path for paths in gold for path in paths)
            sets = _matched(side, source, rows, id_column).sets(tree, TAXONOMY_ADVICE)
        answers[name] = _answers(tree, sets, moves)
    _warn_of_duplicates(duplicates)
    _warn_of_strays(rows, gold, {"B": new} if relabelling else trees)

    found = Comparison.of_paths(new, gold, answers["A"], answers["B"])
    if as_json:
        show_json(cells.as_json(summary(found)))
    else:
        show(f"A is {first} and B is {second}, on {counted(len(rows), 'row')}.")
        show_report(found, rows)
    if out:
        with outputs:
            outputs.table(out, [_changed_rows(found, table)])
        log.info(f"wrote {out}: {counted(len(found.changes), 'row')}")


def _open(path: Path) -> Predictor | Predictions:
    return Predictions.read(path) if path.is_file() or is_table(path) else Predictor.load(path)


def _read_taxonomy(path: Path, encoding: str | None) -> Taxonomy:
    return Predictor.load(path).model.taxonomy if path.is_dir() else read_taxonomy(path, encoding)


def _matched(
    file: Predictions, source: Source, rows: list[Row], id_column: str | None
) -> Predictions:
    """The file's answers to these rows. It may also answer the table's other rows."""
    indices = [row.index for row in rows]
    if not (id_column or (source.table.has(ID) and file.table.has(ID))):
        return file.by_position(source, indices)
    ids = ids_of(source.table, id_column or ID)
    scored = [ids[index] for index in indices]
    return file.by_id(scored, id_column or ID, unscored={*ids} - {*scored})


def _texts_for(a: Predictor, table: Table, given: Layout, b: Layout) -> list[str] | None:
    """A may have learnt from other columns than B, such as the title without the description."""
    learnt = a.columns.text
    if not (given.text or learnt[1:] or any(has(table, name) for name in learnt)):
        return None
    own = columns_to_join(table, learnt, given.text)
    if not given.text and learnt != b.text:
        log.info(f"A reads its text from {' + '.join(map(repr, own))}")
    return texts_of(table, Layout(text=own))


def _predict(name: str, predictor: Predictor, texts: list[str]) -> Prediction:
    with single_bar(f"predicting with {name}") as report:
        return predictor.model.predict(Texts.of(texts), report)


def _in_full(path: Steps, *trees: Taxonomy) -> Steps:
    """A label may be given by an id, which perhaps only one of the models knows."""
    return next((tree.paths[node] for tree in trees if (node := tree.find(path))), path)


def _answers(tree: Taxonomy, sets: NodeSets, relabelling: Relabelling | None) -> list[list[Steps]]:
    """An answer whose node was split stops above the parts, as it cannot tell them apart."""
    ends = [[tree.paths[node] for node in row] for row in rows_of(tree.deepest(sets))]
    if not relabelling:
        return ends
    moved = ((_shared_start(relabelling.paths(path)) for path in row) for row in ends)
    return [list(filter(None, row)) for row in moved]


def _shared_start(paths: list[Steps]) -> Steps:
    levels = zip(*paths, strict=False)
    return tuple(names[0] for names in takewhile(lambda names: len({*names}) == 1, levels))


def _warn_of_duplicates(duplicates: dict[str, Bools | None]) -> None:
    """A model has probably learnt from these rows if most of them have a near-duplicate in its
    training rows, or if far more do than for the other model."""
    shares = {name: rows.mean() for name, rows in duplicates.items() if rows is not None}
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
