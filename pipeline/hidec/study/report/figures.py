"""The figures, except the opening one and Figure 3. Each function draws one from the findings."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter

from hidec.render.charts import series_style, shortened
from hidec.study.plan.rows import CONTROLS, HIDEC, TABLES
from hidec.study.report.findings import Findings
from hidec.study.report.tables import APPROACHES

MOST_GROUPS = 20
MOST_MARKERS = 16
HIDEC_STYLE = {"color": "black", "marker": "o", "linewidth": 2, "zorder": 3}


def class_spaces(multi: Findings) -> Figure:
    """Figure 4."""
    figure = Figure(figsize=(11, 5.6), layout="constrained")
    spaces = {row: multi["class_spaces"][row][0] for row in ("textrcnn", "hiagm", HIDEC)}
    groups = [name for name, _ in Counter(spaces[HIDEC]["tops"]).most_common()]
    for axes, (row, space) in zip(figure.subplots(1, 3), spaces.items(), strict=True):
        points, tops, marks = np.array(space["points"]), np.array(space["tops"]), []
        for rank, name in enumerate(groups):
            style = series_style(rank) if rank < MOST_GROUPS else {"color": "0.8", "marker": "o"}
            marks += axes.plot(*points[tops == name].T, **style, lw=0, mew=0, alpha=0.85)
        flat, full = (np.mean(multi.class_spaces(row, k)) for k in ("silhouette_2d", "silhouette"))
        scores = f"silhouette {flat:.2f} here, {full:.2f} at full width"
        axes.set(title=f"{multi.title(row)}\n{scores}", xlabel="first component")
        axes.xaxis.set_major_locator(MaxNLocator(5))
    figure.axes[0].set_ylabel("second component")
    names = [shortened(name, 50) for name in groups[:MOST_GROUPS]]
    figure.legend(marks[:MOST_GROUPS], names, loc="outside lower center", ncols=3, fontsize=9)
    return figure


def cost(multi: Findings) -> Figure:
    """Table 4's costs against the size of the taxonomy."""
    figure = Figure(figsize=(11, 3.9), layout="constrained")
    panels = {
        "Decoder operations a document": ("decoder",),
        "All operations a document": ("encoder", "decoder"),
        "Parameters": ("parameters",),
    }
    sizes = [point["labels"] for point in multi["growth"]]
    for axes, (title, terms) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        for number, (approach, name) in enumerate(APPROACHES.items()):
            values = [sum(p["costs"][approach][term] for term in terms) for p in multi["growth"]]
            style = HIDEC_STYLE if approach == "hidec" else series_style(number)
            axes.loglog(sizes, values, **style, markersize=5, label=name)
        axes.set(title=title, xlabel="labels in the taxonomy")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(EngFormatter(sep=""))
            axis.set_minor_formatter(NullFormatter())
        axes.grid(color="#eeeeee")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def learning_curves(parts: Mapping[str, Findings]) -> Figure:
    """A panel for each table that has rows of its own. A row looks the same in all of them."""
    shown = [
        (part, table, rows)
        for name, part in parts.items()
        for table in TABLES.get(name, ("",))
        if part.rows_in(table)
        and (rows := [row for row in part.shown_in(table) if part.runs(row)[0]["curve"]])
    ]
    others = dict.fromkeys(row for *_, rows in shown for row in rows if row != HIDEC)
    styles = {row: series_style(number) for number, row in enumerate(others)} | {HIDEC: HIDEC_STYLE}
    figure = Figure(figsize=(11, 3.2 * len(shown) or 1), layout="constrained")
    for place, (part, table, rows) in enumerate(shown, 1):
        axes = figure.add_subplot(len(shown), 1, place)
        title = f"{_table_title(part.name, table)}: {part.corpus}"
        axes.set(title=title, xlabel="epoch", ylabel="validation Micro-F1")
        _curves(axes, part, {row: styles[row] for row in rows})
    return figure


def _table_title(part: str, table: str) -> str:
    if table in ("", CONTROLS):
        return table.capitalize() or "The experiment"
    return f"{'BiLSTM ' if part == 'titles' else ''}Table {table[-1]}"


def _curves(axes: Axes, part: Findings, styles: Mapping[str, dict[str, Any]]) -> None:
    best = []
    for row, style in styles.items():
        epochs = pd.DataFrame([epoch for run in part.runs(row) for epoch in run["curve"]])
        seeds, name = epochs.groupby("epoch")["val_micro_f1"], shortened(part.title(row), 55)
        mean = seeds.mean()
        axes.plot(mean, **style, markersize=5, markevery=len(mean) // MOST_MARKERS + 1, label=name)
        band = mean.index, seeds.min(), seeds.max()
        axes.fill_between(*band, color=style["color"], alpha=0.1, lw=0)
        best.append(mean.max())
    # The first epochs would squeeze the rows' differences into a line.
    axes.set_ylim(max(axes.get_ylim()[0], min(best) - 0.1), max(best) + 0.015)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=9, handlelength=4)


def class_sizes(titles: Findings) -> Figure:
    """The BiLSTM paper's Figure 1."""
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    axes, sizes = figure.subplots(), titles["paths"]["train_rows"]
    axes.stairs(sizes, np.arange(len(sizes) + 1) + 0.5, fill=True, baseline=0.8)
    axes.set(yscale="log", xlim=(0.5, len(sizes) + 0.5), ylim=(0.8, None))
    axes.set(xlabel="paths, the largest first", ylabel="training titles")
    axes.set_title(f"{len(sizes):,} paths of {titles.corpus}, median size {np.median(sizes):,g}")
    axes.yaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def accuracy_by_size(titles: Findings) -> Figure:
    """The BiLSTM paper's Figure 4."""
    figure = Figure(figsize=(11, 4), layout="constrained")
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, (side, name) in zip(panels, (("train", "Training"), ("test", "Test")), strict=True):
        sizes, accuracy = titles.accuracy_by_path(side)
        x = np.log2(sizes) + 1
        axes.scatter(x, accuracy, s=16, alpha=0.6 if len(x) < 500 else 0.2, lw=0, label="a path")
        bins = [np.floor(x) == low for low in np.unique(np.floor(x))]
        means = [[values[inside].mean() for inside in bins] for values in (x, accuracy)]
        axes.plot(*means, color="C1", label="mean of the paths in each unit")
        axes.set(title=f"{name} rows", xlabel="log2(n) + 1, for a path with n training titles")
    panels[0].set(ylabel="accuracy", ylim=(-0.03, 1.03))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure
