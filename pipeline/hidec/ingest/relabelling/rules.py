"""The rules of a relabelling, from a table of old and new labels or from two taxonomies' ids."""

from pathlib import Path

from hidec.core.errors import DataError, counted
from hidec.core.logs import log
from hidec.core.taxonomy import SEPARATOR, Steps, Taxonomy
from hidec.ingest.guess.marks import suggest_arrow
from hidec.ingest.names import is_placeholder, listed
from hidec.ingest.notation import Notation
from hidec.io.table import Table

OLD, NEW = "old", "new"
Rules = dict[Steps, list[Steps]]
"""From an old node to its new ones. Each rule also holds for what is below that node."""


def from_table(table: Table, known: Taxonomy | None) -> Rules:
    olds, news = table.column(OLD), table.column(NEW)
    notation = suggest_arrow([*olds, *news], known)
    rules: Rules = {}
    for place, cells, old, new in zip(table.places, table.rows, olds, news, strict=True):
        try:
            if not table.repeats_header(cells):
                _add(rules, notation.paths(old), _targets(notation, new, known))
        except DataError as error:
            raise DataError(f"{table.path}, {place}: {error}") from None
    return rules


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


def _add(rules: Rules, olds: list[Steps], news: list[Steps]) -> None:
    if news and not olds:  # as where a spreadsheet merges the old label's cells
        raise DataError(
            f"{OLD!r} is empty beside {SEPARATOR.join(news[0])!r}; fill it in, or remove the row"
            " if that node is simply new"
        )
    for old in olds:
        if old in rules and bool(rules[old]) != bool(news):
            raise DataError(f"{SEPARATOR.join(old)!r} is both dropped and given a new label")
        rules[old] = list(dict.fromkeys([*rules.get(old, []), *news]))


def from_ids(old: Taxonomy, known: Taxonomy, path: Path) -> Rules:
    """Each old node goes where its id is now, or else stays if its path does."""
    rules: Rules = {}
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
    return rules


def _named(paths: list[Steps], noun: str) -> str:
    return f"{counted(len(paths), noun)} ({listed(paths)})"
