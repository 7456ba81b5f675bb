"""From what a file lists to a taxonomy: paths, edges between names, or entries with ids."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from hidec.core.errors import DataError, listing
from hidec.core.logs import log
from hidec.core.taxonomy import MAX_DEPTH, SEPARATOR, TOP, Label, Steps, Taxonomy, with_ancestors
from hidec.ingest.guess.marks import suggest_separator
from hidec.ingest.notation import Notation, tidy

ROOT_NAME = "root"
NO_PARENT = ("", ROOT_NAME, "0", "-1", "null", "none", "nan", "na", "n/a", "-", "\\n", "#")
"""What a table may give as a top-level label's parent, unless it is a label."""


class Entry(NamedTuple):
    place: str
    id: str
    name: str
    parent: str = TOP


def are_names(paths: Sequence[Steps]) -> bool:
    """Rather than paths. A few names may hold a separator, as `Motors > 75 kW` does."""
    deep = [path for path in paths if len(path) > 1]
    return 4 * len(deep) < len(paths) and {*paths}.isdisjoint(path[:-1] for path in deep)


def from_written(places: Sequence[str], ids: Sequence[str], paths: Sequence[str]) -> Taxonomy:
    # Too many are refused here, as working out their notation takes ten times as long.
    with_ancestors(path.split(SEPARATOR, MAX_DEPTH) for path in paths)
    # In lists, so that no ` | ` is taken to part two paths.
    listed = [[path] for path in paths]
    return from_paths(
        places, ids, listed, suggest_separator([x for y in listed for x in y], Notation()).paths
    )


def from_paths(
    places: Sequence[str], ids: Sequence[str], cells: list[Any], parse: Callable[[Any], list[Steps]]
) -> Taxonomy:
    paths: dict[Steps, str] = {}
    for place, key, cell in zip(places, ids, cells, strict=True):
        try:
            paths |= dict.fromkeys(parse(cell), tidy(key))
        except DataError as error:
            raise DataError(f"{place}: {error}") from None
    if lost := sorted({*map(tidy, ids)} - {*paths.values(), ""}):
        log.warning(
            "warning: the taxonomy leaves out ids that have no path, or whose path a later row"
            f" repeats: {listing(lost)}. Columns id, parent and name keep them apart"
        )
    return Taxonomy.from_paths(paths, ids=paths)


def from_edges(edges: Sequence[tuple[str, str]], names: Iterable[str]) -> Taxonomy:
    """Labels by their names. One that is nobody's child is at the top, or is the root."""
    parents: dict[str, list[str]] = {name: [] for name in names if name}
    for parent, child in edges:
        parents.setdefault(child, []).append(parent)
    tops = (name for name, above in parents.items() if not above)
    roots = {TOP, *(name for name in tops if name.casefold() in (ROOT_NAME, "null"))}
    return from_labels(
        Label(name, name, [TOP if parent in roots else parent for parent in above])
        for name, above in parents.items()
        if name not in roots
    )


def from_entries(entries: Sequence[Entry]) -> Taxonomy:
    """A label has an entry for each of its parents."""
    identify = identifier({entry.id for entry in entries})
    labels: dict[str, Label] = {}
    for place, key, name, parent in entries:
        if not key:
            raise DataError(f"{place}: the id is empty")
        first = labels.get(key, Label(key, name or key, ()))
        if name and name != first.name:
            advice = "; have the codes lost their leading zeros?" * key.isdecimal()
            raise DataError(f"{place}: the id {key!r} is both {first.name!r} and {name!r}{advice}")
        labels[key] = first._replace(parents=(*first.parents, identify(parent)))
    return from_labels(labels.values())


def identifier(ids: set[str]) -> Callable[[str], str]:
    """From a parent's cell to its id. A column that passed for numbers spells 007 as 7 or 7.0."""

    def number(text: str) -> str:
        return re.sub(r"^0*(-?\d+)(\.0+)?$", r"\1", text)

    tops = set(NO_PARENT) - {key.casefold() for key in ids if key}
    spellings = Counter(map(number, ids))
    by_number = {number(key): key for key in ids if spellings[number(key)] == 1}

    def identify(cell: str) -> str:
        if cell in ids:
            return cell
        return TOP if number(cell).casefold() in tops else by_number.get(number(cell), cell)

    return identify


def from_labels(labels: Iterable[Label]) -> Taxonomy:
    """Published lists hang their top level from a total, or make each top label its own parent."""
    labels = list(labels)
    if root := _root(labels):
        log.info(f"every label of the taxonomy is below {root!r}, which is taken for the root")
    labels = [label for label in labels if label.id != root]
    if loops := [label.id for label in labels if label.id in label.parents]:
        log.warning(
            "warning: a label that is its own parent goes to the top of the taxonomy, unless it"
            f" has another parent: {listing(loops)}"
        )
    return Taxonomy(
        told_apart(
            Label(key, name, [TOP if x == root else x for x in parents if x != key] or [TOP])
            for key, name, parents in labels
        )
    )


def _root(labels: list[Label]) -> str | None:
    """The only id without a parent, if it names itself as one or is not listed."""
    parents = {label.id: {*label.parents} or {TOP} for label in labels}
    children = Counter(x for key, above in parents.items() for x in above if x != key)
    roots = [x for x, above in parents.items() if above == {x}] + [*children.keys() - parents]
    if len(roots) == 1 and roots[0] != TOP and children[roots[0]] > (roots[0] not in parents):
        return roots[0]
    return None


def told_apart(labels: Iterable[Label]) -> list[Label]:
    """Siblings that share a name get their ids after it, so that a path names one label."""
    labels = list(labels)
    uses = Counter((parent, name) for _, name, parents in labels for parent in set(parents))
    twins = {
        key: f"{name} ({key})"
        for key, name, parents in labels
        if any(uses[parent, name] > 1 for parent in parents)
    }
    if twins:
        log.info(
            f"siblings that share a name get their ids: {listing(map(repr, twins.values()), 2)}"
        )
    return [label._replace(name=twins.get(label.id, label.name)) for label in labels]
