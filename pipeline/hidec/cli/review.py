"""hidec review."""

import shlex
from pathlib import Path

from hidec.cli.retraining import FILE, ROWS, Retraining
from hidec.core.errors import DataError, counted
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.core.progress import single_bar
from hidec.evaluation.calibration import FEWEST_ROWS
from hidec.ingest.decisions import CORRECTION, still_open
from hidec.ingest.guess.layout import hints_for, suggest_text
from hidec.ingest.report import announce
from hidec.ingest.rows import SPLIT_NAMES
from hidec.ingest.sources import Tables
from hidec.io.formats import read_table, report_escaped
from hidec.io.table import Table
from hidec.predict.predictor import Predictor
from hidec.web.app import create_app
from hidec.web.guard import Policy
from hidec.web.review.decisions import Decisions, sole_use
from hidec.web.review.questions import in_order, most_suspect_first
from hidec.web.review.routes import NextStep, Review, review_routes
from hidec.web.review.secret import own_secret
from hidec.web.workers import listen, serve, url_of

HOST = "127.0.0.1"


def run(model: Path, data: Path, out: Path, given: Layout, port: int, mislabelled: bool) -> None:
    with sole_use(out, data), listen(HOST, port) as listener:
        secret, review = own_secret(), prepared(model, data, out, given, mislabelled)
        if not review.questions:
            log.info("no row looks mislabelled")
            return
        decided = sum(question.key in review.decisions.made for question in review.questions)
        log.info(
            f"{counted(len(review.questions), 'row')}, {decided:,} decided already; review them at"
            f" {url_of(listener)}/#{secret} and stop with Ctrl+C"
        )
        serve(listener, lambda: create_app(review_routes(review), policy=Policy(token=secret)))
    report_escaped(review.decisions.escaped, out)
    if rows := len(review.decisions):
        advice, command, note = review.next_step
        lines = [f"{out} holds {counted(rows, 'row')}. {advice}", command and f"  {command}", note]
        log.info("\n".join(filter(None, lines)))


def prepared(folder: Path, data: Path, out: Path, given: Layout, mislabelled: bool) -> Review:
    predictor = Predictor.load(folder)
    model, earlier = predictor.model, predictor.columns
    tree, retraining, tables = model.taxonomy, Retraining(folder, model), [out]
    if mislabelled:
        dataset = Tables([data]).read(given, tree, earlier=earlier)
        if not retraining.files.keys() & {"--taxonomy", "--relabel"}:
            # Its labels came from its rows, so it has lost those whose last row was corrected.
            tree = tree.extended(path for row in dataset.rows for path in row.paths)
        (table, layout), tables = dataset.sources[0], [data, out]
        decisions = Decisions(out, table, layout)
        with single_bar("looking for mislabelled rows") as report:
            questions = most_suspect_first(tree, dataset, decisions, report)
    else:
        table, corrected = still_open(read_table(data, hints_for(given, earlier)))
        if corrected and not table.rows:
            raise DataError(f"every row of {data} has its {CORRECTION} already; train on it")
        if corrected:
            log.info(f"left out {counted(corrected, 'row')} whose {CORRECTION} is filled in")
            tables = [data, out]
        announce(table, layout := suggest_text(table, given, earlier))
        decisions = Decisions(out, table, layout)
        questions = in_order(model, table, layout, decisions)

    if retraining.is_for_testing(data) or retraining.is_for_testing(out) or _is_all_test(table):
        # A score on the few rows that a model disputed would say nothing.
        command = "" if mislabelled else shlex.join(["hidec", "evaluate", str(folder), str(out)])
        advice = "They look like test rows, so keep them out of training."
        step = NextStep(advice + " Measure the model on them:" * bool(command), command)
    else:
        # Unless the input is trained on too, only its text columns reach the training.
        step = _training(retraining, tables, layout if data in tables else Layout(text=layout.text))
    is_calibrated = mislabelled or bool(model.calibration and model.calibration.rows >= FEWEST_ROWS)
    return Review(tree, questions, decisions, step, is_calibrated)


def _is_all_test(table: Table) -> bool:
    splits = table.strings("split") if table.has("split") else []
    return {SPLIT_NAMES.get(split.strip().lower()) for split in splits} == {"test"}


def _training(retraining: Retraining, tables: list[Path], layout: Layout) -> NextStep:
    words = retraining.command(tables, layout)
    notes = {
        f"Put the model's other tables, if it had any, in the place of {ROWS}.": ROWS in words,
        f"Each {FILE} is the one that you gave before.": FILE in words,
        "Add any other options that you trained with.": not retraining.is_recorded,
    }
    note = " ".join(sentence for sentence, applies in notes.items() if applies)
    advice = "Unless they are a sample to measure the model on, train on them:"
    return NextStep(advice, shlex.join(words), note)
