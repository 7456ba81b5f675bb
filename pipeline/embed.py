"""Stage: build the vocabulary and its vectors, and look every text up once for all runs."""

import environment  # noqa: F401

from collections.abc import Iterator

from hidec.corpora.corpus import SPLITS, Corpus, Texts
from hidec.errors import say
from hidec.files import new_folder
from hidec.study.layout import Part, run_part_stage
from hidec.text.lexicon import Lexicon, TextSettings
from hidec.training.progress import Report, single_bar


def main(part: Part) -> None:
    texts = {side: Corpus.load(part.folder("split"), side).texts for side in SPLITS}
    settings = part.plan("text", TextSettings)
    lexicon = Lexicon.build(settings, texts["train"], texts["val"])
    with new_folder(part.folder("embed")) as out:
        lexicon.save(out)
        for side in SPLITS:
            with single_bar(f"looking up the {side} words") as report:
                lexicon.vocabulary.encode(tracked(texts[side], report)).save(out, side)
    words = len(lexicon.vocabulary.words)
    say(f"{words:,} words; vectors: {settings.vectors}, covering {lexicon.coverage:.1%}")


def tracked(texts: Texts, report: Report) -> Iterator[str]:
    """RCV1's test rows take minutes."""
    for row, text in enumerate(texts):
        if row % 1000 == 0:
            report(row / len(texts), "")
        yield text


if __name__ == "__main__":
    run_part_stage(main)
