"""The report: one Markdown page from a template, and the same page as self-contained HTML."""

import base64
import itertools
import re
import statistics
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from markdown_it import MarkdownIt

from hidec.core.corpus import SPLITS
from hidec.core.settings import flatten
from hidec.render.table import ReportTable
from hidec.render.templates import TEMPLATES
from hidec.study.plan.options import ReportSettings
from hidec.study.plan.rows import HIDEC, HIDEC_PARTS, ROWS
from hidec.study.report import bilstm, claims, summary, training
from hidec.study.report.abstract import abstract
from hidec.study.report.figures import text_attention_heads
from hidec.study.report.findings import Findings, assignments, published

COSINES = ("cosine_to_start", "cosine_of_siblings", "cosine_across_branches")


def markdown(
    profile: str,
    parts: Mapping[str, Findings],
    tables: Mapping[str, ReportTable],
    figures: list[str],
    settings: ReportSettings,
) -> str:
    titles, tabled = parts.get("titles"), [parts[name] for name in ROWS if name in parts]
    origins = {name: _origins(part) for name, part in parts.items()}
    machines = {origin["hardware"] for part in origins.values() for _, origin in part}
    return TEMPLATES.get_template("study/report/report.md.jinja").render(
        profile=profile,
        abstract=abstract(parts),
        parts=parts,
        tables=tables,
        figures=figures,
        clip=settings.clip,
        departures=list(departures(profile, parts)),
        claims=claims.claims(parts, settings),
        losses=claims.losses(parts),
        bilstm_departures=list(bilstm.departures(profile, titles)) if titles else [],
        bilstm_claims=bilstm.claims(titles) if titles else [],
        one_seed=any(len(part.runs(HIDEC)) == 1 for part in tabled if part.has(HIDEC)),
        still_improving=list(training.still_improving(parts)),
        too_few_updates=list(training.too_few_updates(parts)),
        late_gain=training.LATE_GAIN,
        used_gpu=any(part.used_gpu(row) for part in parts.values() for row in part.rows),
        experiment=summary.identity(parts["experiment"]) if "experiment" in parts else None,
        files={f["sha256"]: f for part in parts.values() for f in part["files"]}.values(),
        credits=dict.fromkeys(_credit(part, settings) for part in parts.values()),
        diagnosis=_diagnosis(parts["multi"], settings) if "figure3" in figures else {},
        origins=origins,
        machines=len(machines),
        settings={name: _settings(part) for name, part in parts.items()},
    )


def html(page: str, folder: Path) -> str:
    def embedded(match: re.Match[str]) -> str:
        data = base64.b64encode((folder / match[1]).read_bytes()).decode()
        return f'<img src="data:image/png;base64,{data}"'

    body = MarkdownIt("commonmark", {"html": False}).enable("table").render(page)
    body = re.sub(r'<img src="(figures/[\w-]+\.png)"', embedded, body)
    body = body.replace("<table>", '<div class="wide"><table>').replace(
        "</table>", "</table></div>"
    )
    body = re.sub(r"<td>(quoted|measured)", r'<td class="\1">\1', body)
    body = re.sub(
        r"± [\d.]+|\([-+][\d.]+ to [-+][\d.]+\)", r'<span class="whole">\g<0></span>', body
    )
    for verdict, style in (
        (claims.HOLDS, "holds"),
        (claims.FAILS, "fails"),
        (claims.NOISE, "noise"),
    ):
        body = body.replace(f"<strong>{verdict}<", f'<strong class="{style}">{verdict}<')
    return TEMPLATES.get_template("render/page.html.jinja").render(body=body)


def departures(profile: str, parts: Mapping[str, Findings]) -> Iterator[str]:
    """Why this run is not the paper's experiment. None is found only where all of it matches."""
    tabled = [name for name in HIDEC_PARTS if name in parts]
    for name in tabled:
        corpus, paper = parts[name]["corpus"], published()["corpora"][name]
        if corpus["name"] != paper["name"]:
            yield f"The {name}-label corpus is {corpus['name']}, not the paper's {paper['title']}."
        elif any(corpus[key] != paper[key] for key in ("labels", "train", "val", "test")):
            yield f"The data read as {corpus['name']} does not have the size of {paper['title']}."
    if not tabled:
        yield "None of the HiDEC paper's tables was run."
    files = {file["file"]: file for part in parts.values() for file in part["files"]}
    if others := [name for name, file in files.items() if file["as_published"] is False]:
        yield f"These files do not have their published checksums: {', '.join(others)}."
    used = [dict(flatten(parts[name].options(HIDEC))) for name in tabled if parts[name].has(HIDEC)]
    if vectors := {values["text.vectors"] for values in used} & {"word2vec", "random"}:
        yield f"The word vectors are not GloVe's but {', '.join(vectors)}."
    stated = dict(flatten(published()["settings"]))
    changed = {key: values[key] for values in used for key in stated if values[key] != stated[key]}
    if profile != "paper":
        yield f"The models have the settings of the {profile} profile, not all of the paper's."
    elif changed:
        yield f"SRU + HiDEC departs from the paper's settings in {assignments(changed)}."
    if changed.get("heads.hidec.residuals"):
        yield "HiDEC has residual connections, which the paper's model lacks."


def _credit(part: Findings, settings: ReportSettings) -> str:
    return settings.credits.get(Path(part.corpus).name.partition(".")[0], part["corpus"]["credit"])


def _diagnosis(multi: Findings, settings: ReportSettings) -> dict[str, Any]:
    """The numbers that explain the look of Figures 3 and 4."""
    shared = (multi["shared_attention"][a][b] for a, b in text_attention_heads(multi, settings))
    found: dict[str, Any] = {"shared": ", ".join(f"{share:.0%}" for share in shared)}
    for row, key in itertools.product((HIDEC, "textrcnn"), COSINES):
        found[f"{row}.{key}"] = statistics.fmean(multi.class_spaces(row, key) or [0])
    return found


def _origins(part: Findings) -> list[tuple[list[str], dict[str, Any]]]:
    """Each command, commit and machine that made some runs, with their rows."""
    made = [(row, run["made_with"]) for row in part.rows for run in part.runs(row)]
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
