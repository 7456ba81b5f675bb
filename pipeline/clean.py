"""Stage: turn a corpus's files into text, labels and a stable id for each row."""

import environment  # noqa: F401

from hidec.core.errors import DataError
from hidec.core.logs import log
from hidec.io.atomic import new_folder
from hidec.io.files import write_json
from hidec.study.corpora.plan import CorpusPlan
from hidec.study.stages import Part, run_part_stage


def main(part: Part) -> None:
    plan = part.plan("corpus", CorpusPlan)
    entry, corpus = plan.entry(), plan.load()
    tree = corpus.taxonomy
    if plan.single_label and tree.is_multi_label(corpus.labels):
        raise DataError(f"the part {part.name} needs one path a document; {plan.name} has several")
    if part.name == "single" and tree.depth < 2:
        raise DataError(f"Table 3 needs two levels; {plan.name} has one")
    with new_folder(part.folder("clean")) as out:
        corpus.save(out, "corpus")
        write_json(out / "about.json", {"name": plan.name, **entry.about()})
    log.info(
        f"{plan.name}: {len(corpus):,} documents, {len(tree.labels):,} labels, {tree.depth} levels"
    )


if __name__ == "__main__":
    run_part_stage(main)
