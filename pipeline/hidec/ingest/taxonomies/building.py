"""The one builder: from the records that any reader gives to a checked taxonomy."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hidec.core.errors import DataError, listing
from hidec.core.logs import log
from hidec.core.taxonomy import TOP, Gloss, Label, Taxonomy
from hidec.ingest.guess.survey import Column, Columns
from hidec.ingest.names import TOTAL

_AFTER_WORD = r"(?:(?<=[^\W\d]{3})|(?<=[).]))"
_FOOTNOTE = re.compile(
    rf"{_AFTER_WORD} ?(?:(?P<stars>\*+)|(?P<daggers>[†‡]+)|(?P<brackets>(?:\[(?:\d\d?|[a-z])\])+)"
    r"|(?P<raised>[⁰¹²³⁴-⁹ʰ-ʸᴬ-ᵛᶜᶠ]+⁾?))$|(?:(?<=[a-z]{2})|(?<=[).]))(?P<letter>[A-WYZ])$"
)
"""What may be a footnote mark after a word. `C*`, `m²`, `AT&T` and `SpaceX` have none."""


class Record(NamedTuple):
    """What one place in a file says of a label. A label may have several records."""

    place: str
    id: str
    name: str = ""
    parents: Sequence[str] = ()
    description: str = ""
    synonyms: Sequence[str] = ()


class Shape:
    """A way to read a file: its records, and by their roles the columns that they come from."""

    def __init__(self, kind: str, records: Iterable[Record], **roles: Column | Columns | None):
        self.kind, self.records = kind, records
        self.columns = {role: [x] if isinstance(x, Column) else x for role, x in roles.items() if x}

    def __str__(self) -> str:
        if [column.header for own in self.columns.values() for column in own] in ([], [""]):
            return self.kind  # a file's only column goes without saying
        parts = (f"{role} from {listing(own)}" for role, own in self.columns.items())
        return f"{self.kind} ({'; '.join(parts)})"


def build(records: Iterable[Record]) -> Taxonomy:
    labels, glosses = dict[str, Label](), dict[str, Gloss]()
    for place, key, name, parents, description, synonyms in records:
        if not key:
            raise DataError(f"{place}: the id is empty")
        if first := labels.get(key):
            if name and first.name not in (name, key):
                advice = "; have the codes lost their leading zeros?" * key.isdecimal()
                raise DataError(
                    f"{place}: the id {key!r} is both {first.name!r} and {name!r}{advice}"
                )
            name, parents = name or first.name, (*first.parents, *parents)
        labels[key] = Label(key, name or key, parents or ())
        if description or synonyms:
            glosses[key] = Gloss(description, tuple(synonyms))
    kept = _without_roots(list(labels.values()))
    return Taxonomy(_told_apart(_without_footnotes(kept))).glossed(glosses)


def is_total(key: str, name: str) -> bool:
    """Whether a row stands for everything. With a number such as 5, `Total` may be a brand."""
    return bool(TOTAL.fullmatch(key) or (TOTAL.fullmatch(name) and not re.search("[1-9]", key)))


def _without_roots(labels: list[Label]) -> list[Label]:
    """Published lists hang their top level from a total, or make each top label its own parent."""
    inner = {x for key, _, parents in labels for x in parents if x != key} - {TOP}
    tops = [x for x in labels if all(parent in (TOP, x.id) for parent in x.parents)]
    unlisted = inner.difference(label.id for label in labels)
    roots = set[str]()
    if not tops and len(unlisted) == 1 and sum(min(unlisted) in x.parents for x in labels) > 1:
        roots = unlisted
    elif len(tops) == 1 and not unlisted and (top := tops[0]).id in inner:
        is_named_total = top.id != top.name and any(map(TOTAL.fullmatch, top[:2]))
        roots = {top.id} if top.id in top.parents or is_named_total else set()
    elif len(leaves := [x for x in tops if x.id not in inner]) == 1 < len(tops):
        roots = {x.id for x in leaves if is_total(x.id, x.name)}
    if roots:
        log.info(f"{min(roots)!r} stands for the whole taxonomy, and is no label")
    return [
        Label(x.id, x.name, [TOP if y in roots else y for y in x.parents if y != x.id] or [TOP])
        if roots or x.id in x.parents or not x.parents
        else x
        for x in labels
        if x.id not in roots
    ]


def _without_footnotes(labels: list[Label]) -> list[Label]:
    """Each kind of mark is judged by all the names, as a name may really end that way."""
    found = {
        label.id: mark
        for label in labels
        if not re.match("[a-z0-9]", label.name[-1])
        and label.name[0] != "*"  # Markdown's emphasis
        and (mark := _FOOTNOTE.search(label.name, max(len(label.name) - 12, 0)))
    }
    if not found:
        return labels
    letters = Counter(mark[0] for mark in found.values() if mark.lastgroup == "letter")
    kinds = {mark.lastgroup for mark in found.values()}
    # A capital that was raised in a spreadsheet is one letter, on a good share of the names.
    letter, count = max(letters.items(), key=lambda x: x[1], default=("", 0))
    if count < max(2, len(labels) / 20, 0.8 * letters.total()):
        kinds.discard("letter")
    if all(mark["raised"] in (None, "²", "³") for mark in found.values()):  # squares and cubes
        kinds.discard("raised")
    names = {
        key: x.string[: x.start()] for key, x in found.items() if x["letter"] in (None, letter)
    }
    # Marks that alone tell siblings apart, as in `Hotel **` and `Hotel ***`, belong to the names.
    before, after = _twins(labels), _twins(_renamed(labels, names))
    kinds -= {found[key].lastgroup for key in (after - before) & names.keys()}
    names = {key: name for key, name in names.items() if found[key].lastgroup in kinds}
    if names:
        examples = (repr(found[key].string) for key in names)
        log.info(f"names lose their footnote marks: {listing(examples, 2)}")
    return _renamed(labels, names)


def _told_apart(labels: list[Label]) -> list[Label]:
    """Siblings that share a name get their ids after it, so that a path names one label."""
    twins = _twins(labels)
    names = {key: f"{name} ({key})" for key, name, _ in labels if key in twins}
    if names:
        examples = map(repr, names.values())
        log.info(f"siblings that share a name get their ids: {listing(examples, 2)}")
    return _renamed(labels, names)


def _twins(labels: list[Label]) -> set[str]:
    """The ids of the labels that have a sibling of the same name."""
    first, twins = dict[tuple[str, str], str](), set[str]()
    for key, name, parents in labels:
        for parent in parents:
            if (other := first.setdefault((parent, name), key)) != key:
                twins |= {key, other}
    return twins


def _renamed(labels: list[Label], names: dict[str, str]) -> list[Label]:
    return [x._replace(name=names[x.id]) if x.id in names else x for x in labels]
