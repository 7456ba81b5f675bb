"""Stage: build the vocabulary and its vectors, and look every text up once for all runs."""

import environment  # noqa: F401

from hidec.corpora.corpus import SPLITS, Corpus
from hidec.errors import say
from hidec.files import new_folder
from hidec.study.layout import Part, run_part_stage
from hidec.text.lexicon import Lexicon, TextSettings


def main(part: Part) -> None:
    texts = {side: Corpus.load(part.folder("split"), side).texts for side in SPLITS}
    settings = part.plan("text", TextSettings)
    lexicon = Lexicon.build(settings, texts["train"], texts["val"])
    with new_folder(part.folder("embed")) as out:
        lexicon.save(out)
        for side in SPLITS:
            lexicon.vocabulary.encode(texts[side]).save(out, side)
    words = len(lexicon.vocabulary.words)
    say(f"{words:,} words; {lexicon.coverage:.1%} have a vector from {settings.vectors}")


if __name__ == "__main__":
    run_part_stage(main)
