"""WOS-46985 (Kowsari et al., 2017), from the zip as published."""

import io
import zipfile
import zlib
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hidec.core.corpus import Corpus
from hidec.core.errors import DataError
from hidec.core.taxonomy import Taxonomy
from hidec.core.texts import Texts
from hidec.io.table import Hints
from hidec.io.xlsx.reading import read_content

DOCUMENTS, LABELS = 46_985, 141
SHEET = "Meta-data/Data.xlsx"
COLUMNS = ("Y1", "Y2", "Domain", "area", "Abstract")


class Record(NamedTuple):
    domain_code: str
    area_code: str
    domain: str
    area: str
    abstract: str


def load(archive: Path) -> Corpus:
    records = _read_records(archive)
    paths = merge_areas(records)
    taxonomy = Taxonomy.from_paths(paths)
    if len(records) == DOCUMENTS and len(taxonomy.labels) != LABELS:
        raise DataError(
            f"{archive} gives {len(taxonomy.labels)} labels, not the literature's {LABELS};"
            " have its rows been reordered?"
        )
    labels = taxonomy.sets_of_nodes([[taxonomy.node_index[path]] for path in paths])
    texts = Texts.of(record.abstract for record in records)
    return Corpus.of(taxonomy, range(1, len(records) + 1), texts, labels)


def load_with_literature_split(archive: Path) -> Corpus:
    """The 30,070 / 7,518 / 9,397 split of HiAGM and the papers after it, drawn with its seeds."""
    from sklearn.model_selection import train_test_split

    corpus = load(archive)
    order = np.random.RandomState(7).permutation(len(corpus))
    rest, test = train_test_split(order, test_size=0.2, random_state=0)
    _, val = train_test_split(rest, test_size=0.2, random_state=0)
    split = np.full(len(corpus), "train")
    split[val], split[test] = "val", "test"
    return replace(corpus, split=split)


def merge_areas(records: list[Record]) -> list[tuple[str, str]]:
    """HiAGM's rule, which turns 145 area names into 134: a row takes the first name seen under its
    code that is more common in its domain than its own. The result depends on the rows' order."""
    size = Counter((record.domain, record.area) for record in records)
    seen: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    paths = []
    for domain_code, area_code, domain, area, _ in records:
        names = seen[domain_code, area_code]
        names[area] = None
        larger = (name for name in names if size[domain, name] > size[domain, area])
        paths.append((domain, next(larger, area)))
    return paths


def _read_records(archive: Path) -> list[Record]:
    try:
        head, rows = read_content(archive, _sheet_bytes(archive), Hints(named=COLUMNS))
        table = head.holding(list(rows()))
        columns = list(map(table.strings, COLUMNS))
    except (zipfile.BadZipFile, zlib.error, DataError, ValueError) as error:
        raise DataError(
            f"{archive} is damaged, or is not the WOS zip with {SHEET} ({error});"
            " name a complete copy in sources.wos"
        ) from None
    return [Record(*map(str.strip, row)) for row in zip(*columns, strict=True)]


def _sheet_bytes(archive: Path | io.BytesIO) -> bytes:
    with zipfile.ZipFile(archive) as members:
        for name in members.namelist():
            if name.endswith(SHEET):
                return members.read(name)
            if name.endswith("WebOfScience.zip") and isinstance(archive, Path):  # "download all"
                return _sheet_bytes(io.BytesIO(members.read(name)))
    raise ValueError("no such member")
