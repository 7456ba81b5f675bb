"""Stage: write the train, validation and test rows to a file each."""

import environment  # noqa: F401

from hidec.core.corpus import EXTRA, SPLITS, Corpus
from hidec.core.logs import log
from hidec.core.split import Protocol, SplitSettings, split
from hidec.io.atomic import new_folder
from hidec.study.stages import Part, run_part_stage


def main(part: Part) -> None:
    protocol = Protocol.parse(part.read("clean", "about")["protocol"])
    corpus = Corpus.load(part.folder("clean"), "corpus")
    corpus = split(corpus, part.plan("split", SplitSettings), protocol)
    sides = [side for side in (*SPLITS, EXTRA) if side in corpus.split]
    with new_folder(part.folder("split")) as out:
        for side in sides:
            corpus.part(side).save(out, side)
    log.info(", ".join(f"{(corpus.split == side).sum():,} {side}" for side in sides))


if __name__ == "__main__":
    run_part_stage(main)
