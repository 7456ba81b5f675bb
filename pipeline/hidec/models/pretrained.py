"""Which files the name of a pretrained model stands for.

A name is a folder if there is one, and otherwise REPOSITORY[@REVISION] on the Hugging Face hub.
"""

import functools
import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hidec.core.errors import HidecError, MissingPackage, SettingsError
from hidec.io.files import file_sha256

PINNED = {
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
}
"""The commits of the models that the recipes and params.yaml name."""
_CONFIG = "config.json"
_COMMIT = re.compile("[0-9a-f]{40}")


def own_folder(name: str) -> Path | None:
    folder = Path(os.path.expanduser(name))
    return folder if folder.is_dir() else None


def on_hub(name: str, setting: str) -> tuple[str, str]:
    """The repository and the commit. A branch stays where it was at its first download, so that
    retraining needs no network and gives the same model."""
    repository, _, revision = name.partition("@")
    revision = revision or PINNED.get(repository, "main")
    if _COMMIT.fullmatch(revision):
        return repository, revision
    with from_hub(name, setting) as hub:
        config = hub.try_to_load_from_cache(repository, _CONFIG, revision=revision)
        if not isinstance(config, str):
            config = hub.hf_hub_download(repository, _CONFIG, revision=revision)
    return repository, Path(config).parent.name


def version_of(name: str, setting: str) -> str:
    """It changes whenever the model's files do."""
    if not (folder := own_folder(name)):
        return on_hub(name, setting)[1]
    digest = hashlib.sha256()
    for file in sorted(x.relative_to(folder).as_posix() for x in folder.rglob("*") if x.is_file()):
        if "/." not in f"/{file}":  # git and the hub's client keep their own files there
            digest.update(os.fsencode(file) + _sha256(folder / file))
    return digest.hexdigest()


def _sha256(file: Path) -> bytes:
    """Every run of a study asks for it, so a file is hashed again only if it has changed."""
    about = file.stat()
    return _cached_sha256(
        file.absolute(), (about.st_ino, about.st_size, about.st_ctime_ns, about.st_mtime_ns)
    )


@functools.cache
def _cached_sha256(file: Path, version: tuple[int, ...]) -> bytes:
    return bytes.fromhex(file_sha256(file))


@contextmanager
def from_hub(name: str, setting: str) -> Iterator[Any]:
    """The hub's client, whose failures become ours."""
    try:
        import huggingface_hub
    except ImportError:
        raise MissingPackage(
            f"{setting}: {name} is no folder, and to download it, hidec needs its extra `semantic`"
            " for a sentence encoder or `pretrained` for a transformer"
        ) from None
    try:
        yield huggingface_hub
    except HidecError:
        raise
    except Exception as error:  # the library lets its HTTP client's own kinds through
        cause = str(error).strip().partition("\n")[0]
        raise SettingsError(
            f"{setting}: {name} is no folder, and could not be had from the Hugging Face hub"
            f" ({cause}). Check the name. Without a network, copy the encoder to a folder"
        ) from None
