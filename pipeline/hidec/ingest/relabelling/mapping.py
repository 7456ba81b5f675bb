"""A change of taxonomy: what becomes of each old path, as a table says or as the ids show."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from hidec.core.errors import DataError
from hidec.core.taxonomy import Steps, Taxonomy
from hidec.ingest.guess.headers import bare
from hidec.ingest.names import lineage
from hidec.ingest.relabelling.rules import NEW, OLD, Rules, from_ids, from_table
from hidec.ingest.taxonomies.files import read_taxonomy
from hidec.io.files import check_exists, read_json
from hidec.io.formats import is_table, read_table
from hidec.io.table import Hints, Table

_HEADER = re.compile(f"({OLD}|{NEW})(?:label|path|category|id)?")


@dataclass(frozen=True)
class Relabelling:
    file: Path
    rules: Rules
    known: Taxonomy | None = None
    """The new taxonomy."""
    old: Taxonomy | None = None
    """The old one, if the rules follow from its ids."""

    def paths(self, path: Steps) -> list[Steps]:
        """None if its node was dropped, and several if it was split."""
        resolved = self.resolved(path)
        # The most specific match decides. A `new` is one too, or a move from `A` to `A > B` would
        # turn rows that already say `A > B > C` into `A > B > B > C`.
        old = next((x for x in lineage(resolved) if x in self.rules or x in self._targets), None)
        if old is None or old not in self.rules:
            return [path]
        moved = [(*new, *resolved[len(old) :]) for new in self.rules[old]]
        if not (self.known and moved):
            return moved
        valid, own = [x for x in moved if self.known.find(x)], self.known.find(path)
        if own and all(self.known.find(x) == own for x in valid):
            return [path]
        return valid or (moved if len(moved) == 1 else list(self.rules[old]))

    def resolved(self, path: Steps) -> Steps:
        """An id as its old path, if the old taxonomy is at hand."""
        return self.old.paths[node] if self.old and (node := self.old.find(path)) else path

    def _is_target(self, path: Steps) -> bool:
        """Whether it is at or below a node that old ones go to."""
        return not self._targets.isdisjoint(lineage(path))

    def is_valid_now(self, path: Steps) -> bool:
        """Whether the new taxonomy has it, as far as that can be told."""
        return bool(self.known.find(path)) if self.known else self._is_target(path)

    def is_new(self, path: Steps) -> bool:
        """Whether it may be one that the old taxonomy lacks."""
        return not self.old.find(path) if self.old else self._is_target(path)

    @cached_property
    def _targets(self) -> frozenset[Steps]:
        return frozenset(path for paths in self.rules.values() for path in paths)

    @cached_property
    def both(self) -> Taxonomy | None:
        """The new taxonomy with the old paths. A table's notation is found by the labels that a
        taxonomy recognises, so an old table is read with this one."""
        if not self.known:
            return None
        if self.old:
            return self.known.extended([*self.old.paths[1:], *((x,) for x in self.old.label_index)])
        sources: dict[Steps, list[Steps]] = {}
        for old, paths in self.rules.items():
            for new in paths:
                sources.setdefault(new, []).append(old)
        below = (
            (*old, *path[len(new) :])
            for path in self.known.paths
            for new in lineage(path)
            for old in sources.get(new, [])
        )
        return self.known.extended([*self.rules, *below])


def read_relabelling(
    path: Path, known: Taxonomy | None, encoding: str | None = None
) -> Relabelling:
    """From a table of old and new labels, the old taxonomy's file, or the old model's folder.
    `known` is the new taxonomy, and `encoding` the code page of a file that is not Unicode."""
    if not is_table(path):
        if path.is_dir():
            return _by_ids(path, known, encoding)
        check_exists(path)
    try:
        table = _read_table(path, encoding)
    except DataError as as_table:
        try:
            return _by_ids(path, known, encoding)
        except DataError as as_taxonomy:
            raise DataError(
                f"--relabel takes a table with the columns {OLD!r} and {NEW!r}, but {as_table}."
                f" It also takes the old taxonomy, but {as_taxonomy}"
            ) from None
    return Relabelling(path, from_table(table, known), known)


def _read_table(path: Path, code_page: str | None) -> Table:
    hints = Hints(
        lambda key: _HEADER.fullmatch(bare(key)), code_page=code_page, may_lack_header=False
    )
    table = read_table(path, hints)
    if not (table.has(OLD) and table.has(NEW)):
        header = [x[1] if (x := _HEADER.fullmatch(bare(name))) else name for name in table.header]
        table = replace(table, header=header)
    for name in (OLD, NEW):
        table.column(name)  # or it is refused
    return table


def _by_ids(path: Path, known: Taxonomy | None, code_page: str | None) -> Relabelling:
    if not known:
        raise DataError(f"to follow the ids of {path}, give the new taxonomy with --taxonomy")
    if not _has_ids(known):
        raise DataError(f"the new taxonomy has no ids to match with those of {path}")
    old = _of_model(path) if path.is_dir() else read_taxonomy(path, code_page)
    if not _has_ids(old) or old.label_index.keys().isdisjoint(known.label_index):
        raise DataError(f"{path} has none of the new taxonomy's ids")
    return Relabelling(path, from_ids(old, known, path), known, old)


def _has_ids(tree: Taxonomy) -> bool:
    """Without any from its file, a label's id is its path."""
    return list(tree.label_index) != tree.names(tree.node_of_label)


def _of_model(folder: Path) -> Taxonomy:
    if not (file := folder / "taxonomy.json").is_file():
        raise DataError(f"{folder} is not a model folder: it has no {file.name}")
    try:
        return Taxonomy.from_json(read_json(file))
    except (KeyError, TypeError):
        raise DataError(f"{file} is not a model's taxonomy") from None
