"""params.yaml, checked as a whole and resolved into one plan for each stage of each part."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field

from hidec.corpora import catalogue
from hidec.corpora.split import SplitSettings
from hidec.errors import SettingsError
from hidec.models.spec import Spec
from hidec.recipes import STUDY_KEYS, model_values, profile_values
from hidec.settings import Seed, Settings, check_choice, override
from hidec.study.options import AnalysisSettings, CorpusPlan, ReportSettings
from hidec.study.rows import ROWS
from hidec.study.runs import RowPlan, RunsPlan
from hidec.text.lexicon import TextSettings

PARTS = ("experiment", *ROWS)


def _distinct(values: list[Any]) -> list[Any]:
    if len(set(values)) < len(values):
        raise ValueError(f"{values} repeats a value")
    return values


Seeds = Annotated[list[Seed], Field(min_length=1), AfterValidator(_distinct)]


class Corpora(Settings):
    multi: str
    single: str


class Tables(Settings):
    seeds: Seeds
    multi: dict[str, dict[str, Any]]
    single: dict[str, dict[str, Any]]


class Study(Settings):
    corpora: Corpora
    split: SplitSettings
    tables: Tables


class Params(Settings):
    profile: str
    parts: Annotated[list[str], Field(min_length=1), AfterValidator(_distinct)]
    dataset: str
    model: str
    encoder: str
    head: str
    seeds: Seeds
    sources: dict[str, str | None]
    analysis: AnalysisSettings
    report: ReportSettings
    profiles: dict[str, dict[str, Any]]
    recipes: dict[str, dict[str, Any]]


def make_plans(params: Params) -> dict[str, Any]:
    """Each plan as JSON, by its path in the plan folder."""
    for part in params.parts:
        check_choice("part", part, PARTS)
    for key in params.sources:
        check_choice("source", key, catalogue.SOURCES)
    profile, where = profile_values(params.profiles, params.profile), f"profiles.{params.profile}"
    study = Study.parse({key: profile[key] for key in STUDY_KEYS if key in profile}, where)
    if not study.split.test:
        raise SettingsError(f"{where}.split.test must be above 0, or there is nothing to report")
    values = model_values(profile) | params.model_dump(include={"model", "encoder", "head"})
    experiment = RowPlan(spec=Spec.choose(values, where), seeds=params.seeds)
    text = TextSettings.parse(values["text"])
    corpora = study.corpora.model_dump()
    corpora["experiment"] = study.corpora.multi if params.dataset == "auto" else params.dataset

    plans: dict[str, Settings] = {}
    for part in params.parts:
        locations = params.sources | {"table": corpora[part]}
        sources = {key: locations.get(key) for key in catalogue.entry(corpora[part]).sources}
        corpus = CorpusPlan(name=corpora[part], sources=sources, single_label=part == "single")
        rows = (
            _table_rows(part, values, study.tables, where) if part in ROWS else {part: experiment}
        )
        if part == "multi":
            _check_figure(params.report, rows["sru-hidec"].spec.options["heads"]["hidec"])
        plans |= {
            f"{part}/corpus": corpus,
            f"{part}/split": study.split,
            f"{part}/text": text,
            f"{part}/runs": RunsPlan(rows=rows),
            f"{part}/analysis": params.analysis,
        }
    overview = params.model_dump(include={"profile", "parts", "report"})
    return {name: plan.model_dump() for name, plan in plans.items()} | {
        "parts": params.parts,
        "report": overview,
    }


def _table_rows(
    part: str, values: dict[str, Any], tables: Tables, where: str
) -> dict[str, RowPlan]:
    tuning, where = getattr(tables, part), f"{where}.tables.{part}"
    for name, changes in tuning.items():
        check_choice(f"row of {where}", name, ROWS[part])
        if fixed := {"text", "model", "encoder", "head"} & set(override({}, changes)):
            raise SettingsError(f"{where}.{name} cannot change {', '.join(sorted(fixed))}")
    rows = {}
    for name, row in ROWS[part].items():
        changed = override(override(values, row.settings), tuning.get(name, {}))
        spec = Spec.choose(changed, f"{where}.{name}")
        # The SVM's problem is convex, so more seeds would only repeat the first.
        seeds = tables.seeds[:1] if spec.kind == "linear" else tables.seeds
        rows[name] = RowPlan(spec=spec, seeds=seeds)
    return rows


def _check_figure(report: ReportSettings, hidec: dict[str, Any]) -> None:
    """Now, and not after all the training."""
    layers, heads = hidec["layers"], hidec["attention_heads"]
    for key in ("self_attention", "text_attention"):
        layer, head = getattr(report, key).index(layers)
        if not (0 <= layer < layers and head < heads):
            raise SettingsError(
                f"report.{key} is out of range: HiDEC has {layers} layers of {heads} heads"
            )
