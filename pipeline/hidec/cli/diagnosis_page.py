"""The tables and the page of `hidec evaluate`."""

import base64
import io
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from hidec.evaluation.diagnosis import ERROR_KINDS, Diagnosis
from hidec.io.cells import PATH_JOINER
from hidec.predict.mislabelled import suspects
from hidec.render.table import BLANK, Cell, ReportTable

if TYPE_CHECKING:
    from hidec.core.corpus import Corpus
    from hidec.models.trained import TrainedModel

TITLES = {
    "exact_match": "exact match",
    "micro_f1": "Micro-F1",
    "macro_f1_present": "Macro-F1, labels of these rows",
    "macro_f1": "Macro-F1, all labels",
    "calibration_error": "calibration error",
    "auroc": "AUROC of confidence",
}
PRECISIONS = (0.8, 0.9, 0.95, 0.98, 0.99)
MOST_CONFUSIONS, MOST_SUSPECTS, LONGEST_TEXT = 25, 50, 300


def overview(found: Diagnosis) -> Iterator[ReportTable]:
    scores: list[list[Cell]] = [["rows", f"{len(found.right):,}"]]
    scores += [[title, _share(found.scores.get(key, np.nan))] for key, title in TITLES.items()]
    yield ReportTable(
        "Scores",
        ["score", "value"],
        scores,
        "F1 counts a path's every node. The calibration error is the mean gap between confidence"
        " and accuracy, in 15 bins. AUROC is the chance that a right row has more confidence than a"
        " wrong one.",
    )
    if "near_copy" in found.by_near_duplicate:
        yield _near_copies(found)
    levels: list[list[Cell]] = []
    for level, labels in found.labels.items():
        present = [label.f1 for label in labels if label.gold]
        f1 = found.scores[f"level{level}_micro_f1"], float(np.mean(present or np.nan))
        levels.append([str(level), f"{len(present):,}", *map(_share, f1)])
    yield ReportTable("Levels", ["level", "labels", "Micro-F1", "Macro-F1"], levels)
    if found.calibration:
        yield ReportTable(
            "Asking for a precision",
            ["--precision", "answered", "in full", "without a wrong node"],
            [[f"{x:g}", *map(_share, found.coverage(x)[1:])] for x in PRECISIONS],
            "The first two are shares of all rows, and the last is a share of those answered."
            " An answer that would be marked unverified does not count.",
        )


def _share(value: float) -> str:
    return BLANK if np.isnan(value) else f"{value:.3f}"


def _near_copies(found: Diagnosis) -> ReportTable:
    answers = {"no_near_copy": "no", "near_copy": "yes"}
    rows: list[list[Cell]] = [
        [answers[kind], f"{x['rows']:,}", *(_share(x[key]) for key in x if key != "rows")]
        for kind, x in found.by_near_duplicate.items()
    ]
    header = [
        "near-duplicate in training",
        "rows",
        TITLES["exact_match"],
        "Micro-F1",
        "mean confidence",
    ]
    note = "Only the rows without a near-duplicate show how well the model does on new texts."
    return ReportTable("Near-duplicates", header, rows, note)


def _first_errors(found: Diagnosis) -> ReportTable:
    errors = found.first_errors()
    levels = sorted({level for level, _ in errors})
    rows: list[list[Cell]] = [
        [str(x), *(f"{errors[x, kind]:,}" for kind in ERROR_KINDS)] for x in levels
    ]
    note = "Each wrong row counts once, at the highest level where it differs from its label."
    return ReportTable("Where paths first go wrong", ["level", *ERROR_KINDS], rows, note)


def _confusions(found: Diagnosis) -> ReportTable:
    tree, sizes = found.taxonomy, found.gold.sum(axis=0)
    rows: list[list[Cell]] = [
        [
            tree.names([tree.parent[gold]])[0] or "(the top)",
            *(tree.paths[node][-1] for node in (gold, given)),
            f"{count:,} of {sizes[gold]:,}",
        ]
        for (gold, given), count in found.confusions().most_common(MOST_CONFUSIONS)
    ]
    return ReportTable(
        "Siblings most often confused", ["under", "label", "taken for", "rows"], rows
    )


def _suspects(found: Diagnosis, model: "TrainedModel", corpus: "Corpus") -> ReportTable:
    chosen = np.array(list(suspects(model, corpus, found.prediction.sets))[:MOST_SUSPECTS], int)
    rows, sides = corpus.take(chosen), (found.gold, found.prediction.sets)
    columns = (
        rows.ids.to_pylist(),
        [text[:LONGEST_TEXT] + "…" * (len(text) > LONGEST_TEXT) for text in rows.texts],
        *(map(PATH_JOINER.join, found.taxonomy.paths_of(sets[chosen])) for sets in sides),
        map(_share, found.prediction.confidence[chosen]),
    )
    return ReportTable(
        "Rows most likely mislabelled",
        ["where", "text", "label", "predicted", "confidence"],
        [list(row) for row in zip(*columns, strict=True)],
        "The model disagrees with these labels, and is surest of it at the top.",
    )


def _nodes(found: Diagnosis) -> ReportTable:
    labels = (label for level in found.labels.values() for label in level)
    rows: list[list[Cell]] = [
        [
            x.path,
            f"{x.gold:,}",
            f"{x.gold + x.predicted - 2 * x.hits:,}",
            *(_share(x.hits / count if count else np.nan) for count in (x.predicted, x.gold)),
            _share(x.f1),
        ]
        for x in sorted(labels, key=lambda x: (2 * x.hits - x.gold - x.predicted, x.path))
    ]
    header = ["node", "rows", "errors", "precision", "recall", "F1"]
    return ReportTable(
        "Nodes", header, rows, "Those with the most errors, missed or added, come first."
    )


def _curves(found: Diagnosis) -> bytes:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    from hidec.render.charts import STYLE

    with mpl.rc_context(STYLE):
        figure, bins = Figure(figsize=(11, 4.4), layout="constrained"), found.reliability
        left, right = figure.subplots(1, 2)
        left.plot([0, 1], [0, 1], ":", color="grey", label="perfectly calibrated")
        left.plot(bins.confidence, bins.accuracy, lw=1)
        areas = 12 + 300 * bins.rows / bins.rows.sum()
        left.scatter(bins.confidence, bins.accuracy, areas, label="a bin; more rows, more area")
        left.set(title="Reliability", xlabel="confidence", ylabel="exact match")
        left.legend(loc="upper left", markerscale=0.5)
        if found.calibration:
            points = [found.coverage(x) for x in 1 - np.geomspace(0.7, 0.003, 40)]
            _, answered, whole, precision = np.transpose(points)
            right.plot(answered, precision, ".-", label="answered")
            right.plot(whole, precision, ".-", label="answered in full")
            right.set(title="Precision and coverage", xlabel="share of all rows", xlim=(0, 1.02))
            right.set(ylabel="answered rows without a wrong node")
            right.legend(loc="lower left")
        else:
            right.set_visible(False)
        figure.savefig(buffer := io.BytesIO(), dpi=130, metadata={"Software": None})
    return buffer.getvalue()


def html(
    found: Diagnosis, model: "TrainedModel", corpus: "Corpus", title: str, warning: str | None
) -> str:
    from hidec.render.templates import TEMPLATES

    return TEMPLATES.get_template("cli/diagnosis.html.jinja").render(
        title=title,
        warning=warning,
        overview=list(overview(found)),
        curves=base64.b64encode(_curves(found)).decode(),
        details=[
            _first_errors(found),
            _confusions(found),
            _suspects(found, model, corpus),
            _nodes(found),
        ],
    )
