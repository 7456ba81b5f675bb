"""A table of text cells, and its forms: Markdown, CSV and LaTeX. Every form escapes every cell."""

import csv
import io
import re
from dataclasses import dataclass

from hidec.evaluation.significance import Difference
from hidec.io.cells import spreadsheet_cell

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "<": "$<$",
    ">": "$>$",
    "±": r"$\pm$",
    "†": r"$\dagger$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "′": "$'$",
    "″": "$''$",
    "≫": r"$\gg$",
    "–": "--",
}
BLANK = "–"
_BLOCK_START = re.compile(r"^(?=[#>]|[-+]+(?:\s|$))|^\d+(?=[.)](?:\s|$))")
"""It ends before a mark that would make a line a heading, a quotation, a rule or a list."""


@dataclass(frozen=True)
class Score:
    """A cell with a mean and its spread over seeds. In CSV the two get a column each."""

    mean: float
    spread: float | None = None
    mark: str = ""
    digits: int = 4

    def __str__(self) -> str:
        spread = "" if self.spread is None else f" ± {self.spread:.{self.digits}f}"
        return f"{self.mean:.{self.digits}f}{spread} {self.mark}".strip()


Cell = str | Score


@dataclass(frozen=True)
class ReportTable:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    note: str = ""

    def markdown(self) -> str:
        def line(cells: list[Cell] | list[str]) -> str:
            return "| " + " | ".join(map(escape_markdown, cells)) + " |"

        lines = [line(self.header), "|" + "---|" * len(self.header), *map(line, self.rows)]
        return "\n".join([*lines, "", escape_markdown(self.note)]).rstrip() + "\n"

    def csv(self) -> str:
        columns: list[list[str]] = []
        for title, *cells in zip(self.header, *self.rows, strict=True):
            values = [f"{c.mean:.{c.digits}f}" if isinstance(c, Score) else c for c in cells]
            columns.append([str(title), *("" if value == BLANK else value for value in values)])
            spreads = [c.spread if isinstance(c, Score) else None for c in cells]
            if any(spread is not None for spread in spreads):
                columns.append([f"{title} sd", *("" if s is None else f"{s:.4f}" for s in spreads)])
            if any(marks := [c.mark if isinstance(c, Score) else "" for c in cells]):
                columns.append([f"{title} mark", *marks])
        buffer = io.StringIO()
        rows = (map(spreadsheet_cell, row) for row in zip(*columns, strict=True))
        csv.writer(buffer, lineterminator="\n").writerows(rows)
        return buffer.getvalue()

    def latex(self) -> str:
        def line(cells: list[Cell] | list[str]) -> str:
            return " & ".join(escape_latex(str(cell)) for cell in cells) + r" \\"

        lines = [
            r"% Needs \usepackage{booktabs,graphicx}",
            r"\begin{table}",
            rf"\caption{{{escape_latex(f'{self.title}. {self.note}'.strip())}}}",
            r"\resizebox{\linewidth}{!}{%",
            rf"\begin{{tabular}}{{{'l' * len(self.header)}}}",
            r"\toprule",
            line(self.header),
            r"\midrule",
            *map(line, self.rows),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


def interval(difference: Difference) -> str:
    return f"{difference.value:+.4f} ({difference.low:+.4f} to {difference.high:+.4f})"


def escape_markdown(text: object) -> str:
    escaped = re.sub(r"[\\`*\[\]<&|~$!]|(?<!\w)_|_(?!\w)", r"\\\g<0>", str(text))
    line = re.sub(r"[\r\n]+", " ", escaped).lstrip()
    return _BLOCK_START.sub(r"\g<0>\\", line)


def escape_latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)
