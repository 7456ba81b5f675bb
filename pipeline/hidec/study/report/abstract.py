"""The sentences that the report opens with."""

import itertools
from collections.abc import Iterator, Mapping

from hidec.study.plan.rows import HIDEC
from hidec.study.report import bilstm
from hidec.study.report.claims import NOISE, verdict, weak_baseline
from hidec.study.report.findings import Findings

SENTENCES = 5
_PAIRS = (
    ("multi", HIDEC, "hiagm", "the paper's main baseline"),
    ("multi", "textrcnn-hidec", "textrcnn", "the same encoder under a flat head"),
    ("multi", HIDEC, "sru-conditional", "the same encoder, loss and decoding with no decoder"),
    ("multi", "hidec-plus", "svm", ""),
    ("multi", HIDEC, "svm", "which the paper does not try"),
    ("single", HIDEC, "hdltex", "the paper's baseline for one path a document"),
    ("single", HIDEC, "svm", "which the paper does not try"),
    ("titles", "bilstm-extension", "bilstm", "which the second paper sets out to improve"),
    ("multi", HIDEC, "sru-flat", "which is the same encoder without the hierarchy decoder"),
    ("experiment", "experiment", HIDEC, ""),
    ("multi", HIDEC, "textrcnn-hidec", "which differs only in its encoder"),
    ("multi", HIDEC, "neither", "which lacks self-attention and level embeddings"),
    ("titles", "bilstm", "svm", "which the paper does not try"),
)
"""A part, two of its rows and what the second one is, the most telling first."""
_NAMES = {
    "svm": "a linear SVM",
    "bilstm": "the base BiLSTM",
    "bilstm-extension": "the extended BiLSTM",
    "neither": "its ablation",
    "experiment": "the experiment",
}


def abstract(parts: Mapping[str, Findings]) -> list[str]:
    sentences = list(itertools.islice(_comparisons(parts), SENTENCES))
    return sentences or [
        f"On {part.corpus}, {_score(part, next(iter(part.rows)))}." for part in parts.values()
    ]


def _comparisons(parts: Mapping[str, Findings]) -> Iterator[str]:
    told = set()
    for name, row, other, role in _PAIRS:
        part = parts.get(name)
        if not part or (name, other) in told or not _is_fair(part, row, other):
            continue
        told.add((name, other))
        gap = part.adjusted(row, other, part.headline[0])
        distance = f"{abs(gap.value) * 100:.1f} points {'above' if gap.value > 0 else 'below'}"
        noise = ", a gap within noise" if verdict([gap]) == NOISE else ""
        rival = f"{_name(part, other)} ({role})" if role else _name(part, other)
        yield f"On {part.corpus}, {_score(part, row)}, {distance} {rival}{noise}."


def _is_fair(part: Findings, row: str, other: str) -> bool:
    if not part.has(row, other) or weak_baseline(part, other):
        return False
    return row != bilstm.EXTENSION or bilstm.has_glove(part)


def _score(part: Findings, row: str) -> str:
    key, title = part.headline
    return f"{_name(part, row)} has a {title} of {part.mean(row, key):.1%}"


def _name(part: Findings, row: str) -> str:
    return _NAMES.get(row, part.title(row))
