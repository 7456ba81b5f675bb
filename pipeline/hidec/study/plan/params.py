"""params.yaml, checked as a whole and resolved into one plan for each stage of each part."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, model_validator

from hidec.core.errors import SettingsError, listing
from hidec.core.settings import Count, Seed, Settings, check_choice, extended, flatten
from hidec.core.split import SplitSettings
from hidec.study.corpora import catalogue
from hidec.study.corpora.plan import corpus_plan
from hidec.study.plan.marks import is_start
from hidec.study.plan.options import AnalysisSettings, ReportSettings
from hidec.study.plan.predictions import PREDICTIONS, predictions_rows
from hidec.study.plan.rows import HIDEC, ROWS
from hidec.study.plan.tables import (
    DEFAULT_MODEL,
    IDENTITY,
    Profile,
    import_paths_in,
    matching_row,
    row_plan,
)
from hidec.study.plan.upgrade import upgrade_params
from hidec.study.runs.planned import RowPlan, RunsPlan
from hidec.study.stages import REPORTS

PARTS = ("experiment", *ROWS)
ONE_PATH = ("single", "titles")


def _distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError(f"{values} repeats a value")
    return values


Seeds = Annotated[list[Seed], Field(min_length=1), AfterValidator(_distinct)]


class Corpora(Settings):
    multi: str
    single: str
    titles: str


class Tables(Settings):
    seeds: Seeds
    multi: dict[str, dict[str, Any]]
    single: dict[str, dict[str, Any]]
    titles: dict[str, dict[str, Any]]


class Study(Settings):
    """The keys of a profile that describe the study. All others are settings of the models."""

    corpora: Corpora
    split: SplitSettings
    splits: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """What a part changes in `split`."""
    tables: Tables
    tuning: dict[str, Any] = Field(default_factory=dict)
    reference: bool = False
    """Whether SRU + HiDEC is trained beside the experiment, for a paired interval."""
    reports: Annotated[str, Field(pattern=r"^reports(/[\w-]+)?$")] = REPORTS.name


class Params(Settings):
    profile: str
    parts: Annotated[list[str], Field(min_length=1), AfterValidator(_distinct)]
    rows: list[str] = Field(default_factory=list)
    """If any are named, the tables' other rows keep their earlier results."""
    only_seeds: list[Seed] = Field(default_factory=list)
    """If any are named, the tables' other seeds are left to other pieces of the study."""
    executor: Literal["local", "ray"] = "local"
    dataset: str
    table: catalogue.OwnTable = catalogue.OwnTable()
    model: str
    encoder: str
    head: str
    ensemble: Count = 1
    tuning: Literal["row", "search", "none"] = "row"
    """Where the experiment's settings come from: its row's search, its own, or the profile."""
    seeds: Seeds
    sources: dict[str, str | None]
    analysis: AnalysisSettings
    report: ReportSettings
    profiles: dict[str, dict[str, Any]]

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, stored: Any) -> Any:
        return upgrade_params(stored)


def make_plans(params: Params) -> dict[str, Any]:
    """Each plan as JSON, by its path in the plan folder."""
    for part in params.parts:
        check_choice("part", part, PARTS)
    for key in params.sources:
        check_choice("source", key, catalogue.SOURCES)
    chosen = extended("profile", params.profiles, params.profile)
    where = f"profiles.{params.profile}"
    values = {key: value for key, value in chosen.items() if key not in Study.model_fields}
    study = Study.parse({key: value for key, value in chosen.items() if key not in values}, where)
    for part in study.splits:
        check_choice(f"part in {where}.splits", part, PARTS)
    has_marks = any(is_start(value) for _, value in flatten(chosen))
    outside = list(import_paths_in(params.model_dump(include=set(IDENTITY)), chosen["tables"]))
    profile = Profile(params.profile, values, study.tuning, has_marks, outside)
    profile.spec({}, where)  # so that a mistake in the profile is not blamed on a row
    corpora = study.corpora.model_dump()
    corpora["experiment"] = study.corpora.multi if params.dataset == "auto" else params.dataset
    experiment = _experiment(params, profile, study, corpora)
    tables = {part: _table(part, profile, study) for part in params.parts if part in ROWS}
    predicted = {
        part: predictions_rows(part, getattr(study.tables, part), f"{where}.tables.{part}")
        for part in tables
    }
    names = {part: [*tables[part], *predicted[part]] for part in tables}
    for name in params.rows:
        check_choice("row", name, {row: None for rows in names.values() for row in rows})
    for seed in params.only_seeds:
        if seed not in study.tables.seeds:
            raise SettingsError(
                f"only_seeds names {seed}, but {where}.tables.seeds are {study.tables.seeds}"
            )
    if "multi" in tables:
        _check_figure(params.report, tables["multi"][HIDEC].spec.options["heads"]["hidec"])
    plans: dict[str, Any] = {}
    for part in params.parts:
        scored = {x: row for x, row in predicted.get(part, {}).items() if x in (params.rows or [x])}
        rows = _piece(part, tables[part], params, bool(scored)) if part in ROWS else experiment
        corpus = corpus_plan(corpora[part], params.table, params.sources, part in ONE_PATH)
        readers = {row.lexicon: (row.spec.text, row.train_share) for row in rows.values()}
        plans |= {
            f"{part}/corpus": corpus.model_dump(),
            f"{part}/split": _split(part, study, where).model_dump(),
            f"{part}/text": {
                name: text.model_dump() for name, (text, _) in readers.items() if text
            },
            f"{part}/shares": {name: share for name, (text, share) in readers.items() if text},
            f"{part}/runs": RunsPlan(rows=rows).model_dump(),
            f"{part}/{PREDICTIONS}": {name: row.model_dump() for name, row in scored.items()},
            f"{part}/table": RunsPlan(rows=tables.get(part, {})).model_dump(),
            f"{part}/analysis": params.analysis.model_dump(),
        }
    overview = params.model_dump(include={"profile", "parts", "report"})
    overview |= {"folder": study.reports, "rows": names}
    return plans | {"parts": params.parts, "executor": params.executor, "report": overview}


