"""What makes two runs the same: their settings, pretrained models, seed, data and code. Work is
stored under a hash of these, so nothing else can resume from it or pass for it."""

import contextlib
import functools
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

_KEY = re.compile("[0-9a-f]{32}")


def run_key(settings: Any, code: str, task: Task, seed: int) -> str:
    """`settings` is anything that JSON can hold, and `code` comes from `code_key`."""
    described = json.dumps([settings, seed, code, library_versions()], sort_keys=True)
    fields = [described, data_key(task.train, task.val)]
    if task.groups is not None:
        fields.append(hashlib.sha256(task.groups.tobytes()).hexdigest())
    if len(task.unlabelled):
        fields.append(_digest(text.encode() for text in task.unlabelled))
    if task.lexicon:
        fields.append(json.dumps(task.lexicon.vocabulary.to_json()))
        fields.append(hashlib.sha256(task.lexicon.vectors.data).hexdigest())
    return _digest(field.encode() for field in fields)


def data_key(*corpora: Corpus) -> str:
    """A hash of their taxonomy, texts and labels, which is the same on every machine."""
    return _digest(field for corpus in corpora for field in _data(corpus))


def runs_in(workspace: Path) -> list[Path]:
    """The folders that are named by a key."""
    return [path for path in workspace.glob("*") if _KEY.fullmatch(path.name)]


def clear(workspace: Path) -> None:
    """Remove the unfinished work in a folder, and nothing else."""
    for path in runs_in(workspace):
        shutil.rmtree(path)
    with contextlib.suppress(OSError):
        workspace.rmdir()


def _digest(fields: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for field in fields:
        digest.update(len(field).to_bytes(8) + field)
    return digest.hexdigest()[:32]


def _data(corpus: Corpus) -> Iterator[bytes]:
    yield json.dumps(corpus.taxonomy.to_json()).encode()
    yield from (text.encode() for text in corpus.texts)
    yield from (np.int64(x).tobytes() for x in (corpus.labels.indptr, corpus.labels.indices))


@functools.cache
def library_versions() -> dict[str, str]:
    """The versions of the installed libraries whose arithmetic decides what a run learns."""
    libraries = ("torch", "numpy", "scipy", "scikit-learn")
    installed = {name: next(iter(metadata.distributions(name=name)), None) for name in libraries}
    return {name: found.version for name, found in installed.items() if found}
