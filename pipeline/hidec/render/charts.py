"""How charts look, and how they are saved."""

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