def _table(part: str, profile: Profile, study: Study) -> dict[str, RowPlan]:
    corpus, given = getattr(study.corpora, part), getattr(study.tables, part)
    trained = {name: row for name, row in given.items() if PREDICTIONS not in row}
    return profile.rows(part, corpus, trained, study.tables.seeds)


def _piece(
    part: str, rows: dict[str, RowPlan], params: Params, may_be_empty: bool
) -> dict[str, RowPlan]:
    """The rows, and those of their seeds, that are trained now."""
    names = [name for name in rows if name in (params.rows or rows)]
    if not (names or may_be_empty):
        raise SettingsError(f"rows names none of the part {part}; leave that out of parts")
    piece = {}
    for name in names:
        row = rows[name]
        if seeds := [seed for seed in row.seeds if seed in (params.only_seeds or row.seeds)]:
            cut = {"seeds": seeds, "all_seeds": row.seeds}
            piece[name] = row if seeds == row.seeds else row.model_copy(update=cut)
    if names and not piece:
        raise SettingsError(f"only_seeds leaves out the first, the only seed of {listing(names)}")
    return piece


def _experiment(
    params: Params, profile: Profile, study: Study, corpora: dict[str, str]
) -> dict[str, RowPlan]:
    """Its row, and SRU + HiDEC to compare it with."""
    where, corpus = f"profiles.{profile.name}", corpora["experiment"]
    twins = [part for part in ROWS if corpora[part] == corpus]
    twins = [x for x in twins if study.splits.get(x) == study.splits.get("experiment")]
    rows = _table(twins[0], profile, study) if twins else {}

    def plan(title: str, model: dict[str, Any], anew: bool) -> RowPlan:
        spec, tuning = profile.spec(model, where), None
        if params.tuning != "none" and not anew and (row := matching_row(spec, rows)):
            if row.tuning:
                pins = profile.pinned(model, spec, row.tuning.settings)
                tuning = row.tuning.model_copy(update={"experiment_pins": pins})
        elif params.tuning == "search":
            name = "-".join(str(model[key]) for key in IDENTITY)
            tuning = profile.tuning_plan("experiment", corpus, name, spec, {}, model)
        return row_plan(spec, seeds=params.seeds, title=title, tuning=tuning)

    model = params.model_dump(include=set(IDENTITY))
    own = plan("The experiment", model, anew=params.tuning == "search")
    # The profile's cleaning may find no words in a table that a model of raw text can read.
    if study.reference and (own.spec.text or corpus in catalogue.CORPORA):
        return {"experiment": own, HIDEC: plan("SRU + HiDEC", DEFAULT_MODEL, anew=False)}
    return {"experiment": own}


def _split(part: str, study: Study, where: str) -> SplitSettings:
    changes = study.splits.get(part, {})
    where = f"{where}.splits.{part}" if changes else f"{where}.split"
    split = SplitSettings.parse(study.split.model_dump() | changes, where)
    if not split.test:
        raise SettingsError(f"{where}.test must be above 0, or there is nothing to report")
    return split


def _check_figure(report: ReportSettings, hidec: dict[str, Any]) -> None:
    """The report would otherwise fail only after all the training."""
    layers, heads = hidec["layers"], hidec["attention_heads"]
    for key in ("self_attention", "text_attention"):
        view = getattr(report, key)
        layer, head = view.index(layers) if view else (0, 0)
        if not (0 <= layer < layers and head < heads):
            raise SettingsError(
                f"report.{key} is out of range: HiDEC has {layers} layers of {heads} heads"
            )
