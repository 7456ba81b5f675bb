"""RCV1-v2 (Lewis et al., 2004): Reuters' stories with the corrected topics and the LYRL split."""

import gzip
import itertools
import lzma
import re
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from hidec.core.corpus import Corpus
from hidec.core.errors import DataError, listing
from hidec.core.taxonomy import TOP, Label, Taxonomy
from hidec.core.texts import Texts
from hidec.io.text_file import TextFile

LAST_TRAINING_ID = 26150
_STORY = re.compile(r"(\d+)newsML\.xml")
_TOPIC = re.compile(r"parent:\s*(\S+)\s+child:\s*(\S+)\s+child-description:(.*)")


def load(hierarchy: Path, topics: Path, stories: Path, headlines: bool = False) -> Corpus:
    """Read NIST's rcv1.tar.xz, its unpacked folder, or a folder of the daily zip files. The text
    is the paragraphs, as for HiAGM and HPT. `<title>` is never read: it has a country tag."""
    tags = ("headline", "text/p") if headlines else ("text/p",)
    documents = (_parse_story(data, name, tags) for data, name in _story_files(stories))
    return _assemble(hierarchy, topics, documents, stories)


def load_tokens(hierarchy: Path, topics: Path, *token_files: Path) -> Corpus:
    """Read the open token files. They are stemmed and unordered, unlike the paper's input."""
    documents = itertools.chain.from_iterable(map(_read_tokens, token_files))
    return _assemble(hierarchy, topics, documents, "the token files")


def _assemble(
    hierarchy: Path, topics: Path, documents: Iterable[tuple[int, str]], origin: object
) -> Corpus:
    taxonomy, assigned = _read_hierarchy(hierarchy), _read_topics(topics)
    if unknown := set().union(*assigned.values()) - set(taxonomy.label_index):
        raise DataError(f"{topics} has topics that {hierarchy} lacks: {listing(sorted(unknown))}")
    found = []

    def wanted() -> Iterator[str]:
        for number, text in documents:
            if number in assigned:  # version 2 dropped some stories
                found.append(number)
                yield text

    texts = Texts.of(wanted())  # packed as they come, which keeps one copy in memory
    if missing := assigned.keys() - set(found):
        raise DataError(
            f"{len(missing):,} of the {len(assigned):,} labelled stories are not in {origin},"
            f" among them {listing(sorted(missing), 3)}; is the copy complete?"
        )
    ids, rows = np.unique(found, return_index=True)
    labels = taxonomy.sets_of_ids(assigned[number] for number in ids.tolist())
    split = np.where(ids <= LAST_TRAINING_ID, "train", "test")
    return Corpus.of(taxonomy, ids, texts.take(rows), labels, split)


@contextmanager
def _naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except (
        EOFError,
        ValueError,
        gzip.BadGzipFile,
        zlib.error,
        lzma.LZMAError,
        tarfile.TarError,
        zipfile.BadZipFile,
    ) as error:
        raise DataError(f"{path} is cut short, damaged or another file ({error})") from None


def _read_hierarchy(path: Path) -> Taxonomy:
    labels = [
        Label(
            child, f"{child} {description.strip()}".strip(), [TOP if parent == "Root" else parent]
        )
        for parent, child, description in _TOPIC.findall(TextFile(path).read())
        if child != "Root"
    ]
    if not labels:
        raise DataError(f"{path} has no line of the form 'parent: X child: Y child-description:'")
    return Taxonomy(labels)


def _read_topics(path: Path) -> dict[int, list[str]]:
    assigned: dict[int, list[str]] = defaultdict(list)
    with _naming_damage(path):
        for line in filter(str.strip, TextFile(path).read().splitlines()):
            topic, number, _ = line.split()
            assigned[int(number)].append(topic)
    return dict(assigned)


def _story_files(path: Path) -> Iterator[tuple[bytes, object]]:
    """Each story's XML, and how to name it."""
    if not path.is_dir():
        yield from _in_tar(path)
        return
    for file in sorted(path.rglob("[!.]*")):
        if _STORY.fullmatch(file.name):
            yield file.read_bytes(), file
        elif file.suffix.lower() == ".zip":
            yield from _in_zip(file)


def _in_zip(path: Path) -> Iterator[tuple[bytes, str]]:
    with _naming_damage(path), zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            if _STORY.fullmatch(name.rpartition("/")[2]):
                yield archive.read(name), f"{name} in {path}"


def _in_tar(path: Path) -> Iterator[tuple[bytes, str]]:
    with _naming_damage(path), tarfile.open(path, "r|*") as archive:
        while member := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # or it remembers all 800,000
            if member.isfile() and _STORY.fullmatch(member.name.rpartition("/")[2]):
                data = archive.extractfile(member).read()  # type: ignore[union-attr]
                yield data, f"{member.name} in {path}"


def _parse_story(data: bytes, name: object, tags: Iterable[str]) -> tuple[int, str]:
    """It takes bytes, so that the parser honours the encoding that the story declares."""
    try:
        item = ElementTree.fromstring(data)
        parts = [part for tag in tags for part in item.findall(tag)]
        return int(item.attrib["itemid"]), "\n".join("".join(p.itertext()).strip() for p in parts)
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise DataError(f"{name} is not a NewsML story ({error})") from None


def _read_tokens(path: Path) -> Iterator[tuple[int, str]]:
    with _naming_damage(path):
        for record in re.split(r"^\.I ", TextFile(path).read(), flags=re.M)[1:]:
            number, _, *words = record.split()
            yield int(number), " ".join(words)
