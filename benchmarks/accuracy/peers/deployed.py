"""A saved peer as a service would run it: raw texts in, paths out."""

import json
import pkgutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from peers.base import Floats, Peer, joined
from peers.rule import MOST_LABELS, Rule

MANIFEST = "peer.json"


class Manifest(NamedTuple):
    peer: str
    """Its class, as `module:name`."""
    rule: Rule
    most_labels: int
    """Of any row that it has learnt. A peer is faster when it is asked for fewer."""
    paths: list[str]
    counts: list[int]
    above: Sequence[Sequence[int]]
    """Each label's ancestors."""

    def save(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(self._asdict()))


class Deployed:
    def __init__(self, folder: Path) -> None:
        self.about = about = Manifest(**json.loads((folder / MANIFEST).read_text()))
        self.rule, self.counts = Rule(*about.rule), np.array(about.counts, np.float32)
        kind: type[Peer] = pkgutil.resolve_name(about.peer)
        self.features = [each.load(folder) for each in kind.features]
        self.peer = kind(folder, len(about.paths))

    def predict(self, texts: list[str]) -> list[list[str]]:
        return self.paths(self.scores(texts, self.about.most_labels), self.rule)

    def scores(self, texts: list[str], top_k: int = MOST_LABELS) -> Floats:
        return self.peer.scores(joined([each.transform(texts) for each in self.features]), top_k)

    def paths(self, scores: Floats, rule: Rule) -> list[list[str]]:
        """A label above another of its row is part of that one's path."""
        taken: list[set[int]] = [set() for _ in range(len(scores))]
        for row, label in np.argwhere(rule.decide(scores, self.counts)).tolist():
            taken[row].add(label)
        ends = (row.difference(*(self.about.above[label] for label in row)) for row in taken)
        return [sorted(self.about.paths[label] for label in row) for row in ends]
