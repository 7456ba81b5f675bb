"""The descriptions and synonyms in a taxonomy's table. They are added once the tree stands, so they
never change its shape."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from hidec.core.errors import listing
from hidec.core.logs import log
from hidec.core.taxonomy import Gloss, Label, Taxonomy
from hidec.ingest.columns import decoded
from hidec.ingest.names import is_placeholder
from hidec.ingest.notation import tidy
from hidec.ingest.taxonomies import titles
from hidec.ingest.taxonomies.building import Entry, from_entries
from hidec.io.cells import flattened
from hidec.io.table import Table

Owners = Mapping[str, str]
"""By a row's place, the id of its label."""


def gloss_of(descriptions: Iterable[str], synonyms: Iterable[str]) -> Gloss:
    def distinct(texts: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(tidy, texts))))

    return Gloss(" ".join(distinct(descriptions)), distinct(synonyms))


def glossed_entries(table: Table, entries: Sequence[Entry]) -> Taxonomy:
    return glossed(from_entries(entries), table, {entry.place: entry.id for entry in entries})


def glossed(tree: Taxonomy, table: Table, owners: Owners, levels: Sequence[str] = ()) -> Taxonomy:
    """A column such as `Level 1 description` belongs to that one of the `levels`."""
    descriptions, synonyms = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for title in titles.of_glosses(table.header, "description"):
        first, rivals = dict[str, str](), []
        for place, key, cell in _cells(tree, table, title, owners, levels):
            if first.setdefault(key, text := tidy(flattened(cell))) != text:
                rivals.append(place)
        for key, text in first.items():
            descriptions[key].append(text)
        if rivals:
            log.warning(
                f"warning: a label keeps its first {title!r}, and later ones are left out:"
                f" {listing(rivals)}"
            )
    for title in titles.of_glosses(table.header, "synonyms"):
        for _, key, cell in _cells(tree, table, title, owners, levels):
            synonyms[key] += _parted(cell)
    return tree.glossed({x: gloss_of(descriptions[x], synonyms[x]) for x in tree.label_index})


def _cells(
    tree: Taxonomy, table: Table, title: str, owners: Owners, levels: Sequence[str]
) -> Iterator[tuple[str, str, Any]]:
    """Those that tell something, each after its place and its label's id."""
    level = titles.level_glossed(title, levels)
    for column in table.columns(title):
        for place, cell in zip(table.places, column, strict=True):
            if (index := tree.label_index.get(owners.get(place, ""))) is None:
                continue
            if level:
                index = tree.label[tree.lineage[tree.node_of_label[index], min(level, tree.depth)]]
            if _tells_more(tidy(flattened(cell)), label := tree.labels[index]):
                yield place, label.id, cell


def _tells_more(text: str, label: Label) -> bool:
    """Than the name does. In a code list, `Description` is the column that gave the names."""
    key, name, _ = label
    return bool(text) and not is_placeholder(text) and name not in (text, f"{text} ({key})")


def _parted(cell: Any) -> list[str]:
    text = flattened(cell)
    if isinstance(listed := decoded(cell), list):
        return list(map(flattened, listed))
    parts = re.split("[|;\r\n]", text.strip())
    return parts if len(parts) > 1 else text.split(",")
