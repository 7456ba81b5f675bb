"""The figures. Each function draws one from the findings."""

import textwrap
from collections import Counter
from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from hidec.study.plan.options import ReportSettings
from hidec.study.plan.rows import CONTROLS, HIDEC, TABLES
from hidec.study.report.findings import Findings
from hidec.study.report.tables import APPROACHES

MOST_WORDS, MOST_TOKENS, MOST_GROUPS, MOST_HEADS = 40, 48, 20, 4
LEVEL_COLOURS = ("#444444", "#0b62a4", "#b34d00", "#177245", "#8b2f97", "#a11d33")


def attention(multi: Findings, settings: ReportSettings) -> Figure:
    """Figure 3."""
    found = multi["attention"]
    figure = Figure(figsize=(11, 13), layout="constrained")
    rows = min(len(found["sequence"]), MOST_TOKENS), sum(found["is_node"])
    described, heads = _description(found), text_attention_heads(multi, settings)
    heights = 0.2 * (described.count("\n") + 1), 0.19 * rows[0], len(heads) * (0.22 * rows[1] + 0.3)
    figure.set_figheight(sum(heights) + 4.8)
    grid = figure.add_gridspec(3, height_ratios=np.add(heights, (0.5, 2.9, 1.4)))
    top, middle, bottom = (figure.add_subfigure(grid[row]) for row in range(3))
    top.suptitle(f"(a) Test document {found['id']} of {multi.corpus}", x=0.01, ha="left")
    top.text(0.01, 0.04, described, va="bottom", linespacing=1.4)

    tokens = np.arange(rows[0])
    weights, where = _view(
        found["self_attention"], *settings.self_attention.index(len(found["self_attention"]))
    )
    axes = middle.subplots()
    _heatmap(axes, weights[np.ix_(tokens, tokens)], settings.clip)
    _token_ticks(axes.yaxis, found, tokens)
    _token_ticks(axes.xaxis, found, tokens)
    cut = f", first {MOST_TOKENS} tokens" if len(found["sequence"]) > MOST_TOKENS else ""
    axes.set_title(f"(b) Level-wise masked self-attention, {where}{cut}", loc="left")

    nodes = np.flatnonzero(found["is_node"])
    views = [_view(found["text_attention"], *head) for head in heads]
    peaks = np.max([weights[nodes] for weights, _ in views], axis=(0, 1))
    words = np.sort(np.argsort(-peaks, kind="stable")[:MOST_WORDS])
    panels = bottom.subplots(len(views), sharex=True, squeeze=False)[:, 0]
    for axes, (weights, where) in zip(panels, views, strict=True):
        _heatmap(axes, weights[np.ix_(nodes, words)], settings.clip)
        _token_ticks(axes.yaxis, found, nodes)
        axes.set_title(f"(c) Text-hierarchy attention, {where}", loc="left")
    axes.set_xticks(range(len(words)), [_short(found["words"][word], 22) for word in words])
    return figure


def _description(found: Mapping[str, Any]) -> str:
    lines = textwrap.wrap(found["text"], 135, max_lines=4, placeholder=" …")
    sequence = "".join(
        f"{t} " if n else t for t, n in zip(found["sequence"], found["is_node"], strict=True)
    )
    entries = [("Gold", path) for path in found["gold"]]
    entries += [("Decoded", path) for path in found["predicted"]] + [("Sequence", sequence)]
    for title, text in entries:
        lines += textwrap.wrap(f"{title}: {text}", 135, subsequent_indent=" " * 6, max_lines=4)
    return "\n".join(lines)


def text_attention_heads(multi: Findings, settings: ReportSettings) -> list[tuple[int, int]]:
    """Figure 3c's layers and heads: the one that is asked for, or else all. Of too many, those in
    which labels least often share the root's word."""
    shared = np.array(multi["shared_attention"])
    if settings.text_attention:
        return [settings.text_attention.index(len(shared))]
    chosen = np.sort(shared.argsort(axis=None, kind="stable")[:MOST_HEADS])
    return [divmod(int(place), shared.shape[1]) for place in chosen]


def _view(layers: list[Any], layer: int, head: int) -> tuple[np.ndarray, str]:
    return np.array(layers[layer][head]), f"layer {layer + 1}, head {head + 1}"


def _heatmap(axes: Axes, weights: np.ndarray, clip: float) -> None:
    # A row that spreads its weight over many words would otherwise be wholly blank.
    shown = np.ma.masked_where(weights < np.minimum(clip, weights.max(axis=1)[:, None]), weights)
    edges = (np.arange(size + 1) - 0.5 for size in reversed(weights.shape))
    mesh = axes.pcolormesh(*edges, shown, cmap="Blues", vmin=0, vmax=1)
    for axis, size in zip((axes.yaxis, axes.xaxis), weights.shape, strict=True):
        axis.set_ticks(np.arange(size + 1) - 0.5, minor=True)
    axes.grid(which="minor", color="#e6e6e6", linewidth=0.5)
    axes.tick_params(which="both", length=0, labelsize=9)
    axes.tick_params(axis="x", labelrotation=60, labelrotation_mode="xtick")
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()
    axes.figure.colorbar(mesh, ax=axes, label="weight", pad=0.01)


def _token_ticks(axis: Any, found: Mapping[str, Any], places: np.ndarray) -> None:
    axis.set_ticks(range(len(places)), [_short(found["sequence"][p], 44) for p in places])
    for label, place in zip(axis.get_ticklabels(), places, strict=True):
        label.set_color(LEVEL_COLOURS[found["levels"][place] % len(LEVEL_COLOURS)])
        if len(label.get_text()) == 1:
            label.set_rotation(0)


def _short(text: str, width: int) -> str:
    """Keeps the end, where the names of a taxonomy tend to differ."""
    return text if len(text) <= width else f"{text[:5]}…{text[6 - width :]}"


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
    names = [_short(name, 50) for name in groups[:MOST_GROUPS]]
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
            axis.set_major_formatter(mpl.ticker.EngFormatter(sep=""))
            axis.set_minor_formatter(FuncFormatter(lambda *_: ""))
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
    return f"{'BiLSTM ' * (part == 'titles')}Table {table[-1]}"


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
    axes.yaxis.set_minor_formatter(FuncFormatter(lambda *_: ""))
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
