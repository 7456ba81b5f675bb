"""How charts look, and how they are saved."""

import colorsys
import io
import re
import warnings
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

STYLE: Any = {
    "font.size": 10,
    "axes.titlesize": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a dollar sign in a label is a dollar sign
    "svg.hashsalt": "hidec",  # the same bytes every time
}

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d1242f", "#8250df", "#56b4e9", "#8c564b", "#17becf")
_MARKERS = "s^vDPX*<>ph"
_DASHES = ("--", "-.", ":", "-")
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def series_style(number: int) -> dict[str, Any]:
    """A series' own colour, with a marker and dashes that tell it apart without colour."""
    # Steps of the golden ratio never return to a hue, and keep neighbours far apart.
    generated = colorsys.hls_to_rgb(number * _GOLDEN_RATIO % 1, (0.28, 0.45, 0.6)[number % 3], 0.7)
    return {
        "color": _COLOURS[number] if number < len(_COLOURS) else generated,
        "marker": _MARKERS[number % len(_MARKERS)],
        "linestyle": _DASHES[number % len(_DASHES)],
    }


def save(figure: Figure, stem: Path) -> None:
    """Write it as PNG and as SVG, with the same bytes every time."""
    svg = io.StringIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a script that the font lacks
        figure.savefig(stem.with_suffix(".png"), dpi=130, metadata={"Software": None})
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    stem.with_suffix(".svg").write_bytes(_with_numbered_clips(svg.getvalue()).encode())


def _with_numbered_clips(svg: str) -> str:
    """Matplotlib names a clip path by a hash of its bounds, whose last digits vary between runs of
    the layout solver."""
    for number, name in enumerate(re.findall(r'<clipPath id="(\w+)"', svg)):
        svg = svg.replace(name, f"clip{number}")
    return svg


def shortened(text: str, width: int) -> str:
    """It keeps the end, where the names of a taxonomy tend to differ."""
    return text if len(text) <= width else f"{text[:5]}…{text[6 - width :]}"
