"""hidec evaluate."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from hidec.cli import diagnosis_page as page
from hidec.cli.terminal import show, show_json, show_table
from hidec.core.decoding import Prediction
from hidec.core.errors import DataError, counted, listing
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.core.progress import single_bar
from hidec.core.taxonomy import Taxonomy
from hidec.evaluation.diagnosis import Diagnosis
from hidec.ingest.export import verbatim
from hidec.ingest.relabelling.mapping import Relabelling, read_relabelling
from hidec.ingest.rows import RELABEL_ADVICE, Row, check_readable, corpus_of, usable
from hidec.ingest.sources import Tables
from hidec.io.cells import as_json
from hidec.io.outputs import Outputs
from hidec.io.table import Table
from hidec.predict.predictor import Predictor


def run(
    folder: Path,
    data: Path,
    given: Layout,
    out: Path | None,
    only_json: bool,
    relabel: Path | None,
) -> None:
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise DataError(f"the name {out} must end in .html")
    outputs = Outputs("evaluate", reads=[data, relabel])
    if out:
        outputs.claim(out)
    predictor = Predictor.load(folder)
    model = predictor.model
    relabelling = read_relabelling(relabel, model.taxonomy, given.encoding) if relabel else None
    rows, _ = read_test_rows(data, given, model.taxonomy, predictor.columns, relabelling)
    if strays := [row.place for row in rows if not all(map(model.taxonomy.find, row.paths))]:
        log.warning(
            f"the model lacks a label of {counted(len(strays), 'row')}: {listing(strays)}"
            f". {RELABEL_ADVICE}"
        )
    tree = model.taxonomy.extended(path for row in rows for path in row.paths)
    corpus = corpus_of(rows, tree)
    with single_bar("predicting") as report:
        prediction = _moved(
            model.predict(corpus.texts, report, with_probabilities=True), model.taxonomy, tree
        )
    found = Diagnosis(tree, corpus.labels, prediction, model.calibration)
    if warning := _warning(found):
        log.warning(f"warning: {warning}")
    if only_json:
        show_json(as_json({"rows": len(rows), **found.scores}))
    else:
        for number, table in enumerate(page.overview(found)):
            if number:
                show()
            show_table(table.header, table.rows)
    if out:
        html = page.html(found, model, corpus, f"{folder} on {data}", warning)
        with outputs, outputs.file(out) as draft:
            draft.write_text(html, encoding="utf-8", newline="\n")
        log.info(f"wrote {out}")


def read_test_rows(
    data: Path, given: Layout, known: Taxonomy | None, earlier: Layout, relabel: Relabelling | None
) -> tuple[list[Row], Table]:
    """The rows to score, read as the model's own were, and their part of the table. `relabel`
    brings old labels up to date, and leaves out the rows of dropped and split nodes."""
    dataset = Tables([data]).read(given, known, relabel, earlier)
    check_readable(rows := dataset.rows)
    every = rows + dataset.set_aside
    if any(row.split == "test" for row in every):
        rows = [row for row in rows if row.split == "test"]
        log.info(f"scoring the {counted(len(rows), 'row')} marked test, of {len(every):,}")
    rows = usable(rows)
    return rows, verbatim(rows, dataset.sources[0].table)


def _moved(prediction: Prediction, source: Taxonomy, target: Taxonomy) -> Prediction:
    """Into a taxonomy that has more nodes."""
    nodes = np.array([target.node_index[path] for path in source.paths])

    def moved(x: csr_array) -> csr_array:
        return csr_array((x.data, nodes[x.indices], x.indptr), (x.shape[0], len(target)))

    return replace(
        prediction,
        sets=moved(prediction.sets),
        node_probabilities=moved(prediction.node_probabilities),
    )


def _warning(found: Diagnosis) -> str | None:
    if not (known := found.calibration):
        return "this model has no calibration; train it again"
    if (has_duplicate := found.prediction.has_duplicate) is not None:
        is_high = has_duplicate.mean() > 0.5
        sign = f"{has_duplicate.mean():.1%} of these rows have a near-duplicate in training"
    elif not known.rows:
        return "this model has no calibration, as it had no labelled rows to hold out"
    else:
        exact, usual = found.right.mean(), known.exact_match
        noise = math.sqrt(usual * (1 - usual) * (1 / known.rows + 1 / len(found.right)))
        is_high = exact - usual > max(3 * noise, 0.02)
        sign = f"{exact:.1%} of these rows are right, but {usual:.1%} of the validation rows were"
    advice = "If it was trained on them, the scores are too high: see train --hold-out"
    return f"{sign}. {advice}" if is_high else None
