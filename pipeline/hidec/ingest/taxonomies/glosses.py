"""The descriptions and synonyms in a taxonomy's table. They never change the tree."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hidec.core.errors import listing
from hidec.core.logs import log
from hidec.core.taxonomy import MAX_DEPTH
from hidec.ingest.guess import headers
from hidec.ingest.guess.survey import Column, text_of
from hidec.ingest.names import is_placeholder
from hidec.ingest.taxonomies.building import Record
from hidec.io.cells import flattened
from hidec.io.columns import decoded


def glossed(record: Record, descriptions: Iterable[str], synonyms: Iterable[str]) -> Record:
    def distinct(texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(text_of, texts))))

    description = " ".join(distinct(descriptions))
    return record._replace(description=description, synonyms=distinct(synonyms))


def with_glosses(
    records: Iterable[Record], columns: Sequence[Column], levels: Sequence[Column]
) -> Iterable[Record]:
    """A column such as `Level 1 description` belongs to that one of the `levels`."""
    if not (columns := [column for column in columns if headers.gloss_kind(column.header)]):
        return records
    records = list(records)
    descriptions, synonyms = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for column in columns:
        first, rivals = dict[str, str](), []
        level = headers.level_glossed(column.header, [x.header for x in levels])
        for place, key, cell in _cells(column, records, level):
            if headers.gloss_kind(column.header) == "synonyms":
                synonyms[key] += _split(cell)
            elif first.setdefault(key, text_of(cell)) != text_of(cell):
                rivals.append(place)
        for key, text in first.items():
            descriptions[key].append(text)
        if rivals:
            log.warning(
                f"warning: a label keeps its first {column}, and later ones are left out:"
                f" {listing(rivals)}"
            )
    return [glossed(x, descriptions[x.id], synonyms[x.id]) for x in records]


def _cells(
    column: Column, records: Sequence[Record], level: int | None
) -> Iterator[tuple[str, str, Any]]:
    """Those that say more than the label's name, each after its place and its label's id."""
    by_place, by_id = {x.place: x for x in records}, {x.id: x for x in records}
    for place, cell, text in zip(column.places, column.cells, column.texts, strict=True):
        if not text or is_placeholder(text) or place not in by_place:
            continue
        line = [by_place[place]]
        while level and len(line) <= MAX_DEPTH and (above := by_id.get("".join(line[0].parents))):
            line.insert(0, above)
        if text != (owner := line[:level][-1]).name:
            yield place, owner.id, cell


def _split(cell: Any) -> list[str]:
    text = flattened(cell)
    if isinstance(listed := decoded(cell), list):
        return list(map(flattened, listed))
    parts = re.split("[|;\r\n]", text.strip())
    return parts if len(parts) > 1 else text.split(",")
