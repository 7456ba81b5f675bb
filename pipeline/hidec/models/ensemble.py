"""An ensemble: the mean of the probabilities of one kind of model, trained from several seeds."""

from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import ConfigDict

from hidec.core.decoding import Scores
from hidec.core.settings import Count, Settings
from hidec.core.taxonomy import Ints
from hidec.core.texts import Texts
from hidec.models.base import FitContext, Model
from hidec.models.registry import model_class
from hidec.models.task import Task


class EnsembleOptions(Settings):
    """The members' own options stand beside these two."""

    model_config = ConfigDict(extra="allow")
    model: str
    ensemble: Count

    def member(self) -> tuple[type[Model], Any]:
        kind = model_class(self.model)
        return kind, kind.Options.parse(self.model_extra)


def member_seeds(seed: int, size: int) -> list[int]:
    """Seed 1 takes the first `size` seeds and seed 2 the next, so no two runs share a member."""
    return [((seed - 1) * size + 1 + member) % 2**32 for member in range(size)]


class Ensemble(Model):
    Options = EnsembleOptions
    members: list[Model]

    @classmethod
    def fit(cls, options: EnsembleOptions, task: Task, fitting: FitContext) -> Self:
        kind, member_options = options.member()
        model = cls(options, task.train.taxonomy, task.multi_label)
        model.members = []
        for index, seed in enumerate(member_seeds(fitting.seed, options.ensemble)):
            own = replace(fitting.part(index, options.ensemble), seed=seed)
            model.members.append(kind.fit(member_options, task, own))
        fitting.report(1, f"{options.ensemble} models")
        return model

    def score(self, texts: Texts) -> Scores:
        first, *others = (member.score(texts) for member in self.members)
        return first.averaged(others)

    @property
    def learns_from_val(self) -> bool:
        return self.members[0].learns_from_val

    def unseen_rows(self, task: Task) -> Ints:
        return reduce(np.intersect1d, (member.unseen_rows(task) for member in self.members))

    def score_unseen(self, texts: Texts, rows: Ints) -> Scores:
        first, *others = (member.score_unseen(texts, rows) for member in self.members)
        return first.averaged(others)

    def parameter_count(self) -> int:
        return sum(member.parameter_count() for member in self.members)

    def save_parts(self, folder: Path) -> None:
        for index, member in enumerate(self.members, 1):
            (folder / f"member-{index}").mkdir()
            member.save_parts(folder / f"member-{index}")

    def load_parts(self, folder: Path, device: str) -> Self:
        kind, options = self.options.member()
        self.members = [
            kind(options, self.taxonomy, self.multi_label).load_parts(
                folder / f"member-{n}", device
            )
            for n in range(1, self.options.ensemble + 1)
        ]
        return self
