"""Whether each row was trained for long enough, judged from its own runs."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from hidec.core.curve import Curve
from hidec.evaluation.significance import Difference
from hidec.render.table import interval
from hidec.study.report.findings import Findings, published

LATE_SHARE, LATE_GAIN = 0.25, 0.005
"""A row is still improving if its seeds agree that the last `LATE_SHARE` of its epochs gained
Micro-F1, and the mean gain is above `LATE_GAIN`. A falling learning rate always adds a little."""


def late_gain(part: Findings, row: str) -> Difference | None:
    """What the last epochs added to each seed's best validation score. It needs several seeds, each
    with one curve."""
    gains = [_late_gain(run["curve"]) for run in part.runs(row) if len(run["curve"]) > 1]
    if (seeds := len(gains)) < 2:
        return None
    return Difference.normal(float(np.mean(gains)), float(np.var(gains, ddof=1)) / seeds, seeds - 1)


def _late_gain(curve: Curve) -> float:
    scores = [epoch["val_micro_f1"] for epoch in curve]
    return max(scores) - max(scores[: -math.ceil(LATE_SHARE * len(scores))])


def still_improving(parts: Mapping[str, Findings]) -> Iterator[str]:
    for part in parts.values():
        for row in part.rows:
            if (gain := late_gain(part, row)) and gain.value > LATE_GAIN and gain.low > 0:
                yield f"{part.title(row)} on {part.corpus}, by {interval(gain)}"


def too_few_updates(parts: Mapping[str, Findings]) -> Iterator[str]:
    """Adam moves a weight by about its rate at each update. These rows could move theirs less far
    than the paper's do on RCV1, as happens with its settings on a smaller corpus."""
    paper = published()["settings"]["train"]
    enough = _updates(paper, published()["corpora"]["multi"]["train"]) * paper["learning_rate"]
    for part in parts.values():
        for name, row in part.rows.items():
            train = part.options(name).get("train")
            if train and train.get("optimiser", "adam") == "adam":
                updates = _updates(train, part["corpus"]["train"] * row["train_share"])
                if updates * (rate := train["learning_rate"]) < enough:
                    yield f"{row['title']} on {part.corpus}: {updates:,} at a rate of {rate:g}"


def _updates(train: Mapping[str, int], rows: float) -> int:
    return max(math.ceil(rows / train["batch_size"]) * train["epochs"], train.get("min_updates", 0))
