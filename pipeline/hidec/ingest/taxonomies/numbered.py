"""Labels that are numbers, with their names in a file. The numbers become the taxonomy's ids."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hidec.core.errors import DataError
from hidec.core.taxonomy import TOP, Label, Taxonomy
from hidec.ingest.guess.marks import suggest_separator
from hidec.ingest.guess.survey import text_of
from hidec.ingest.taxonomies.building import Record, build
from hidec.io import objects, pickles
from hidec.io.formats import suffix_of
from hidec.io.text_file import TextFile

NAMES_OPTION = "--label-names (or table.label_names)"
Names = Mapping[str, str]
"""By number."""


def read_names(path: Path, code_page: str | None = None) -> Names:
    """A name a line, a list, or a mapping from numbers. Lines and lists count from 0."""
    if suffix_of(path) == pickles.SUFFIX:
        found = pickles.read(path)
    elif suffix_of(path) == ".json":
        found = objects.parse(path, TextFile(path, code_page=code_page).read(), 1)
    else:
        found = TextFile(path, code_page=code_page).read().rstrip().splitlines()
    pairs = dict(enumerate(found)) if isinstance(found, list) else found
    if not (pairs and isinstance(pairs, dict) and all(str(key).isdecimal() for key in pairs)):
        raise DataError(f"{path} must hold a list of names, or a mapping from numbers to names")
    for number, name in pairs.items():
        if not (isinstance(name, str) and name.strip()) or "\t" in name.strip():
            raise DataError(f"{path}: label {number} needs one name, and has {name!r:.80}")
    return {str(number): text_of(name) for number, name in pairs.items()}


def numbered(names: Names, tree: Taxonomy | None) -> Taxonomy:
    """Each name is a path, or one of the tree's ids."""
    parse = suggest_separator([list(names.values())], tree).paths
    paths = {number: parse([name])[0] for number, name in names.items()}
    tree = tree or Taxonomy.from_paths(paths.values())
    ids: dict[str, str] = {}
    for number, path in paths.items():
        if not (node := tree.find(path)):
            raise DataError(f"label {number}, {names[number]!r}, is not in the taxonomy")
        if (first := ids.setdefault(tree.labels[tree.label[node]].id, number)) != number:
            raise DataError(f"labels {first} and {number} are both {names[number]!r}")
    labels = (
        Label(ids.get(x, x), name, [ids.get(y, y) for y in up]) for x, name, up in tree.labels
    )
    glosses = {ids.get(key, key): gloss for key, gloss in tree.glosses.items()}
    return _unmistakable(Taxonomy(labels).glossed(glosses))


def from_children(names: Names, children: Any) -> Taxonomy:
    """From each parent's number to its children's. Names may repeat."""
    if not isinstance(children, dict) or not all(
        isinstance(below, set | list | tuple) for below in children.values()
    ):
        raise DataError("the taxonomy must map each parent's number to its children's")
    parents: dict[str, list[str]] = {number: [] for number in names}
    for parent, below in children.items():
        for child in map(str, below):
            if child not in names:
                raise DataError(f"label {child} of the taxonomy has no name")
            parents[child].append(str(parent))
    return _unmistakable(build(Record("", x, name, parents[x]) for x, name in names.items()))


def _unmistakable(tree: Taxonomy) -> Taxonomy:
    """A cell is taken for a top-level name before it is taken for an id."""
    for key, name, parents in tree.labels:
        if TOP in parents and name != key and name in tree.label_index:
            raise DataError(f"{name} is both a label's number and the name of label {key}")
    return tree
