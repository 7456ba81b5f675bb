"""Stage: for each way that a part's rows read text, build the vocabulary and its vectors, and look
every text up once for all runs."""

import environment  # noqa: F401

from collections.abc import Iterator
from pathlib import Path

from hidec.core.logs import log
from hidec.core.progress import Report, single_bar
from hidec.core.texts import Texts
from hidec.io.atomic import new_folder
from hidec.io.files import write_json
from hidec.study.stages import Part, run_part_stage
from hidec.text.lexicon import Lexicon, TextSettings


def main(part: Part) -> None:
    with new_folder(part.folder("embed")) as out:
        counts = {}
        for name, preset in part.read("plan", "text").items():
            share = part.read("plan", "shares")[name]
            texts = {side: part.split(side, share).texts for side in part.sides()}
            counts[name] = embed(TextSettings.parse(preset), texts, out / name)
        write_json(out / "lexicons.json", counts)


def embed(settings: TextSettings, texts: dict[str, Texts], out: Path) -> dict[str, float]:
    lexicon = Lexicon.build(settings, texts["train"], texts["val"])
    lexicon.save(out)
    for side in texts:
        with single_bar(f"looking up the {side} words") as report:
            lexicon.vocabulary.encode(tracked(texts[side], report)).save(out, side)
    words = len(lexicon.vocabulary.words)
    log.info(f"{words:,} words; vectors: {settings.vectors}, covering {lexicon.coverage:.1%}")
    return {"words": words, "coverage": lexicon.coverage}


def tracked(texts: Texts, report: Report) -> Iterator[str]:
    """Yield the texts and report the progress, as RCV1's test rows take minutes."""
    for row, text in enumerate(texts):
        if row % 1000 == 0:
            report(row / len(texts), "")
        yield text


if __name__ == "__main__":
    run_part_stage(main)
