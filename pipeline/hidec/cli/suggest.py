"""hidec suggest."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hidec.core.errors import DataError, counted
from hidec.core.layout import UNSET, Layout
from hidec.core.logs import log
from hidec.core.progress import single_bar
from hidec.core.split import text_key
from hidec.core.texts import Texts
from hidec.ingest.decisions import ACCEPT, CORRECTION
from hidec.ingest.guess.layout import hints_for, suggest_text
from hidec.ingest.notation import as_cell, readable_answers
from hidec.ingest.report import announce
from hidec.ingest.rows import Source
from hidec.ingest.sources import read_texts
from hidec.io.cells import flattened
from hidec.io.columns import texts_of
from hidec.io.formats import read_table
from hidec.io.outputs import Outputs
from hidec.predict.answers import Answerer
from hidec.predict.predictor import Predictor
from hidec.predict.suggestions import suggested


def run(
    folder: Path, data: Path, out: Path, given: Layout, count: int, skip: list[Path], seed: int
) -> None:
    outputs = Outputs("suggest", reads=[data, *skip], tables=[out])
    predictor = Predictor.load(folder)
    model, table = predictor.model, read_table(data, hints_for(given, predictor.columns))
    announce(table, layout := suggest_text(table, given, predictor.columns))
    texts = texts_of(table, layout)
    seen = {
        text_key(text) for path in skip for text in read_texts(path, UNSET, Source(table, layout))
    }
    rows = np.flatnonzero([bool(x.strip()) and text_key(x) not in seen for x in texts])
    if not len(rows):
        raise DataError(f"{data} has no row with a text{' that is not skipped' * bool(skip)}")

    model.model.use_cache()  # every round scores the same texts
    with single_bar("choosing") as report:
        rows = rows[suggested(model, Texts.of(texts[n] for n in rows), count, seed, report)]
    tree = model.taxonomy
    answers = readable_answers(Answerer(model).columns([texts[n] for n in rows]), tree)
    chosen = table.holding([(table.numbers[n], table.rows[n]) for n in rows])
    chosen = chosen.with_columns(answers | {CORRECTION: [""] * len(rows)})
    paths = [flattened(as_cell([path], tree)) for path in sorted(tree.paths[1:])]
    with outputs:
        outputs.table(out, [replace(chosen, choices={chosen.header[-1]: [ACCEPT, *paths]})])
    fewer = ", as there are no more different texts" * (len(rows) < count)
    log.info(f"wrote {out}: {counted(len(rows), 'row')}{fewer}")
    log.info(
        f"label them with `hidec review`, or fill in the column {chosen.header[-1]!r} with the"
        f" right path or {ACCEPT!r}; then add the table to `hidec train`"
    )
