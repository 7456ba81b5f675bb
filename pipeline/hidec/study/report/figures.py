"""The figures, except Figure 3. Each function draws one from the findings."""

from collections import Counter
from collections.abc import Mapping

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, NullFormatter

from hidec.render.charts import shortened
from hidec.study.plan.rows import CONTROLS, HIDEC, TABLES
from hidec.study.report.findings import Findings
from hidec.study.report.tables import APPROACHES

MOST_GROUPS = 20


def class_spaces(multi: Findings) -> Figure:
    """Figure 4."""
    figure = Figure(figsize=(11, 5.6), layout="constrained")
    palette = mpl.colormaps["tab10"]
    spaces = {row: multi["class_spaces"][row][0] for row in ("textrcnn", "hiagm", HIDEC)}
    groups = [name for name, _ in Counter(spaces[HIDEC]["tops"]).most_common()]
    for axes, (row, space) in zip(figure.subplots(1, 3), spaces.items(), strict=True):
        points, tops, marks = np.array(space["points"]), np.array(space["tops"]), []
        for rank, name in enumerate(groups):
            colour = palette(rank % 10) if rank < MOST_GROUPS else "#cccccc"
            marker = "o" if rank < 10 else "^"
            where = points[tops == name].T
            marks.append(axes.scatter(*where, s=26, color=colour, marker=marker, alpha=0.85, lw=0))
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
        for (approach, name), marker in zip(APPROACHES.items(), "s^vo", strict=True):
            values = [sum(p["costs"][approach][term] for term in terms) for p in multi["growth"]]
            axes.loglog(sizes, values, marker=marker, markersize=4, label=name)
        axes.set(title=title, xlabel="labels in the taxonomy")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(EngFormatter(sep=""))
            axis.set_minor_formatter(NullFormatter())
        axes.grid(color="#eeeeee")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def learning_curves(parts: Mapping[str, Findings]) -> Figure:
    """A panel for each table that has rows of its own."""
    shown = {
        f"{_table_title(name, table)}: {part.corpus}": (part, rows)
        for name, part in parts.items()
        for table in TABLES.get(name, ("",))
        if part.rows_in(table)
        and (rows := [row for row in part.shown_in(table) if part.runs(row)[0]["curve"]])
    }
    columns, lines = min(len(shown), 2), (len(shown) + 1) // 2
    figure = Figure(figsize=(11, 4 * lines or 1), layout="constrained")
    for place, (title, (part, rows)) in enumerate(shown.items(), 1):
        axes = figure.add_subplot(lines, columns, place)
        axes.set(title=title, xlabel="epoch", ylabel="validation Micro-F1")
        _curves(axes, part, rows)
    return figure


def _table_title(part: str, table: str) -> str:
    if table in ("", CONTROLS):
        return table.capitalize() or "The experiment"
    return f"{'BiLSTM ' if part == 'titles' else ''}Table {table[-1]}"


def _curves(axes: Axes, part: Findings, rows: list[str]) -> None:
    best = []
    for index, row in enumerate(rows):
        epochs = pd.DataFrame([epoch for run in part.runs(row) for epoch in run["curve"]])
        seeds, colour = epochs.groupby("epoch")["val_micro_f1"], f"C{index}"
        mean, style = seeds.mean(), ".-" if index < 10 else ".--"
        axes.plot(mean, style, color=colour, lw=1, markersize=3, label=part.title(row))
        axes.fill_between(mean.index, seeds.min(), seeds.max(), color=colour, alpha=0.15, lw=0)
        best.append(mean.max())
    # The first epochs would squeeze the rows' differences into a line.
    axes.set_ylim(max(axes.get_ylim()[0], min(best) - 0.1), max(best) + 0.015)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(loc="best", fontsize=9 if len(rows) < 8 else 7)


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
