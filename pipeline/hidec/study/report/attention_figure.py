"""Figure 3: one test document, and heatmaps of what HiDEC attends to in it."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hidec.render.charts import shortened
from hidec.study.plan.options import ReportSettings
from hidec.study.report.findings import Findings

MOST_WORDS, MOST_TOKENS, MOST_HEADS = 40, 48, 4
LEVEL_COLOURS = ("#444444", "#0b62a4", "#b34d00", "#177245", "#8b2f97", "#a11d33")


def attention_figure(multi: Findings, settings: ReportSettings) -> Figure:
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
    axes.set_xticks(range(len(words)), [shortened(found["words"][word], 22) for word in words])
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
    """Figure 3c's layers and heads: the one that is asked for, or else all. If there are too many,
    it takes those whose labels least often attend to the same word as the root."""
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
    axis.set_ticks(range(len(places)), [shortened(found["sequence"][p], 44) for p in places])
    for label, place in zip(axis.get_ticklabels(), places, strict=True):
        label.set_color(LEVEL_COLOURS[found["levels"][place] % len(LEVEL_COLOURS)])
        if len(label.get_text()) == 1:
            label.set_rotation(0)
