"""What `hidec compare` prints."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from hidec.cli.diagnosis_page import TITLES
from hidec.cli.terminal import show, show_table
from hidec.core.errors import counted, listing
from hidec.evaluation.comparison import CHANGES, FEWEST_CHANGES, Comparison
from hidec.ingest.rows import Row
from hidec.io.cells import PATH_JOINER
from hidec.render.table import interval

MOST_NODES, MOST_ROWS, LONGEST_TEXT = 5, 3, 100
"""How many nodes, example rows of each kind of change, and characters of a text are shown."""


def show_report(found: Comparison, rows: Sequence[Row]) -> None:
    _show_scores(found)
    _show_nodes(found)
    _show_changes(found, rows)


def summary(found: Comparison) -> dict[str, Any]:
    counts = Counter(found.changes.values())
    return {
        "rows": found.gold.shape[0],
        "verdict": _verdict(found),
        "scores": {
            name: score._asdict() | {"difference": asdict(score.difference)}
            for name, score in found.scores.items()
        },
        "changes": {change: counts[change] for change in CHANGES},
        "nodes": [node._asdict() for node in found.nodes],
    }


def _verdict(found: Comparison) -> str:
    """One score decides, because the best of three would too often be significant by chance."""
    if not found.changes:
        return "The models give the same answers."
    if len(found.changes) < FEWEST_CHANGES:
        return "Too few answers differ to tell which model is better."
    if not (better := found.scores["micro_f1"].better):
        return "By Micro-F1, these rows do not show that either model is better."
    against = [TITLES[x] for x, score in found.scores.items() if score.better not in (None, better)]
    doubt = f" But it is worse by {listing(map(repr, against))}." if against else ""
    return f"By Micro-F1, {better} is better.{doubt}"


def _show_scores(found: Comparison) -> None:
    show()
    show_table(
        ["score", "A", "B", "B - A (95% interval)", "better"],
        (
            [TITLES[name], f"{a:.4f}", f"{b:.4f}", interval(difference), better or "unclear"]
            for name, (a, b, difference, better) in found.scores.items()
        ),
    )
    show()
    show(_verdict(found))
    show("The intervals cover the choice of rows, not the training seeds.")


def _show_nodes(found: Comparison) -> None:
    for title, sign in (("gained most", 1), ("lost most", -1)):
        if nodes := [node for node in found.nodes if sign * node.gain > 0][:MOST_NODES]:
            show()
            show_table(
                [title, "rows", "errors of A", "errors of B", "F1 of A", "F1 of B"],
                (
                    [path, *(f"{x:,}" for x in counts), f"{f1_a:.3f}", f"{f1_b:.3f}"]
                    for path, *counts, f1_a, f1_b in nodes
                ),
            )


def _show_changes(found: Comparison, rows: Sequence[Row]) -> None:
    by_kind = {kind: [n for n, x in found.changes.items() if x == kind] for kind in CHANGES}
    counts = ", ".join(f"{len(numbers):,} {kind}" for kind, numbers in by_kind.items())
    show()
    show(f"The answer changed in {counted(len(found.changes), 'row')}: {counts}.")
    for kind, numbers in by_kind.items():
        first = numbers[:MOST_ROWS]
        for number, *sides in zip(first, *found.paths(first), strict=True):
            text = " ".join(rows[number].text.split())
            text = text[:LONGEST_TEXT] + "..." * (len(text) > LONGEST_TEXT)
            show()
            show(f"{kind}, {rows[number].place}: {text}")
            for name, paths in zip(("gold", "A", "B"), sides, strict=True):
                show(f"  {name:4}  {PATH_JOINER.join(paths) or '(none)'}")
