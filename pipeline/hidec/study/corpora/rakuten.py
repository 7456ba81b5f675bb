"""The Rakuten catalogue of the SIGIR 2018 eCom challenge: a title, a tab, and a path of ids."""

import re
from pathlib import Path

from hidec.core.corpus import EXTRA, UNASSIGNED, Corpus
from hidec.core.errors import DataError
from hidec.core.taxonomy import Taxonomy
from hidec.core.texts import Texts
from hidec.io.text_file import TextFile

# Titles hold inch marks, so quotes mean nothing here.
_ROW = re.compile(r"([^\t]*)\t *(\d+(?:>\d+)*)\s*")
_HEADER = ["title", "categoryidpath"]


def load(catalogue: Path, official_test: Path | None = None) -> Corpus:
    """The paper splits the training file three ways. The challenge's test file stays apart."""
    rows = _read(catalogue, "train", UNASSIGNED)
    rows += _read(official_test, "gold", EXTRA) if official_test else []
    ids, titles, paths, sides = zip(*rows, strict=True)
    steps = {path: tuple(path.split(">")) for path in set(paths)}
    taxonomy = Taxonomy.from_paths(steps.values())
    nodes = [taxonomy.node_index[steps[path]] for path in paths]
    labels = taxonomy.close(range(len(nodes)), nodes, len(nodes))
    return Corpus.of(taxonomy, ids, Texts.of(titles), labels, sides)


def _read(path: Path, name: str, side: str) -> list[tuple[str, str, str, str]]:
    rows = []
    for number, line in enumerate(TextFile(path).lines(), 1):
        if row := _ROW.fullmatch(line):
            rows.append((f"{name} {number}", row[1], row[2], side))
        elif line.strip() and line.lower().split() != _HEADER:
            raise DataError(
                f"{path}, line {number}: expected a title, a tab and a path such as 3292>114>1231,"
                f" not {line.rstrip()[:80]!r}"
            )
    if not rows:
        raise DataError(f"{path} has no rows")
    return rows
