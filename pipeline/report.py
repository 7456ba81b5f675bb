"""Stage: write the metrics, tables, figures and the page. It loads no model and no corpus."""

import environment  # noqa: F401

from pathlib import Path

import matplotlib as mpl

from hidec.core.logs import log
from hidec.io.atomic import replacing, scratch
from hidec.io.files import read_json, write_json, write_text
from hidec.render import charts
from hidec.render.table import ReportTable
from hidec.study.plan.options import ReportSettings
from hidec.study.plan.rows import CONTROLS, HIDEC, ROWS
from hidec.study.report import archive, bilstm, figures, own_tables, page, summary, tables
from hidec.study.report.attention_figure import attention_figure
from hidec.study.report.benchmark import benchmark_tables
from hidec.study.report.findings import Findings
from hidec.study.report.gain_figure import compared, gain_figure
from hidec.study.report.html_page import html
from hidec.study.stages import PLAN, REPORTS, Part, run_stage


def main() -> None:
    plan = read_json(PLAN / "report.json")
    settings, folder = ReportSettings.parse(plan["report"]), Path(plan["folder"])
    fresh = {name: Part(name).read("analysis", "findings") for name in plan["parts"]}
    parts = archive.merged(fresh, plan["rows"], plan["profile"], folder)
    folder.mkdir(parents=True, exist_ok=True)
    # The outputs move in once all are made, one by one, so that no other file is touched.
    with scratch(folder) as out:
        archive.write(parts, out)
        if shown := {name: part for name, part in parts.items() if part.rows}:
            others = page.other_reports(REPORTS, folder)
            write_report(plan["profile"], shown, settings, others, out)
        for path in [path for path in out.rglob("*") if path.is_file()]:
            with replacing(folder / path.relative_to(out)) as draft:
                path.rename(draft)
    write_for_dvc(parts.get("experiment"), folder)
    log.info(f"wrote {folder / ('index.html' if shown else archive.FOLDER)}")


def write_report(
    profile: str,
    parts: dict[str, Findings],
    settings: ReportSettings,
    other_reports: dict[str, str],
    folder: Path,
) -> None:
    write_text(folder / "runs.csv", summary.runs(parts))
    made = write_tables(parts, folder / "tables")
    drawn = write_figures(parts, settings, folder / "figures")
    text = page.markdown(profile, parts, made, drawn, settings, other_reports)
    write_text(folder / "README.md", text)
    write_text(folder / "index.html", html(text, folder))


def write_for_dvc(experiment: Findings | None, folder: Path) -> None:
    """Write the metrics and curves where dvc.yaml names them, whichever folder the report has."""
    if experiment or folder == REPORTS:
        write_json(REPORTS / "metrics.json", summary.metrics(experiment) if experiment else {})
        write_text(REPORTS / "curves.csv", summary.curves(experiment))
    # DVC needs every output to exist, even in a project that has only run another profile.
    for name in ("tables", "figures", archive.FOLDER):
        (REPORTS / name).mkdir(exist_ok=True)
    empty = {"metrics.json": "{}\n", "curves.csv": summary.curves(None)}
    for name, text in (empty | dict.fromkeys(("README.md", "index.html", "runs.csv"), "")).items():
        if not (REPORTS / name).exists():
            write_text(REPORTS / name, text)


def write_tables(parts: dict[str, Findings], folder: Path) -> dict[str, ReportTable]:
    made = {
        "table1": tables.table1(parts),
        "measures": own_tables.measures({x: parts[x] for x in ROWS if x in parts}),
        "tuning": own_tables.tuning(parts),
        "later-work": own_tables.later_work(),
        **benchmark_tables(parts),
    }
    for name, part, build in (
        ("table2", "multi", tables.table2),
        ("table3", "single", tables.table3),
        ("table5", "multi", tables.table5),
        ("bilstm-table3", "titles", bilstm.table3),
        ("experiment", "experiment", own_tables.experiment),
    ):
        if part in parts:
            made[name] = build(parts[part])
    for name, found in parts.items():
        if found.rows_in(CONTROLS):
            made[f"controls-{name}".removesuffix("-multi")] = own_tables.controls(found)
        if "costs" in found.found:
            made["table4"] = tables.table4(found)
        if found.has(bilstm.BASE) and "extra" in found.runs(bilstm.BASE)[0]:
            made["bilstm-table2"] = bilstm.table2(found)
    made = {name: table for name, table in made.items() if table.rows}
    for name, table in made.items():
        write_text(folder / f"{name}.md", f"**{table.title}**\n\n{table.markdown()}")
        write_text(folder / f"{name}.csv", table.csv())
        write_text(folder / f"{name}.tex", table.latex())
    return made


def write_figures(parts: dict[str, Findings], settings: ReportSettings, folder: Path) -> list[str]:
    folder.mkdir()
    with mpl.rc_context(charts.STYLE):
        drawn = {"curves": figures.learning_curves(parts)}
        if with_rivals := compared(parts):
            drawn["gains"] = gain_figure(with_rivals)
        if (multi := parts.get("multi")) and "costs" in multi.found:
            drawn |= {"cost": figures.cost(multi), "figure3": attention_figure(multi, settings)}
            if multi.class_spaces(HIDEC, "silhouette"):
                drawn["figure4"] = figures.class_spaces(multi)
        if (titles := parts.get("titles")) and "paths" in titles.found:
            drawn["bilstm-figure1"] = figures.class_sizes(titles)
            drawn["bilstm-figure4"] = figures.accuracy_by_size(titles)
        for name, figure in drawn.items():
            charts.save(figure, folder / name)
    return list(drawn)


if __name__ == "__main__":
    run_stage(main)
