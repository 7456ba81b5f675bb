"""Fill the manual's tables of figures from the files in reports/, so that none is typed by hand.

    python benchmarks/tables.py

A page marks the place of a table with the lines `<!-- table: NAME -->` and `<!-- end -->`. NAME is
a key of TABLES below, or of reports/recorded.yaml. A test fails while a page is out of date.
"""

import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

ROOT = Path(__file__).parents[1]
REPORTS = ROOT / "reports"
BLOCK = re.compile(r"<!-- table: ([\w-]+) -->\n.*?<!-- end -->", re.S)
CORPORA = ["hpo", "flipkart", "wos-sample", "arxiv"]
PEERS = {
    "svm": "SVM",
    "svm+minilm": "SVM + MiniLM",
    "napkinxc": "napkinXC",
    "omikuji": "Omikuji",
    "hiclass": "HiClass",
    "fasttext": "fastText",
}
SYSTEMS = PEERS | {"auto": "**hidec**"}
F1_SCORES = ["micro_f1", "macro_f1_present"]


def markdown(header: list[str], *rows: Iterable[object]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def points(share: float) -> str:
    return f"{100 * share:.1f}"


def gain(share: float) -> str:
    return f"{100 * share:+.1f}".replace("-0.0", "+0.0").replace("-", "−")


def read_csv(name: str) -> pd.DataFrame:
    return pd.read_csv(REPORTS / f"{name}.csv")


def read_json(name: str) -> Any:
    return json.loads((REPORTS / f"{name}.json").read_text("utf-8"))


def finding() -> str:
    """The rows of the study at the paper's size that the README's conclusion rests on."""
    rows = pd.concat([read_csv(f"paper-size/tables/{name}") for name in ("table2", "controls")])
    scores = rows[rows.Source == "measured on hpo"].groupby("Model").first()
    exact_match = read_csv("paper-size/tables/measures").groupby("Model")["Exact match"].first()
    titles = {
        "SRU + HiDEC": "SRU + HiDEC, the paper's model",
        "HiAGM-GCN": "HiAGM, its main baseline",
        "SRU + flat head": "SRU + a flat head",
        "SRU + conditional head": "SRU + one linear layer under HiDEC's loss",
        "TF-IDF + linear SVM": "TF-IDF + a linear SVM",
    }

    def cell(model: str, score: str) -> str:
        mean, spread = scores.loc[model, [score, f"{score} sd"]]
        return points(mean) + ("" if pd.isna(spread) else f" ± {points(spread)}")

    return markdown(
        ["model", "Micro-F1", "Macro-F1", "exact match"],
        *(
            [title, cell(model, "Micro-F1"), cell(model, "Macro-F1"), points(exact_match[model])]
            for model, title in titles.items()
        ),
    )


def f1_scores() -> pd.DataFrame:
    """By system and corpus. A peer has two decision rules, and gets the better in each score."""
    results = read_csv("accuracy").set_index(["system", "corpus"])
    return pd.DataFrame({x: results[[x, f"balanced_{x}"]].max(axis=1) for x in F1_SCORES})


def headline() -> str:
    micro = f1_scores().micro_f1.unstack()[CORPORA]
    return markdown(
        ["Micro-F1", *CORPORA],
        ["hidec's default model", *map(points, micro.loc["auto"])],
        ["the best of six tuned alternatives", *map(points, micro.loc[list(PEERS)].max())],
    )


def mwpd() -> str:
    """The full study's scores in the challenge's metric, with their 95% intervals."""
    titles, offers = (
        read_csv(f"full/tables/benchmark-{part}").set_index("Model")
        for part in ("titles", "experiment")
    )
    winner = offers.loc[offers.Source == "quoted", "Weighted F1"].max()

    def cell(scores: pd.Series) -> str:
        return f"{points(scores['Weighted F1'])} ({points(scores.Low)} to {points(scores.High)})"

    default = titles.loc["hidec's default classifier"], offers.loc["The experiment"]
    return markdown(
        ["weighted F1, with a 95% interval", "names", "names and descriptions"],
        ["hidec's default model", *map(cell, default)],
        ["TF-IDF + a linear SVM", cell(titles.loc["TF-IDF + linear SVM"]), "–"],
        ["the challenge's winner, 17 BERT models (quoted)", "–", points(winner)],
    )


def accuracy() -> str:
    cells = f1_scores().map(points).agg(" / ".join, axis=1).unstack(fill_value="–")[CORPORA]
    return markdown(["", *CORPORA], *([title, *cells.loc[x]] for x, title in SYSTEMS.items()))


def networks() -> str:
    """What each recipe with a network gains over the stack inside it, and its time to train."""
    scores, rows = f1_scores(), []
    seconds = read_csv("accuracy").set_index(["system", "corpus"]).fit_seconds
    for recipe in ("hybrid", "pretrained"):
        gains = scores.loc[recipe] - scores.loc[f"{recipe}: stack"]
        minutes = seconds[recipe] / 60
        cells = gains.map(gain).agg(" / ".join, axis=1)[CORPORA]
        rows.append([f"`{recipe}`", *cells, f"{minutes.min():.0f} to {minutes.max():.0f}"])
    return markdown(["", *CORPORA, "training, minutes"], *rows)


def costs() -> str:
    columns = {
        "fit_seconds": "training, s",
        "start_cpu_seconds": "start, s",
        "start_mb": "memory, MB",
        "rows_per_second": "rows a second",
        "row_ms": "one row, ms",
    }
    results = read_csv("accuracy").set_index(["corpus", "system"]).loc["flipkart"]
    # hidec is timed with its confidence, and only beside the tools that ran on the same machine.
    results.loc["auto"] = results.loc["auto: answer"].fillna(results.loc["auto"])
    results = results[results.hardware == results.hardware["auto"]][list(columns)]
    rows = ((title, results.loc[x]) for x, title in SYSTEMS.items() if x in results.index)
    return markdown(
        ["", *columns.values()], *([title, *(f"{x:,g}" for x in row)] for title, row in rows)
    )


def no_labels() -> str:
    results = read_csv("no-labels").set_index(["system", "way", "corpus"])
    scores = results.micro_f1.unstack()[[*CORPORA, "mwpd", "google"]]
    scores["google, at or below"] = results.at_or_below.xs("google", level="corpus")
    rows = {
        "nearest label by cosine": scores.loc["cosine"].max(),
        "`semantic`": scores.loc["semantic", "names"],
        "with unlabelled texts": scores.loc["semantic", "unlabelled"],
    }
    return markdown(["", *scores], *([title, *map(points, row)] for title, row in rows.items()))


def few_labels() -> str:
    cold = read_csv("cold-start").groupby(["recipe", "size", "corpus"]).micro_f1.mean()
    loop = read_csv("labelling-loop").groupby(["choice", "rows", "corpus"]).micro_f1.mean()
    scores = {
        "1,000 random": loop["random", 1000],
        "1,500 random": loop["random", 1500],
        "1,000 from `hidec suggest`": loop["suggested", 1000],
    }
    leads = {
        f"lead over `auto`, {title}": cold["semantic", size] - cold["auto", size]
        for size, title in (("1", "1 a path"), ("10", "10 a path"), ("all", "all"))
    }
    return markdown(
        ["labelled rows", *CORPORA],
        *([title, *map(points, row[CORPORA])] for title, row in scores.items()),
        *([title, *map(gain, row[CORPORA])] for title, row in leads.items()),
    )


def trust(header: list[str], cells: dict[str, str]) -> str:
    """A line for each of these figures, in per cent."""
    found = read_csv("trust").pivot(index="figure", columns="corpus", values="value")
    rows = ([title, *map(points, found.loc[figure])] for figure, title in cells.items())
    return markdown([*header, *found.columns], *rows)


def precision_targets() -> str:
    kinds = {"reached": "precision", "answered": "rows answered", "whole": "… in full"}
    return trust(["%"], {f"{x}_{at}": f"at {at}: {kinds[x]}" for at in (0.95, 0.99) for x in kinds})


def near_duplicates() -> str:
    kinds = {"near_copy": "with a near-duplicate", "no_near_copy": "without one"}
    scores = {"exact_match": "exact match", "confidence": "mean confidence"}
    return trust(["%"], {f"{x}_{y}": f"{kinds[x]}: {scores[y]}" for x in kinds for y in scores})


def unknown_categories() -> str:
    return trust(
        ["% of the rows"],
        {
            "known_unmarked": "known category: not marked for review",
            "top_wrong_unmarked": "hidden top-level label: wrong, and not marked",
            "top_wrong_sure": "… wrong, with a confidence of 0.8 or more",
            "leaf_wrong_unmarked": "hidden leaf: wrong, and not marked",
        },
    )


def server() -> str:
    found = read_json("serving")
    load = found["at_fixed_rate"]
    latency = [f"{x} at {load['rate']} a second, ms" for x in ("median", "99th percentile")]
    most = f"{found['most_a_second']:,}"
    return markdown(
        ["most requests a second", *latency, "memory, MB"],
        [most, load["p50_ms"], load["p99_ms"], round(max(found["memory_mb"]))],
    )


def network_speed() -> str:
    found, precisions = read_json("benchmarks"), ["fp32", "bf16"]
    training, prediction = found["train_tokens_per_second"], found["predict_documents_per_second"]
    micro = read_csv("precision").groupby("precision").micro_f1.mean()
    rows = [
        ("training, tokens a second", training, ""),
        ("… in the plain implementation", training, "plain, "),
        ("… with torch's LSTM", training, "lstm, "),
        ("prediction, documents a second", prediction, ""),
        ("… in the plain implementation", prediction, "plain, "),
    ]
    return markdown(
        ["", *precisions],
        *([title, *(f"{rates[way + x]:,g}" for x in precisions)] for title, rates, way in rows),
        ["Micro-F1 of a small model on `hpo`", *(f"{100 * micro[x]:.2f}" for x in precisions)],
    )


def recorded(entry: dict[str, Any]) -> str:
    table = markdown(*entry["table"])
    return f"{table}\n\nThese figures are from {entry['method']}." if "method" in entry else table


RECORDED = yaml.safe_load((REPORTS / "recorded.yaml").read_text("utf-8"))
TABLES: dict[str, Callable[[], str]] = {
    "finding": finding,
    "headline": headline,
    "mwpd": mwpd,
    "accuracy": accuracy,
    "networks": networks,
    "costs": costs,
    "no-labels": no_labels,
    "few-labels": few_labels,
    "precision-targets": precision_targets,
    "near-duplicates": near_duplicates,
    "unknown-categories": unknown_categories,
    "server": server,
    "network-speed": network_speed,
    **{name: partial(recorded, entry) for name, entry in RECORDED.items()},
}


def filled(page: str) -> str:
    # Without the blank line, Markdown would read the closing mark as a row of the table.
    return BLOCK.sub(lambda x: f"<!-- table: {x[1]} -->\n{TABLES[x[1]]()}\n\n<!-- end -->", page)


if __name__ == "__main__":
    for path in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md")):
        path.write_text(filled(path.read_text("utf-8")), "utf-8")
