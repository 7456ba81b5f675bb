"""Each claim of the paper, and the verdict that this run's measurements give it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from hidec.evaluation.significance import Difference
from hidec.render.table import interval
from hidec.study.plan.options import ReportSettings
from hidec.study.plan.rows import HIDEC, ROWS
from hidec.study.report.findings import F1_SCORES, HEADLINES, Findings, published

HOLDS, FAILS, NOISE = "holds", "does not hold", "within noise"
NOT_TESTABLE, NOT_RUN = "not testable", "not run"
FAR_BELOW = 0.1
"""A baseline this far below the linear SVM has not learnt, and beating it shows nothing."""
ABLATIONS = {
    "neither": "neither",
    "no-level-embedding": "self-attention alone",
    "no-self-attention": "level embeddings alone",
}


class Claim(NamedTuple):
    statement: str
    verdict: str
    evidence: str
    shown_in: str = ""
    """The table or figure that has the evidence, such as "Table 2"."""


def verdict(differences: Iterable[Difference], above: float = 0) -> str:
    """Judge the claim that all the differences exceed `above`. One clear exception refutes it."""
    clear = [x.value > above if x.is_significant else None for x in differences]
    return FAILS if False in clear else HOLDS if all(clear) else NOISE


def evidence_of(gap: Difference) -> str:
    return f"{interval(gap)}, p {f'= {gap.p:.3f}' if gap.p >= 0.001 else '< 0.001'}"


def weak_baseline(part: Findings, baseline: str) -> str | None:
    """The reason, if the baseline is too weak for a claim to be tested against it."""
    key, title = part.headline
    if part.has("svm") and (gap := part.mean("svm", key) - part.mean(baseline, key)) > FAR_BELOW:
        below = f"{gap * 100:.0f} points below the linear SVM in {title}"
        return f"{part.title(baseline)} is too weak a baseline here, at {below}"
    return None


def unequal_epochs(part: Findings, rows: Iterable[str]) -> list[str]:
    """A remark for the evidence, if the rows' epochs differ."""
    epochs = sorted({part.options(row)["train"]["epochs"] for row in rows})
    return [f"the rows had from {epochs[0]} to {epochs[-1]} epochs"] if len(epochs) > 1 else []


def claims(parts: Mapping[str, Findings], settings: ReportSettings) -> list[Claim]:
    multi, single = parts.get("multi"), parts.get("single")
    found = (
        list(_multi_label(multi, settings))
        if multi
        else [part_not_run("Tables 2, 4 and 5", "multi")]
    )
    if single:
        found.append(_ahead(single, "HiDEC beats HDLTex", (HIDEC, "hdltex"), HEADLINES["single"]))
    else:
        found.append(part_not_run("Table 3", "single"))
    statement = "HiDEC beats the earlier local models, and is comparable to HCSM"
    evidence = "those rows are quoted, not trained here"
    return [*found, Claim(statement, NOT_TESTABLE, evidence, "Table 2")]


def part_not_run(tables: str, part: str) -> Claim:
    return Claim(f"The claims of {tables}", NOT_RUN, f"the part {part} has not been run in full")


def _multi_label(multi: Findings, settings: ReportSettings) -> Iterator[Claim]:
    micro, macro = ({key: name} for key, name in F1_SCORES.items())
    main, encoders = (HIDEC, "hiagm"), (HIDEC, "textrcnn-hidec")
    yield _ahead(multi, "HiDEC beats HiAGM on Micro-F1", main, micro)
    yield _ahead(multi, "HiDEC matches HiAGM on Macro-F1", main, macro, settings.match_margin)
    statement = "On TextRCNN, HiDEC beats a flat head on Micro-F1"
    yield _ahead(multi, statement, ("textrcnn-hidec", "textrcnn"), micro)
    yield _ahead(multi, "SRU beats TextRCNN under HiDEC", encoders, F1_SCORES)

    pairs = [(HIDEC, row) for row in ABLATIONS]
    statement = "Self-attention and level embeddings together are best"
    yield _ordering(multi, statement, pairs, F1_SCORES)
    # The paper's own Table 5 bears this out for Micro-F1 only.
    pairs = [(row, "neither") for row in (HIDEC, *ABLATIONS) if row != "neither"]
    yield _ordering(multi, "With neither, Micro-F1 is worst", pairs, micro)

    if "costs" not in multi.found:
        evidence = "they need textrcnn, hiagm and sru-hidec in one run"
        yield Claim("The claims of Table 4 and Figure 4", NOT_RUN, evidence)
        return
    ratio = multi["class_counts"]["C"] / multi["class_counts"]["C2"]
    evidence = (
        f"C / C″ is {ratio:.1f} here, and {published()['rcv1_class_ratio']} on RCV1-v2's test"
        " labels; the paper does not say how much greater it means"
    )
    yield Claim("C / C″ ≫ 1", NOT_TESTABLE if ratio > 1 else FAILS, evidence, "Table 4")
    yield _class_space(multi)


