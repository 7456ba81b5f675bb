"""Texts that are a label's own path, or a name that only one label has. By meaning, such a text is
about as near to the label's parent and children as to the label, so a model looks it up."""

import re
from collections import defaultdict
from collections.abc import Iterable

from hidec.core.corpus import Corpus
from hidec.core.taxonomy import rows_of

LabelNames = dict[str, int]
"""From a normalised path or name to its label."""
_SEPARATORS = re.compile(r"""[\s>/\\|:;,._"'\[\]›»→-]+""")
"""What stands between names in the usual notations. Other signs count, as in C, C# and C++."""


def label_names_of(corpus: Corpus, leaves_only: bool) -> LabelNames:
    """Without those that two labels share, or to which a row of the corpus gives other labels.
    A path outranks a name, so that a top-level label is found though a deeper one has its name."""
    tree = corpus.taxonomy
    paths, names = defaultdict[str, set[int]](set), defaultdict[str, set[int]](set)
    for path, label in zip(tree.paths[1:], tree.label[1:].tolist(), strict=True):
        paths[_normalised(" ".join(path))].add(label)
        names[_normalised(path[-1])].add(label)
    owners = names | paths
    for text, labels in zip(corpus.texts, rows_of(tree.endings(corpus.labels)), strict=True):
        if (key := _normalised(text)) in owners:
            owners[key].update(labels)
    is_barred = leaves_only & (tree.child_count[tree.node_of_label] > 0)
    unique = {key: labels.pop() for key, labels in owners.items() if key and len(labels) == 1}
    return {key: label for key, label in unique.items() if not is_barred[label]}


def named_labels(texts: Iterable[str], names: LabelNames) -> list[list[int]]:
    """For each text, the label that it names, if any."""
    return [[names[key]] if key in names else [] for key in map(_normalised, texts)]


def _normalised(text: str) -> str:
    return _SEPARATORS.sub(" ", text.casefold()).strip()
