"""What makes two runs the same: their settings, pretrained models, seed, data and code. Work is
stored under a hash of these, so nothing else can resume from it or pass for it."""

import contextlib
import hashlib
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from hidec.core.corpus import Corpus
from hidec.models.task import Task

LEARNING_CODE = ("core", "text", "evaluation", "models", "neural")
"""The folders whose code decides what a run learns."""
_KEY = re.compile("[0-9a-f]{32}")


def run_key(settings: Any, task: Task, seed: int) -> str:
    pieces = [json.dumps([settings, seed, _CODE], sort_keys=True), data_key(task.train, task.val)]
    if task.groups is not None:
        pieces.append(hashlib.sha256(task.groups.tobytes()).hexdigest())
    if len(task.unlabelled):
        pieces.append(_digest(text.encode() for text in task.unlabelled))
    if task.lexicon:
        pieces.append(json.dumps(task.lexicon.vocabulary.to_json()))
        pieces.append(hashlib.sha256(task.lexicon.vectors.data).hexdigest())
    return _digest(piece.encode() for piece in pieces)


def data_key(*corpora: Corpus) -> str:
    """Of their taxonomy, texts and labels, and so the same on every machine."""
    return _digest(piece for corpus in corpora for piece in _data(corpus))


def runs_in(workspace: Path) -> list[Path]:
    """The folders that are named by a key."""
    return [path for path in workspace.glob("*") if _KEY.fullmatch(path.name)]


def clear(workspace: Path) -> None:
    """Remove the unfinished work in a folder, and nothing else."""
    for path in runs_in(workspace):
        shutil.rmtree(path)
    with contextlib.suppress(OSError):
        workspace.rmdir()


def _digest(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(len(piece).to_bytes(8) + piece)
    return digest.hexdigest()[:32]


def _data(corpus: Corpus) -> Iterator[bytes]:
    yield json.dumps(corpus.taxonomy.to_json()).encode()
    yield from (text.encode() for text in corpus.texts)
    yield from (np.int64(x).tobytes() for x in (corpus.labels.indptr, corpus.labels.indices))


def library_versions() -> dict[str, str]:
    """Of those whose arithmetic decides what a run learns, if they are installed."""
    libraries = ("torch", "numpy", "scipy", "scikit-learn")
    installed = {name: next(iter(metadata.distributions(name=name)), None) for name in libraries}
    return {name: found.version for name, found in installed.items() if found}


def _code() -> str:
    package = Path(__file__).parents[1]
    files = [file for name in LEARNING_CODE for file in sorted((package / name).rglob("*.py"))]
    versions = " ".join(library_versions().values())
    return hashlib.sha256(b"".join([versions.encode(), *map(Path.read_bytes, files)])).hexdigest()


_CODE = _code()
"""Read on import, so that an edit during a run does not pass for the code that is running."""
