"""The tables that are in neither paper: the controls, further measures, tuning, the experiment."""

from collections.abc import Mapping
from typing import Any

from hidec.core.curve import best_epoch
from hidec.render.table import BLANK, Cell, ReportTable, Score, interval
from hidec.study.plan.rows import CONTROLS, HIDEC
from hidec.study.report import cells, claims
from hidec.study.report.cells import COST, SPREAD
from hidec.study.report.convergence import LATE_SHARE, late_gain
from hidec.study.report.findings import F1_SCORES, Findings, assignments, published

MEASURES = {
    "exact_match": "Exact match",
    "p_at_1": "P@1",
    "p_at_3": "P@3",
    "p_at_5": "P@5",
    "hierarchical_f1": "hF1",
    "hierarchical_auc": "hF1 AUC",
    "constrained_micro_f1": "C-Micro-F1",
    "constrained_macro_f1": "C-Macro-F1",
}
SAME_ENCODER = (
    ("hidec-plus", "hiagm-plus"),
    ("transformer-hidec", "transformer-flat"),
    ("transformer-hidec", "transformer-conditional"),
)
"""Pairs that differ only in their head. They are also compared with each other, because their
gains over SRU + HiDEC do not show what the head adds."""


def controls(part: Findings) -> ReportTable:
    scores, shown = part.scores_in(CONTROLS), part.shown_in(CONTROLS)
    rows: list[list[Cell]] = []
    for row in shown:
        line: list[Cell] = [part.title(row), *cells.measured(part, row), _trials(part, row)]
        for key in scores:
            line += [
                cells.score(part, row, key),
                cells.gain_interval(part, row, key, HIDEC, CONTROLS),
            ]
        rows.append([*line, *cells.cost(part, row)])
    titles = [x[0].upper() + x[1:] for x in scores.values()]
    header = [column for title in titles for column in (title, f"{title} gain")]
    notes = [
        f"{SPREAD} Gain is against SRU + HiDEC, with a 95% interval over seeds and documents."
        f" {cells.STAR} SRU + HiDEC and the SVM are repeated for comparison; the other rows are"
        " ours, and in neither paper.",
    ]
    if len({_trials(part, row) for row in shown}) > 1:
        notes.append("The rows differ in their tuning budgets.")
    notes += [_paired(part, *pair, scores) for pair in SAME_ENCODER if part.has(*pair)]
    return ReportTable(
        f"Controls and additions on {part.corpus}",
        ["Model", "Source", "Seeds", "Tuning trials", *header, *COST],
        rows,
        " ".join(notes),
    )


def _paired(part: Findings, row: str, other: str, scores: Mapping[str, str]) -> str:
    gains = [
        f"{cells.gain_interval(part, row, k, other, CONTROLS)} in {x}" for k, x in scores.items()
    ]
    found = "; ".join([", ".join(gains), *claims.unequal_epochs(part, (row, other))])
    return f"Against {part.title(other)}, the gain of {part.title(row)} is {found}."


def _trials(part: Findings, row: str) -> str:
    return str((part.rows[row]["tuning"] or {}).get("trials", 0)) if part.is_trained(row) else BLANK


def later_work() -> ReportTable:
    rows: list[list[Cell]] = [
        [title, encoder, f"quoted, {source}", *(Score(x) if x else BLANK for x in scores)]
        for title, encoder, source, *scores in published()["later"]
    ]
    scores = [f"{corpus} {name}" for corpus in ("RCV1-v2", "WOS") for name in F1_SCORES.values()]
    return ReportTable(
        "Later published results",
        ["Model", "Encoder", "Source", *scores],
        rows,
        "None of these was trained here. They use another split of WOS than the HiDEC paper, and"
        " pool both of its levels. A rerun is by other authors than the model's. Unchecked"
        " figures have not been compared with any source.",
    )


