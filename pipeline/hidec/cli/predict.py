"""hidec predict."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hidec.cli.terminal import show_json
from hidec.core.errors import DataError, SettingsError, counted, listing
from hidec.core.layout import Layout
from hidec.core.logs import log
from hidec.core.progress import single_bar
from hidec.ingest.guess.layout import hints_for, suggest_text
from hidec.ingest.notation import readable_answers
from hidec.ingest.report import announce
from hidec.io import objects
from hidec.io.cells import as_text
from hidec.io.columns import texts_of
from hidec.io.formats import TableFile, is_workbook, write_back
from hidec.io.outputs import Outputs
from hidec.io.table import Table
from hidec.models import base
from hidec.predict.answers import ABSTAINED, NO_TEXT, SHORTENED, UNFAMILIAR, UNVERIFIED
from hidec.predict.predictor import Predictor

STANDARD_INPUT = "-"


def run(
    model: Path, data: Path | None, text: str | None, out: Path | None, given: Layout, **asked: Any
) -> None:
    if data and text is not None:
        raise SettingsError("give a table or --text, not both; --text-column names a column")
    if data and str(data) != STANDARD_INPUT and not data.exists():
        raise DataError(f"there is no file {data}; for a single text, use --text")
    # A workbook is only added to, so it may be its own output.
    in_place = all(path and is_workbook(path) for path in (data, out))
    outputs = Outputs("predict", reads=[data], tables=[out], in_place=in_place)
    predictor = Predictor.load(model)
    job = predictor.job(**asked)
    if warning := job.answerer.warning:
        log.warning(f"warning: {warning}")
    if data and str(data) != STANDARD_INPUT:
        chunks = _of_file(data, given, predictor.columns)
    else:
        text = one_text(text, given.encoding)
        if "\n" in text:
            log.info("these lines are one text; a .txt file holds one text a line")
        chunks = iter([(Table(Path("the text"), ["text"], [[text]], [1]), [text])])
    blanks = list[str]()

    def answered() -> Iterator[Table]:
        for number, (table, texts) in enumerate(chunks):
            columns = job.answer(texts)
            if number == 0 and (taken := [name for name in columns if table.has(name)]):
                log.info(
                    f"it has {listing(map(repr, taken))} already, so the new ones get a number"
                )
            blanks.extend(x for x, own in zip(table.places, texts, strict=True) if not own.strip())
            yield table.with_columns(readable_answers(columns, predictor.model.taxonomy))

    if out:
        with outputs:
            outputs.table(out, answered(), write_back)
        log.info(f"wrote {out}: {counted(job.reviews.total(), 'row')}")
    else:
        for table in answered():
            for line in objects.lines_of(table):
                show_json(line)
    if blanks:
        log.warning(
            f"no text, and so no answer, in {counted(len(blanks), 'row')}: {listing(blanks)}"
        )
    if warning := job.drift.warning:
        log.warning(f"warning: {warning}")
    if (precision := job.answerer.precision) and job.reviews:
        log.info(f"at precision {precision:g}: {_summary(job.reviews)}")


def _summary(reviews: Counter[str]) -> str:
    whole, size = reviews[""], reviews.total()
    rare = [reason for reason in (UNFAMILIAR, UNVERIFIED) if reason in reviews]
    counts = (f"{reviews[reason]:,} {reason}" for reason in (SHORTENED, ABSTAINED, NO_TEXT, *rare))
    return (
        f"{(whole + reviews[SHORTENED]) / size:.1%} of the rows answered, {whole / size:.1%} in"
        f" full; to review: {', '.join(counts)}"
    )


def one_text(text: str | None, encoding: str | None = None) -> str:
    """From the command line or, failing that, standard input."""
    if text not in (None, STANDARD_INPUT):
        return as_text(text)
    if sys.stdin.isatty():
        raise SettingsError("give a table, a text, or a text on standard input")
    typed = sys.stdin.buffer.read().decode(encoding or "utf-8", "backslashreplace")
    return typed.removeprefix("\N{BYTE ORDER MARK}").strip()


def _of_file(path: Path, given: Layout, earlier: Layout) -> Iterator[tuple[Table, list[str]]]:
    file, layout = TableFile(path, hints_for(given, earlier)), None
    with single_bar("predicting") as report:
        for number, table in enumerate(file.chunks(base.WINDOW)):
            if not layout:
                announce(table, layout := suggest_text(table, given, earlier))
            report(number * base.WINDOW / max(file.size, 1), "")
            yield table, texts_of(table, layout)
        report(1, "")
