"""A change of taxonomy: what becomes of each old path, as a table says or as the ids show."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hidec.core.errors import DataError, counted, listing
from hidec.core.logs import log
from hidec.core.taxonomy import SEPARATOR, Steps, Taxonomy
from hidec.ingest.names import is_placeholder
from hidec.ingest.notation import Notation, find_notation
from hidec.ingest.taxonomy_files import read_taxonomy
from hidec.io.files import check_exists, read_json
from hidec.io.formats import format_of, read_table
from hidec.io.table import Hints, Table
from hidec.io.text_file import TextFile

OLD, NEW = "old", "new"


@dataclass(frozen=True)
class Relabelling:
    file: Path
    rules: Mapping[Steps, Sequence[Steps]]
    """From an old node to its new ones. Each rule also holds for what is below that node."""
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

    def is_target(self, path: Steps) -> bool:
        """Whether it is at or below a node that old ones go to."""
        return not self._targets.isdisjoint(lineage(path))

    def is_valid_now(self, path: Steps) -> bool:
        """Whether the new taxonomy has it, as far as that can be told."""
        return bool(self.known.find(path)) if self.known else self.is_target(path)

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


def lineage(path: Steps) -> Iterator[Steps]:
    """The path, and then each one above it."""
    return (path[:level] for level in range(len(path), 0, -1))


def read_relabelling(
    path: Path, known: Taxonomy | None, encoding: str | None = None
) -> Relabelling:
    """From a table of old and new labels, the old taxonomy's file, or the old model's folder.
    `known` is the new taxonomy, and `encoding` the code page of a file that is not Unicode."""
    if path.is_dir():
        return _from_ids(path, known, encoding)
    check_exists(path)
    try:
        table = _read_table(path, encoding)
    except DataError as as_table:
        try:
            return _from_ids(path, known, encoding)
        except DataError as as_taxonomy:
            raise DataError(
                f"--relabel takes a table with the columns {OLD!r} and {NEW!r}, but {as_table}."
                f" It also takes the old taxonomy, but {as_taxonomy}"
            ) from None
    return _from_table(table, known)


def _read_table(path: Path, code_page: str | None) -> Table:
    encoding = TextFile(path, code_page=code_page).encoding if format_of(path).is_text else None
    table = read_table(path, Hints((OLD, NEW).__contains__, (OLD, NEW), encoding=encoding))
    for title in (OLD, NEW):
        table.column(title)  # or it is refused
    return table


def _from_table(table: Table, known: Taxonomy | None) -> Relabelling:
    olds, news = table.column(OLD), table.column(NEW)
    notation = find_notation([*olds, *news], known=known, others=())
    rules: dict[Steps, list[Steps]] = {}
    for place, cells, old, new in zip(table.places, table.rows, olds, news, strict=True):
        try:
            if not table.repeats_header(cells):
                _add(rules, notation.paths(old), _targets(notation, new, known))
        except DataError as error:
            raise DataError(f"{table.path}, {place}: {error}") from None
    return Relabelling(table.path, rules, known)


def _targets(notation: Notation, cell: object, known: Taxonomy | None) -> list[Steps]:
    """An id becomes its path, so that what is below the old node can follow it."""
    paths = []
    for path in notation.paths(cell):
        name = SEPARATOR.join(path)
        if known and (node := known.find(path)):
            paths.append(known.paths[node])
        elif is_placeholder(name):
            raise DataError(f"{name!r} is no label; to drop a node, leave {NEW!r} empty")
        elif known:
            raise DataError(f"the new label {name!r} is not in the taxonomy")
        else:
            paths.append(path)
    return paths


def _add(rules: dict[Steps, list[Steps]], olds: list[Steps], news: list[Steps]) -> None:
    if news and not olds:  # as where a spreadsheet merges the old label's cells
        raise DataError(
            f"{OLD!r} is empty beside {SEPARATOR.join(news[0])!r}; fill it in, or remove the row"
            " if that node is simply new"
        )
    for old in olds:
        if old in rules and bool(rules[old]) != bool(news):
            raise DataError(f"{SEPARATOR.join(old)!r} is both dropped and given a new label")
        rules[old] = list(dict.fromkeys([*rules.get(old, []), *news]))


def _from_ids(path: Path, known: Taxonomy | None, code_page: str | None) -> Relabelling:
    """Each old node goes where its id is now, or else stays if its path does."""
    if not known:
        raise DataError(f"to follow the ids of {path}, give the new taxonomy with --taxonomy")
    if not _has_ids(known):
        raise DataError(f"the new taxonomy has no ids to match with those of {path}")
    old = _of_model(path) if path.is_dir() else read_taxonomy(path, code_page)
    if not _has_ids(old) or old.label_index.keys().isdisjoint(known.label_index):
        raise DataError(f"{path} has none of the new taxonomy's ids")
    rules: dict[Steps, list[Steps]] = {}
    for steps, label in zip(old.paths[1:], old.label[1:], strict=True):
        now, same_path = known.label_index.get(old.labels[label].id), known.node_index.get(steps)
        if same_path and now in (None, known.label[same_path]):
            rules[steps] = [steps]
        else:
            rules[steps] = [] if now is None else [known.paths[known.node_of_label[now]]]
    changed = sum(new not in ([], [steps]) for steps, new in rules.items())
    log.info(f"{path}: by their ids, {changed:,} of its {len(rules):,} nodes have a new path")
    if gone := [steps for steps, new in rules.items() if not new]:
        log.warning(
            f"warning: the new taxonomy has neither the id nor the path of {_named(gone, 'node')}."
            " Ids cannot tell a merge from a drop, so their rows need new labels; a table of old"
            " and new labels can say where they went"
        )
    leaves = (old.paths[node] for node in range(1, len(old)) if not old.child_count[node])
    if grown := [
        x for x in leaves if any(known.child_count[known.node_index[y]] for y in rules[x])
    ]:
        log.warning(
            f"warning: there are now nodes below {_named(grown, 'former leaf node')}. Their rows"
            " stay above these; to file them lower, give the split in a table of old and new labels"
        )
    return Relabelling(path, rules, known, old)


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


def _named(paths: Iterable[Steps], noun: str) -> str:
    names = [repr(SEPARATOR.join(path)) for path in paths]
    return f"{counted(len(names), noun)} ({listing(names, 4)})"
