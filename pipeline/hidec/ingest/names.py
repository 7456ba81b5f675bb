"""Names that are no categories: missing values, totals, codes, and other spellings."""

import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from hidec.core.errors import listing
from hidec.core.taxonomy import SEPARATOR, Steps, Taxonomy

TYPO_RARITY = 4
"""A name that is one letter from a sibling's is suspect if it is so many times rarer."""
SLASHED = r"#?n/a|#div/0!"
"""The placeholders that hold a slash."""
NULL = re.compile(
    rf"{SLASHED}|#(ref|value|name|num|null|spill|calc|error)[!?]|[-\u2010-\u2015?._]+|\\n"
    r"|[(<\[]?(n\.?a\.?|nan|null|none)[)>\]]?",
    re.I,
)
"""What programs write for a missing value."""
_UNFILLED = re.compile(r"(?i)[(<\[]?(blank|empty|undefined|tbd|uncategori[sz]ed)[)>\]]?")
TOTAL = re.compile(r"(?i)(?:grand |sub-?)?totals?(?::|\W+all\b.*)?|_T")
URI_ID = re.compile(r"<\S+>|(?:\w+://|urn:)\S+")
_CODE = re.compile(rf"{URI_ID.pattern}|\S*\d\S*|\d+(?: \d+)+")
_MARKS = str.maketrans(
    dict.fromkeys("\u2018\u2019\u201b\u02bc\u2032\u00b4`", "'")
    | dict.fromkeys("\u201c\u201d\u201e", '"')
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014", "-")
    | dict.fromkeys("\u00ad\u200b\ufeff", "")
)


def folded(name: str) -> str:
    """Without case, and with one kind of apostrophe, quote and dash."""
    return name.translate(_MARKS).casefold()


def is_placeholder(name: str) -> bool:
    return bool(NULL.fullmatch(name) or _UNFILLED.fullmatch(name))


def are_codes(cells: Sequence[str]) -> bool:
    """Whether most are URIs or words with a digit, as names seldom are."""
    sample = cells[:: len(cells) // 1000 + 1]
    return 2 * sum(bool(_CODE.fullmatch(cell)) for cell in sample) > len(sample)


def placeholders(paths: Iterable[Steps], known: Taxonomy | None) -> set[str]:
    """One that the taxonomy has is meant."""
    strays = (path for path in paths if not (known and known.find(path)))
    return {
        name
        for path in strays
        for level, name in enumerate(path, 1)
        if is_placeholder(name) and not (known and known.find(path[:level]))
    }


def cut(path: Steps, dropped: Collection[str]) -> Steps:
    """Up to the first name that is dropped, as what stands below that has no place in the tree."""
    return tuple(itertools.takewhile(lambda name: folded(name) not in dropped, path))


def lineage(path: Steps) -> Iterator[Steps]:
    """The path, and then each one above it."""
    return (path[:level] for level in range(len(path), 0, -1))


def deepest(paths: Iterable[Steps]) -> set[Steps]:
    """A path beside one below it adds nothing."""
    paths = set(paths)
    return paths.difference(above for path in paths for above in lineage(path[:-1]))


def listed(paths: Iterable[Steps]) -> str:
    """The first few, for a message."""
    return listing((repr(SEPARATOR.join(path)) for path in sorted(paths)), 4)


def node_sizes(rows: Iterable[Iterable[Steps]]) -> Counter[Steps]:
    """How many rows are at or below each path."""
    return Counter(
        node
        for paths in rows
        for node in dict.fromkeys(x[:n] for x in paths for n in range(1, len(x) + 1))
    )


def respellings(sizes: Counter[Steps], known: Taxonomy | None) -> dict[Steps, Steps]:
    """Each path that takes another spelling: the taxonomy's, or else the commonest."""
    spellings = defaultdict[Steps, Counter[str]](Counter)
    for node, size in sizes.items():
        spellings[tuple(map(folded, node))][node[-1]] += size
    listed = {tuple(map(folded, path)): path for path in (known.paths if known else [])}
    spelt: dict[Steps, Steps] = {(): ()}
    for node in sorted(sizes, key=len):
        key = tuple(map(folded, node))
        usual = (*spelt[node[:-1]], spellings[key].most_common(1)[0][0])
        spelt[node] = node if known and known.find(node) else listed.get(key, usual)
    return {node: new for node, new in spelt.items() if node != new}


def alike(sizes: Mapping[Steps, int]) -> Iterator[tuple[Steps, Steps]]:
    """Siblings whose names differ only in form, or by a letter; the rarer first. Two names are a
    letter apart when they have a shortening in common, which spares comparing every pair."""
    paths = list(sizes)
    forms = [_form(path[-1]) for path in paths]
    near = defaultdict(list)
    for node, form in enumerate(forms):
        cuts = [n for n, c in enumerate(form) if 5 <= len(form) <= 100 and c.isalpha()]
        parent = paths[node][:-1]
        for key in {form, *(form[:n] + form[n + 1 :] for n in cuts)} - {""}:
            near[parent, key].append(node)
    pairs = {pair for nodes in near.values() for pair in itertools.combinations(nodes[:50], 2)}
    for one, other in sorted(pairs):
        rare, common = sorted((paths[one], paths[other]), key=sizes.__getitem__)
        if forms[one] == forms[other] or 0 < TYPO_RARITY * sizes[rare] <= sizes[common]:
            yield rare, common


def _form(name: str) -> str:
    """Without case, accents, spaces, punctuation, "and" or plurals."""
    decomposed = unicodedata.normalize("NFKD", folded(name))
    words = re.findall(r"[\w+#]+", re.sub("[\u0300-\u036f']", "", decomposed))
    return "".join(word.removesuffix("s") for word in words if word != "and")
