"""The report as one Markdown page, from a template."""

import functools
import itertools
import os
import statistics
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from hidec.core.corpus import SPLITS
from hidec.core.settings import flatten
from hidec.render.markdown import headings
from hidec.render.table import ReportTable
from hidec.render.templates import TEMPLATES
from hidec.study.plan.options import ReportSettings
from hidec.study.plan.rows import HIDEC, ROWS
from hidec.study.report import bilstm, claims, convergence, departures, summary
from hidec.study.report.abstract import abstract
from hidec.study.report.attention_figure import text_attention_heads
from hidec.study.report.findings import Findings, assignments

COSINES = ("cosine_to_start", "cosine_of_siblings", "cosine_across_branches")


def markdown(
    profile: str,
    parts: Mapping[str, Findings],
    tables: Mapping[str, ReportTable],
    figures: list[str],
    settings: ReportSettings,
    other_reports: Mapping[str, str],
) -> str:
    titles, tabled = parts.get("titles"), [parts[name] for name in ROWS if name in parts]
    origins = {name: _origins(part) for name, part in parts.items()}
    machines = {origin["hardware"] for part in origins.values() for _, origin in part}
    render = functools.partial(
        TEMPLATES.get_template("study/report/report.md.jinja").render,
        profile=profile,
        other_reports=other_reports,
        abstract=abstract(parts),
        parts=parts,
        tables=tables,
        figures=figures,
        clip=settings.clip,
        departures=list(departures.from_hidec_paper(profile, parts)),
        claims=claims.claims(parts, settings),
        better_models=claims.better_models(parts),
        bilstm_departures=list(departures.from_bilstm_paper(profile, titles)) if titles else [],
        bilstm_claims=bilstm.claims(titles) if titles else [],
        one_seed=any(len(part.runs(HIDEC)) == 1 for part in tabled if part.has(HIDEC)),
        still_improving=list(convergence.still_improving(parts)),
        too_few_updates=list(convergence.too_few_updates(parts)),
        late_gain=convergence.LATE_GAIN,
        used_gpu=any(part.used_gpu(row) for part in parts.values() for row in part.rows),
        experiment=summary.experiment_model(parts["experiment"]) if "experiment" in parts else None,
        files={f["sha256"]: f for part in parts.values() for f in part["files"]}.values(),
        credits=dict.fromkeys((part.corpus, _credit(part, settings)) for part in parts.values()),
        diagnosis=_diagnosis(parts["multi"], settings) if "figure3" in figures else {},
        origins=origins,
        machines=len(machines),
        settings={name: _settings(part) for name, part in parts.items()},
    )
    # The contents and the verdicts link to the headings, which only a first pass can tell.
    return render(headings=headings(render(headings=[])))


def other_reports(root: Path, own: Path) -> dict[str, str]:
    """The address and the name of each other report under `root`. An empty page is no report, but
    only holds its place for DVC."""
    pages = [*root.glob("index.html"), *sorted(root.glob("*/index.html"))]
    folders = [page.parent for page in pages if page.stat().st_size and page.parent != own]
    names = {folder: "default" if folder == root else folder.name for folder in folders}
    return {
        quote(Path(os.path.relpath(folder, own), "README.md").as_posix()): name
        for folder, name in names.items()
    }


def _credit(part: Findings, settings: ReportSettings) -> str:
    return settings.credits.get(part.corpus.partition(".")[0], part["corpus"]["credit"])


def _diagnosis(multi: Findings, settings: ReportSettings) -> dict[str, Any]:
    """The numbers that explain the look of Figures 3 and 4."""
    shared = (multi["shared_attention"][a][b] for a, b in text_attention_heads(multi, settings))
    found: dict[str, Any] = {"shared": ", ".join(f"{share:.0%}" for share in shared)}
    for row, key in itertools.product((HIDEC, "textrcnn"), COSINES):
        found[f"{row}.{key}"] = statistics.fmean(multi.class_spaces(row, key) or [0])
    return found


def _origins(part: Findings) -> list[tuple[list[str], dict[str, Any]]]:
    """Each command, commit and machine that made some runs, with their rows."""
    trained = filter(part.is_trained, part.rows)
    made = [(row, run["made_with"]) for row in trained for run in part.runs(row)]
    distinct = {repr(origin): origin for _, origin in made}.values()
    return [
        (list(dict.fromkeys(row for row, x in made if x == origin)), origin) for origin in distinct
    ]


def _settings(part: Findings) -> list[tuple[str, str]]:
    """One row's settings in full, and for the other rows what differs."""
    flat = {name: dict(flatten(part.options(name))) for name in part.rows}
    first = HIDEC if HIDEC in flat else next(iter(flat))
    sizes = {side: part["corpus"][side] for side in SPLITS}  # a corpus may bring its own split
    split = {side: f"{size:,} ({size / sum(sizes.values()):.0%})" for side, size in sizes.items()}
    shown = {"split": split | {"seed": part["split"]["seed"]}, first: flat[first]}
    for name in [name for name in flat if name != first]:
        shown[f"{name}, where it differs"] = {
            key: value for key, value in flat[name].items() if flat[first].get(key) != value
        }
    return [(name, assignments(values)) for name, values in shown.items()]
