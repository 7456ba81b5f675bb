"""Vectors on disk under their texts' hashes, so that retraining embeds only what is new."""

import hashlib
import sqlite3
from collections.abc import Iterable
from contextlib import closing

import numpy as np

from hidec.core.logs import log
from hidec.core.progress import Report, silent
from hidec.core.taxonomy import Floats
from hidec.io.fetch import cache_folder
from hidec.models.sentences.encoder import SentenceEncoder

STORED_AT_ONCE = 512


def embed(encoder: SentenceEncoder, texts: Iterable[str], report: Report = silent) -> Floats:
    """As `encoder.encode`. What is done is kept if it is interrupted."""
    strings, file = list(texts), cache_folder() / "embeddings" / f"{encoder.digest}.sqlite"
    try:
        file.parent.mkdir(0o700, parents=True, exist_ok=True)  # a vector tells much of its text
        with closing(sqlite3.connect(file, timeout=60)) as store:
            return _through(store, encoder, strings, report)
    except (OSError, sqlite3.Error) as error:
        log.warning(f"warning: embeddings are not cached, as {file} cannot be used: {error}")
        return encoder.encode(strings)


def _through(
    store: sqlite3.Connection, encoder: SentenceEncoder, texts: list[str], report: Report
) -> Floats:
    store.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    keys = [hashlib.sha256(text.encode()).digest()[:16] for text in texts]
    query = "SELECT key, vector FROM vectors WHERE key = ?"
    found = dict(row for key in keys for row in store.execute(query, [key]))
    missing = [item for item in dict(zip(keys, texts, strict=True)).items() if item[0] not in found]
    for start in range(0, len(missing), STORED_AT_ONCE):
        report(start / len(missing), f"embedding {len(missing):,} texts")
        own, strings = zip(*missing[start : start + STORED_AT_ONCE], strict=True)
        new = dict(zip(own, map(bytes, encoder.encode(strings).astype("<f2")), strict=True))
        with store:
            store.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", new.items())
        found |= new
    vectors = np.frombuffer(b"".join(map(found.__getitem__, keys)), "<f2")
    return vectors.astype(np.float32).reshape(len(keys), encoder.width)
