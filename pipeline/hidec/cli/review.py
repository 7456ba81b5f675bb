"""hidec review."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from hidec.core.errors import DataError, counted
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.core.progress import single_bar
from hidec.evaluation.calibration import FEWEST_ROWS
from hidec.ingest.decisions import CORRECTION, still_open
from hidec.ingest.guess.layout import hints_for, suggest_text
from hidec.ingest.report import announce
from hidec.ingest.sources import Tables
from hidec.io.formats import read_table, report_escaped
from hidec.models.trained import TrainedModel
from hidec.predict.predictor import Predictor
from hidec.web.app import create_app
from hidec.web.guard import Policy
from hidec.web.review.decisions import Decisions, sole_use
from hidec.web.review.questions import in_order, most_suspect_first
from hidec.web.review.routes import Review, review_routes
from hidec.web.workers import listen, serve, url_of

HOST = "127.0.0.1"


def run(model: Path, data: Path, out: Path, given: Layout, port: int, mislabelled: bool) -> None:
    with sole_use(out, data), listen(HOST, port) as listener:
        review = prepared(model, data, out, given, mislabelled)
        if not review.questions:
            log.info("no row looks mislabelled")
            return
        decided = sum(bool(review.decisions.paths(x.key)) for x in review.questions)
        log.info(
            f"{counted(len(review.questions), 'row')}, {decided:,} decided already; review them at"
            f" {url_of(listener)} and stop with Ctrl+C"
        )
        serve(listener, lambda: create_app(review_routes(review), policy=Policy()))
    report_escaped(review.decisions.escaped, out)
    if rows := len(review.decisions):
        log.info(f"{out} holds {counted(rows, 'row')}; to learn from them: {review.next_command}")


def prepared(folder: Path, data: Path, out: Path, given: Layout, mislabelled: bool) -> Review:
    predictor = Predictor.load(folder)
    model, earlier = predictor.model, predictor.columns
    tables = [str(data)] if mislabelled else ["ROWS"] * (model.provenance.get("rows") != 0)
    if mislabelled:
        dataset = Tables([data]).read(given, model.taxonomy, earlier=earlier)
        decisions = Decisions(out, *dataset.sources[0])
        with single_bar("looking for mislabelled rows") as report:
            questions = most_suspect_first(model.taxonomy, dataset, decisions, report)
    else:
        table, corrected = still_open(read_table(data, hints_for(given, earlier)))
        if corrected and not table.rows:
            raise DataError(f"every row of {data} has its {CORRECTION} already; train on it")
        if corrected:
            log.info(f"left out {counted(corrected, 'row')} whose {CORRECTION} is filled in")
            tables.append(str(data))
        announce(table, layout := suggest_text(table, given, earlier))
        decisions = Decisions(out, table, layout)
        questions = in_order(model, table, layout, decisions)

    command = ["hidec", "train", *tables, str(out), *_options(model, given), "--out", str(folder)]
    is_calibrated = mislabelled or bool(model.calibration and model.calibration.rows >= FEWEST_ROWS)
    return Review(model.taxonomy, questions, decisions, shlex.join(command), is_calibrated)


def _options(model: TrainedModel, given: Layout) -> Iterator[str]:
    """Those of `hidec train` that the model is known to have had. It keeps no names of files."""
    for header in given.text:
        yield from ("--text-column", header)
    if (recipe := model.provenance.get("recipe")) not in (None, "auto"):
        yield from ("--recipe", recipe)
    for name in model.provenance.get("given", []):
        yield from (f"--{name}", "FILE")
