"""The runs of a part: each row with each of its seeds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hidec.corpora.corpus import Corpus, Tokens
from hidec.corpora.fetch import sha256
from hidec.errors import DataError
from hidec.models import folder
from hidec.models.base import Model, Task
from hidec.models.spec import Spec
from hidec.settings import Seed, Settings
from hidec.study.layout import Part
from hidec.text.lexicon import Lexicon


class RowPlan(Settings):
    spec: Spec
    seeds: list[Seed]


class RunsPlan(Settings):
    rows: dict[str, RowPlan]

    @property
    def threads(self) -> int:
        return max(row.spec.threads for row in self.rows.values())

    def runs(self, part: Part) -> Iterator["Run"]:
        for name, row in self.rows.items():
            yield from (Run(part, name, row.spec, seed) for seed in row.seeds)


@dataclass(frozen=True)
class Run:
    part: Part
    row: str
    spec: Spec
    seed: int

    @property
    def name(self) -> str:
        return f"{self.row}/seed-{self.seed}"

    def path(self, stage: str) -> Path:
        return self.part.folder(stage) / self.name

    def load(self, device: str = "cpu") -> Model:
        """The trained model, unless it is left over from other settings or data."""
        model = folder.load(self.path("runs"), device)
        trained_on = self.part.read("runs", "provenance")["data"]
        if model.options.model_dump() != self.spec.options or trained_on != fingerprint(self.part):
            raise DataError(f"{self.path('runs')} comes from other settings or data; run dvc repro")
        return model


def fingerprint(part: Part) -> dict[str, str]:
    """Of what a run learns from."""
    files = [part.folder("split") / f"{split}.arrow" for split in ("train", "val")]
    files += [part.folder("embed") / name for name in ("vocabulary.json", "vectors.npy")]
    return {path.name: sha256(path) for path in files}


def load_split(part: Part, split: str) -> Corpus:
    corpus = Corpus.load(part.folder("split"), split)
    return corpus.with_tokens(Tokens.load(part.folder("embed"), split))


def load_task(part: Part) -> Task:
    lexicon = Lexicon.load(part.folder("embed"))
    return Task(load_split(part, "train"), load_split(part, "val"), lexicon)