def measures(parts: Mapping[str, Findings]) -> ReportTable:
    def mean(part: Findings, row: str, key: str) -> Cell:
        return Score(part.mean(row, key)) if key in part.runs(row)[0]["test"] else BLANK

    rows: list[list[Cell]] = [
        [part.title(row), part.corpus, *(mean(part, row, key) for key in MEASURES)]
        for part in parts.values()
        for row in part.rows
    ]
    return ReportTable(
        "Further measures",
        ["Model", "Corpus", *MEASURES.values()],
        rows,
        "Means over seeds, on the test rows. An exact match has all of a document's labels and no"
        " other. P@k is the share of gold labels among a document's k most probable, ancestors"
        " included. hF1 is the mean of each document's own F1, and hF1 AUC"
        " the mean area under its curve of hierarchical precision against recall. The"
        " path-constrained C-F1 scores count a label only if the model itself chose all its"
        " ancestors, where the other tables add them.",
    )


def tuning(parts: Mapping[str, Findings]) -> ReportTable:
    rows: list[list[Cell]] = []
    for part in parts.values():
        for row in filter(part.is_trained, part.rows):
            line: list[Cell] = [part.title(row), part.corpus]
            line += [cells.score(part, row, "micro_f1", "val"), *_search(part.rows[row]["tuning"])]
            best = [str(best_epoch(run["curve"])) for run in part.runs(row) if run["curve"]]
            epochs, gain = part.options(row).get("train", {}).get("epochs"), late_gain(part, row)
            line += [str(epochs or BLANK), ", ".join(best) or BLANK]
            rows.append([*line, interval(gain) if gain else BLANK])
    header = ["Model", "Corpus", "Validation Micro-F1", "Trials", "Pruned", "Chosen"]
    return ReportTable(
        "Tuning and training",
        [*header, "Epochs", "Best epoch, by seed", "Late gain"],
        rows,
        f"{SPREAD} Late gain is what the last {LATE_SHARE:.0%} of the epochs added to a seed's best"
        " validation Micro-F1, with a 95% interval over seeds. A falling learning rate flattens"
        " every curve, so a small gain does not prove that a longer schedule would add nothing.",
    )


def _search(found: Mapping[str, Any] | None) -> list[Cell]:
    if not found:
        return ["0", BLANK, "not tuned"]
    notes = [assignments(found["choice"])]
    if found["set_by_hand"]:
        notes.append(f"set by hand: {', '.join(found['set_by_hand'])}")
    if found["changed_since"]:
        notes.append(f"changed since: {', '.join(found['changed_since'])}")
    return [str(found["trials"]), str(found["pruned"]), ". ".join(notes)]


def experiment(part: Findings) -> ReportTable:
    titles = F1_SCORES | {
        "macro_f1_present": "Macro-F1 over the labels in the test rows",
        "exact_match": "Exact match",
        "weighted_path_f1": "Weighted F1 on whole paths",
    }
    for level in range(1, part["corpus"]["depth"] + 1):
        titles |= {f"level{level}_{x}": f"Level {level} {name}" for x, name in F1_SCORES.items()}
    rows: list[list[Cell]] = []
    for key, title in (titles | MEASURES).items():
        line: list[Cell] = [title, cells.score(part, "experiment", key)]
        line += map(Score, part.by_seed("experiment", key))
        line.append(cells.score(part, "experiment", key, "val") if key in titles else BLANK)
        if part.has(HIDEC):
            gain = cells.gain_interval if key in part.rows[HIDEC]["replicates"] else cells.gain
            line.append(gain(part, "experiment", key))
        rows.append(line)
    seeds = [f"Seed {run['seed']}" for run in part.runs("experiment")]
    note = f"Measured on {part.corpus}: on the test rows, but for the column Validation. {SPREAD}"
    header = ["Score", "Mean", *seeds, "Validation"]
    if part.has(HIDEC):
        header.append("Gain over SRU + HiDEC")
        note += " The gain has a paired 95% interval over seeds and test documents."
    return ReportTable("The experiment", header, rows, note)
