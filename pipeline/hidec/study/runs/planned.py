"""The runs of a part: each row with each of its seeds."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from hidec.core.corpus import Corpus
from hidec.core.errors import DataError
from hidec.core.settings import Seed, Settings
from hidec.core.texts import Tokens
from hidec.io.fetch import sha256
from hidec.io.files import read_json
from hidec.models import folder
from hidec.models.outside import import_paths
from hidec.models.task import Task
from hidec.models.trained import TrainedModel
from hidec.study.runs.tuning import TuningRecord, TuningSettings
from hidec.study.stages import OWN, Part, lexicon_name
from hidec.text.lexicon import Lexicon
from hidec.train.spec import Spec


class TuningPlan(Settings):
    file: str
    """Where the search's record is kept."""
    spec: Spec
    """What the search starts from. An experiment that borrows a row's search has that row's."""
    profile: dict[str, Any]
    settings: TuningSettings
    experiment_pins: list[str] | None = None
    """If the experiment borrows a row's search, the settings that the user has fixed for it."""

    def record(self, data: str | None) -> tuple[TuningRecord, list[str]]:
        """The stored record and what has changed since it was made, or a new record if the stored
        one no longer applies. `data` is the rows' hash; with None, they count as unchanged."""
        path, settings = Path(self.file), self.settings
        stored = TuningRecord.parse(read_json(path), self.file) if path.exists() else None
        fresh = TuningRecord(
            data=data or (stored.data if stored else ""),
            start=self.spec.flat,
            profile=self.profile,
            space=settings.space(self.spec),
            thresholds=settings.thresholds_for(self.spec),
        )
        if not stored or not stored.is_search_of(self.spec, settings):
            return fresh, []
        changes = stored.differences(fresh)
        is_reused = settings.reuse and not stored.next_step(settings)
        return (stored, changes) if is_reused or not changes else (fresh, [])

    def applied(self, record: TuningRecord, spec: Spec) -> Spec:
        if self.experiment_pins is None:
            return record.applied(spec, record.start, self.settings.pinned)
        return record.applied(spec, record.profile, self.experiment_pins)


class RowPlan(Settings):
    spec: Spec
    seeds: list[Seed]
    all_seeds: list[Seed] | None = None
    """All the row's seeds, if only some of them are trained now."""
    title: str
    table: str = ""
    train_share: float = 1.0
    tuning: TuningPlan | None = None
    outside_code: str | None = None
    """A hash of the source of its classes from outside hidec. An edit to them changes the plan, so
    the later stages run again."""

    def as_tuned(self) -> Self:
        """The row with the choice in its tuning record, even if that was made on other data."""
        spec = self.tuning.applied(self.tuning.record(None)[0], self.spec) if self.tuning else None
        return self.model_copy(update={"spec": spec or self.spec, "tuning": None})

    @property
    def lexicon(self) -> str | None:
        return lexicon_name(self.spec.text.name, self.train_share) if self.spec.text else None

    def split(self, part: Part, side: str) -> Corpus:
        """The split, with its texts as token ids if this row has a vocabulary."""
        corpus = part.split(side, self.train_share)
        if not self.lexicon:
            return corpus
        return corpus.with_tokens(Tokens.load(part.folder("embed") / self.lexicon, side))

    def task(self, part: Part) -> Task:
        lexicon = Lexicon.load(part.folder("embed") / self.lexicon) if self.lexicon else None
        return Task(self.split(part, "train"), self.split(part, "val"), lexicon)

    def files(self, part: Part) -> list[Path]:
        """The files that training reads, such as a pretrained encoder's. None has a test row."""
        paths = list(part.folder("split").iterdir())
        if self.lexicon:
            paths += (part.folder("embed") / self.lexicon).iterdir()
        held_out = set(part.sides()) - {"train", "val"}
        named = (Path(x) for x in self.spec.flat.values() if isinstance(x, str))
        own = [path for path in named if path.is_relative_to(OWN) and path.is_dir()]
        return [path for path in paths if path.name.partition(".")[0] not in held_out] + own


class RunsPlan(Settings):
    rows: dict[str, RowPlan]

    @property
    def threads(self) -> int:
        return max((row.spec.threads for row in self.rows.values()), default=1)

    def runs(self, part: Part) -> list["Run"]:
        return [run for runs in self.runs_by_row(part).values() for run in runs]

    def runs_by_row(self, part: Part) -> dict[str, list["Run"]]:
        return {
            name: [Run(part, name, row, seed) for seed in row.seeds]
            for name, row in self.rows.items()
        }

    def keys(self, part: Part, device: str) -> Iterator[tuple["Run", str]]:
        """Each run with its key in the store."""
        for name, row in self.rows.items():
            task = row.task(part)  # loaded once for all the row's seeds
            for seed in row.seeds:
                yield Run(part, name, row, seed), row.spec.key(task, seed, device)


def tuned_plan(part: Part) -> RunsPlan:
    return RunsPlan.parse(part.read("tune", "runs"))


@dataclass(frozen=True)
class Run:
    part: Part
    row: str
    plan: RowPlan
    seed: int

    @property
    def name(self) -> str:
        return f"{self.row}/seed-{self.seed}"

    def path(self, stage: str) -> Path:
        return self.part.folder(stage) / self.name

    def split(self, side: str) -> Corpus:
        return self.plan.split(self.part, side)

    def task(self) -> Task:
        return self.plan.task(self.part)

    def load(self, device: str = "cpu") -> TrainedModel:
        """The trained model, unless it is left over from other settings or data."""
        chosen = import_paths(self.plan.spec.options).values()
        trained = folder.load(self.path("runs"), device, trust=chosen)
        trained_on = self.part.read("runs", "provenance")["data"]
        is_planned = trained.model.options.model_dump() == self.plan.spec.options
        if not is_planned or trained_on != fingerprint(self.part):
            raise DataError(f"{self.path('runs')} comes from other settings or data; run dvc repro")
        return trained


def fingerprint(part: Part) -> dict[str, str]:
    """The hash of each file that the part's runs learn from."""
    files = [part.folder("split") / f"{split}.arrow" for split in ("train", "val")]
    for preset in part.read("embed", "lexicons"):
        files += [part.folder("embed") / preset / x for x in ("vocabulary.json", "vectors.npy")]
    return {f"{path.parent.name}/{path.name}": sha256(path) for path in files}
