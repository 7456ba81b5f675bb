"""MWPD 2020, task 2 (Zhang et al., 2020): product offers under three levels of GS1's GPC."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

from hidec.core.corpus import Corpus
from hidec.core.errors import DataError
from hidec.core.taxonomy import Steps, Taxonomy
from hidec.core.texts import Texts

LEVELS = ("lvl1", "lvl2", "lvl3")


class Offer(NamedTuple):
    id: str
    text: str
    path: Steps
    split: str


def load(training: Path, test: Path, fields: tuple[str, ...] = ("Name", "Description")) -> Corpus:
    """The challenge's own split, from its two zip files. The text is the `fields`, a line each."""
    offers = [
        *_read(training, "train.json", "train", fields),
        *_read(training, "validation.json", "val", fields),
        *_read(test, "task2_testset_with_labels.json", "test", fields),
    ]
    ids, texts, paths, splits = zip(*offers, strict=True)
    taxonomy = Taxonomy.from_paths(paths)
    labels = taxonomy.sets_of_nodes([[taxonomy.node_index[path]] for path in paths])
    return Corpus.of(taxonomy, ids, Texts.of(texts), labels, splits)


def _read(archive: Path, member: str, split: str, fields: tuple[str, ...]) -> list[Offer]:
    try:
        with zipfile.ZipFile(archive) as members:
            rows = [json.loads(line) for line in members.read(member).splitlines() if line.strip()]
        offers = [
            Offer(
                row["ID"],
                "\n".join(row[field] for field in fields).strip(),
                tuple(row[level].strip() for level in LEVELS),
                split,
            )
            for row in rows
        ]
        if not offers:
            raise ValueError("it has no rows")
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError) as error:
        raise DataError(
            f"{archive} is damaged, or is not MWPD's zip with {member} ({error!r})"
        ) from None
    return offers
