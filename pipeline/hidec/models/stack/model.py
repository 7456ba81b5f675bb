"""Stacked generalisation: base scorers under a small ranker, which learns how far to trust each
from their out-of-fold scores. It learns from the validation rows too."""

from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
import safetensors.numpy

from hidec.core import batches
from hidec.core.taxonomy import Floats, Ints
from hidec.core.texts import Texts
from hidec.core.threads import prefetching_map
from hidec.io.files import write_json
from hidec.io.mapped import MappedFile
from hidec.models.base import FitContext, Model
from hidec.models.stack.familiarity import Familiarity, Likeliest
from hidec.models.stack.inputs import Inputs
from hidec.models.stack.parts import HeldOut, Parts, shortlist
from hidec.models.stack.ranker import Ranker
from hidec.models.stack.scorers import BASE_SCORERS
from hidec.models.stack.scorers.base import named, part
from hidec.models.stack.settings import StackOptions
from hidec.models.stack.shortlist import LabelSpace
from hidec.models.stack.terms import Terms
from hidec.models.stack.thresholds import LabelThresholds, ThresholdedScores
from hidec.models.stack.vectors import Embedder
from hidec.models.stored import map_part, read_part
from hidec.models.task import Task

FEW_ROWS = 5
LONG_TEXTS = 128
"""The most in a batch, whose arrays grow with its terms."""


class StackModel(Model):
    Options = StackOptions
    options: StackOptions
    held_out: HeldOut
    """The out-of-fold scores of the task's rows. They are not saved."""
    _file = MappedFile()

    def _made_of(self, parts: Parts) -> Self:
        self.space, self.terms, self.embedder, self.scorers, self.ranker = parts[:5]
        self.thresholds, self.familiarity = parts.thresholds, parts.familiarity
        self.batch_size = self.space.batch_size
        if not self.terms.short:
            self.batch_size = min(self.batch_size, LONG_TEXTS)
        return self

    @classmethod
    def fit(cls, options: StackOptions, task: Task, fitting: FitContext) -> Self:
        from hidec.models.stack.training import fit_parts  # prediction starts sooner without it

        model = cls(options, task.train.taxonomy, task.multi_label)
        parts, model.held_out = fit_parts(options.stack, task, fitting)
        return model._made_of(parts)

    @property
    def learns_from_val(self) -> bool:
        return True

    def unseen_rows(self, task: Task) -> Ints:
        return np.intersect1d(task.independent, self.held_out.rows)

    def score(self, texts: Texts) -> ThresholdedScores:
        self._file.check()
        vectors = self.embedder.vectors(texts) if self.embedder else np.empty((len(texts), 0))
        bags = self.terms.bags(texts)
        found = shortlist(self.space, self.scorers, Inputs(texts, bags, vectors))
        listed, familiarities = self.ranker.probabilities(found.features), None
        if self.familiarity:
            likeliest = Likeliest.of(self.space, self.scorers, found.labels, found.features, listed)
            own = self.familiarity.seen.signs(bags, likeliest, len(self.taxonomy.labels))
            familiarities = self.familiarity.standardised(own)
        return self._scores(found.spread(listed, self.space.sharpness), familiarities)

    def score_unseen(self, texts: Texts, rows: Ints) -> ThresholdedScores:
        labels, unlisted, _, familiarities = self.held_out
        others = (listed := labels[rows].toarray()) == 0
        spread = listed + others * (unlisted[rows] / others.sum(axis=1).clip(min=1))[:, None]
        return self._scores(spread, None if familiarities is None else familiarities[rows])

    def _scores(self, labels: Floats, familiarities: Floats | None) -> ThresholdedScores:
        if not self.multi_label:
            labels /= labels.sum(axis=1, keepdims=True)  # in case no label is unlisted
        common = self.taxonomy, len(labels), 0.5 if self.multi_label else None, labels
        return ThresholdedScores(*common, self.thresholds, self.space.ends, familiarities)

    def batches(self, texts: Texts) -> Iterator[tuple[Ints, ThresholdedScores]]:
        """The texts keep their order: nothing is padded, so sorting them would gain nothing."""
        chunks = batches.chunks(np.arange(len(texts)), self.batch_size)
        return prefetching_map(lambda rows: (rows, self.score(texts.take(rows))), chunks)

    def advice(self) -> str | None:
        sizes = self.space.endings[self.space.ends]
        if self.embedder or np.median(sizes) >= FEW_ROWS:
            return None
        return (
            f"most labels have fewer than {FEW_ROWS} rows. The recipe semantic, which downloads a"
            " sentence encoder, does better with so few"
        )

    def use_cache(self) -> None:
        self.embedder = self.embedder and self.embedder._replace(uses_cache=True)

    def label_sizes(self) -> Ints:
        return self.space.endings

    def parameter_count(self) -> int:
        linear = sum(scorer.parameter_count() for scorer in self.scorers.values())
        return linear + self.ranker.parameter_count()

    def save_parts(self, folder: Path) -> None:
        self._file.check()
        self.terms.save(folder)
        thresholds, weights, bonus = self.thresholds
        about = {"base_scorers": list(self.scorers), "label_space": self.space.constants()}
        write_json(folder / "stack.json", about | {"exact_match_bonus": bonus})
        arrays = {"endings": self.space.endings, "thresholds": thresholds, "weights": weights}
        arrays |= named("ranker", self.ranker.save())
        if self.familiarity:
            arrays |= named("familiarity", self.familiarity.save())
        if self.embedder:
            arrays |= named("embedder", self.embedder.save(folder))
        for name, scorer in self.scorers.items():
            arrays |= named(name, scorer.save())
        (folder / "weights.safetensors").write_bytes(safetensors.numpy.save(arrays))

    def load_parts(self, folder: Path, device: str) -> Self:
        self._file, arrays = map_part(folder / "weights.safetensors")
        about = read_part(folder / "stack.json")
        common = self.taxonomy, self.multi_label, arrays["endings"]
        space = LabelSpace.load(*common, about["label_space"])
        scorers = {x: BASE_SCORERS[x].load(part(x, arrays)) for x in about["base_scorers"]}
        ranker = Ranker.load(part("ranker", arrays), self.multi_label, space.sharpness)
        per_label = arrays["thresholds"], arrays["weights"], about["exact_match_bonus"]
        terms, thresholds = Terms.load(folder), LabelThresholds(*per_label)
        embedder = Embedder.load(folder, own) if (own := part("embedder", arrays)) else None
        familiarity = Familiarity.load(part("familiarity", arrays))
        parts = Parts(space, terms, embedder, scorers, ranker, thresholds, familiarity)
        return self._made_of(parts)
