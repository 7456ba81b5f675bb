"""The figure that the report opens with: every model's difference from SRU + HiDEC."""

import textwrap
from collections.abc import Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hidec.study.plan.rows import HIDEC
from hidec.study.report.findings import Findings

NAME_WIDTH = 30
COLOUR = "#0b62a4"


def compared(parts: Mapping[str, Findings]) -> list[Findings]:
    return [part for part in parts.values() if part.has(HIDEC) and len(part.rows) > 1]


def gain_figure(parts: list[Findings]) -> Figure:
    """A panel for each part. The figure is narrow, so that a phone can show it whole."""
    heights = [0.3 * (len(part.rows) - 1) for part in parts]
    figure = Figure(figsize=(5.8, sum(heights) + len(parts)), layout="constrained")
    panels = figure.subplots(len(parts), squeeze=False, height_ratios=heights)[:, 0]
    for axes, part in zip(panels, parts, strict=True):
        _gains(axes, part)
    return figure


def _gains(axes: Axes, part: Findings) -> None:
    score, score_name = part.headline
    gaps = {row: part.adjusted(row, HIDEC, score) for row in part.rows if row != HIDEC}
    rows = sorted(gaps, key=lambda row: gaps[row].value)
    axes.axvline(0, color="black", lw=1)
    for place, gap in enumerate(gaps[row] for row in rows):
        fill = COLOUR if gap.is_significant else "white"
        axes.plot([gap.low, gap.high], [place, place], color=COLOUR)
        axes.plot(gap.value, place, "o", color=COLOUR, markerfacecolor=fill)
    names = [_name(part, row) for row in rows]
    axes.set_yticks(range(len(rows)), names, linespacing=0.9)
    axes.set(ylim=(-0.6, len(rows) - 0.4), xlabel=f"{score_name} minus that of SRU + HiDEC")
    axes.set_title(f"\n{part.corpus}", fontweight="bold")
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.grid(color="#eeeeee")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)


def _name(part: Findings, row: str) -> str:
    """Outside Table 5, a title such as "Without either" needs its context."""
    context = " (ablation)" if row in part.rows_in("table5") else ""
    return textwrap.fill(part.title(row) + context, NAME_WIDTH, max_lines=2, placeholder="…")