def _missing_rows(part: Findings, statement: str, rows: Iterable[str]) -> Claim | None:
    missing = [row for row in rows if not part.has(row)]
    return Claim(statement, NOT_RUN, f"it needs {', '.join(missing)}") if missing else None


def _ahead(
    part: Findings,
    statement: str,
    pair: tuple[str, str],
    scores: Mapping[str, str],
    margin: float = 0,
) -> Claim:
    """The claim that the first row is ahead in each score, or at most `margin` behind."""
    if not_run := _missing_rows(part, statement, pair):
        return not_run
    table = "Table 2" if part.name == "multi" else "Table 3"
    if reason := weak_baseline(part, pair[1]):
        return Claim(statement, NOT_TESTABLE, reason, table)
    gaps = {name: part.adjusted(*pair, key, margin) for key, name in scores.items()}
    evidence = [f"{name} {evidence_of(gap)}" for name, gap in gaps.items()]
    if margin:
        evidence.append(f"a match is at most {margin:g} behind, and p is for that bound")
    evidence += unequal_epochs(part, pair)
    return Claim(statement, verdict(gaps.values(), -margin), "; ".join(evidence), table)


def _ordering(
    multi: Findings, statement: str, pairs: list[tuple[str, str]], scores: Iterable[str]
) -> Claim:
    """The claim that the first of each pair is ahead. Its evidence is the weakest comparison."""
    if not_run := _missing_rows(multi, statement, (HIDEC, *ABLATIONS)):
        return not_run
    gaps = {(a, b, score): multi.adjusted(a, b, score) for a, b in pairs for score in scores}
    outcome = verdict(gaps.values())
    first, second, score = weakest = min(
        gaps, key=lambda key: gaps[key].high if outcome == FAILS else gaps[key].low
    )
    one, other = (ABLATIONS.get(row, "both") for row in (first, second))
    evidence = f"weakest: {one} over {other}, {F1_SCORES[score]} {evidence_of(gaps[weakest])}"
    remarks = unequal_epochs(multi, (HIDEC, *ABLATIONS))
    return Claim(statement, outcome, "; ".join([evidence, *remarks]), "Table 5")


def _class_space(multi: Findings) -> Claim:
    statement = "HiDEC's class space separates better than TextRCNN's"
    if not multi.class_spaces(HIDEC, "silhouette_2d"):
        return Claim(statement, NOT_TESTABLE, "the taxonomy has no groups of classes to separate")
    own, other = (multi.class_spaces(row, "silhouette_2d") for row in (HIDEC, "textrcnn"))
    gap = Difference.of(own, other)
    evidence = f"silhouette in the two dimensions that the paper shows {evidence_of(gap)}"
    return Claim(statement, verdict([gap]), evidence, "Figure 4")


def better_models(parts: Mapping[str, Findings]) -> list[str]:
    """Every other model that scores higher than SRU + HiDEC, in words."""
    found = []
    for name in [name for name in ROWS if name in parts and parts[name].has(HIDEC)]:
        part = parts[name]
        for row in [row for row in part.rows if row not in (HIDEC, *ABLATIONS)]:
            gaps = {title: part.adjusted(row, HIDEC, k) for k, title in HEADLINES[name].items()}
            ahead = [
                f"{gap.value:.4f} {title}" + (f" ({NOISE})" if verdict([gap]) == NOISE else "")
                for title, gap in gaps.items()
                if gap.value > 0
            ]
            if ahead:
                found.append(f"{part.title(row)} on {part.corpus}, by {' and '.join(ahead)}")
    return found
