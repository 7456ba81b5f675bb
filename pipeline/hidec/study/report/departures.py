"""The ways in which a study is not a paper's experiment. A reproduction has none."""

from collections.abc import Iterable, Iterator, Mapping

from hidec.core.corpus import SPLITS
from hidec.core.settings import flatten
from hidec.study.plan.rows import HIDEC, HIDEC_PARTS
from hidec.study.report import bilstm
from hidec.study.report.findings import Findings, assignments, published

_OTHER_PROFILE = "The models have the settings of the {} profile, not all of the paper's."


def from_hidec_paper(profile: str, parts: Mapping[str, Findings]) -> Iterator[str]:
    tabled = [name for name in HIDEC_PARTS if name in parts]
    for name in tabled:
        yield from _other_corpus(parts[name], f"The {name}-label corpus", ("labels", *SPLITS))
    if not tabled:
        yield "None of the HiDEC paper's tables was run."
    files = {file["file"]: file for part in parts.values() for file in part["files"]}
    if others := [name for name, file in files.items() if file["as_published"] is False]:
        yield f"These files do not have their published checksums: {', '.join(others)}."
    used = [dict(flatten(parts[name].options(HIDEC))) for name in tabled if parts[name].has(HIDEC)]
    if vectors := {values["text.vectors"] for values in used} & {"word2vec", "random"}:
        yield f"The word vectors are not GloVe's but {', '.join(vectors)}."
    stated = dict(flatten(published()["settings"]))
    changed = {key: values[key] for values in used for key in stated if values[key] != stated[key]}
    if profile != "paper":
        yield _OTHER_PROFILE.format(profile)
    elif changed:
        yield f"SRU + HiDEC departs from the paper's settings in {assignments(changed)}."
    if changed.get("heads.hidec.residuals"):
        yield "HiDEC has residual connections, which the paper's model lacks."


def from_bilstm_paper(profile: str, titles: Findings) -> Iterator[str]:
    yield from _other_corpus(titles, "The corpus", SPLITS)
    yield from bilstm.missing_resources(titles)
    if profile != "paper":
        yield _OTHER_PROFILE.format(profile)
        return
    for row, settings in published()["bilstm"]["settings"].items():
        if not titles.has(row):
            continue
        used = dict(flatten(titles.options(row)))
        if changed := {key: used[key] for key, x in flatten(settings) if used[key] != x}:
            title = titles.title(row)
            yield f"{title} departs from the paper's settings in {assignments(changed)}."


def _other_corpus(part: Findings, subject: str, counts: Iterable[str]) -> Iterator[str]:
    corpus, paper = part["corpus"], published()["corpora"][part.name]
    if corpus["name"] != paper["name"]:
        yield f"{subject} is {part.corpus}, not the paper's {paper['title']}."
    elif any(corpus[key] != paper[key] for key in counts):
        yield f"The data read as {corpus['name']} does not have the size of {paper['title']}."
