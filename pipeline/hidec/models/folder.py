"""The model folder: JSON and safetensors with a format version, complete in itself."""

import json
import time
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from hidec.core.curve import Curve
from hidec.core.errors import DataError
from hidec.core.layout import Layout
from hidec.core.near_duplicates import NearDuplicateIndex
from hidec.core.taxonomy import Taxonomy
from hidec.evaluation.calibration import Calibration
from hidec.io.atomic import is_set_aside, new_folder
from hidec.io.files import read_json, write_json
from hidec.io.manifest import MANIFEST
from hidec.models.outside import UnusableClass, check_trusted
from hidec.models.ownership import copy_others, files_in, model_files
from hidec.models.registry import kind_of, model_class
from hidec.models.stored import read_part
from hidec.models.trained import Summary, TrainedModel
from hidec.models.upgrade import FORMAT

NEAR_DUPLICATES, CORRECTIONS = "near-duplicates.safetensors", "corrections.json"
LABEL_NAMES = "label-names.json"
LONGEST_SWAP = 5
"""Seconds that a reader waits for a folder that is being replaced."""
_DAMAGE = (
    *(OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError),
    SafetensorError,
)


def save(trained: TrainedModel, folder: Path) -> None:
    """For hidec's own stores. A user's folder is written through `train.succession`."""
    with new_folder(folder) as draft:
        write(trained, draft, folder)


def write(trained: TrainedModel, draft: Path, folder: Path) -> None:
    """Fill the empty draft of a folder with the model, and with the user's files that are there."""
    replaced = model_files(folder)
    write_json(draft / "taxonomy.json", trained.taxonomy.to_json())
    trained.model.save_parts(draft)
    if trained.near_duplicates:
        arrays = {key: np.asarray(x) for key, x in asdict(trained.near_duplicates).items()}
        (draft / NEAR_DUPLICATES).write_bytes(safetensors.numpy.save(arrays))
    if trained.corrections:
        write_json(draft / CORRECTIONS, trained.corrections, indent=None)
    if trained.label_names:
        write_json(draft / LABEL_NAMES, trained.label_names, indent=None)
    files, has_rows = files_in(draft), trained.has_rows
    manifest = {
        "format": FORMAT,
        "kind": kind_of(trained.model),
        "multi_label": trained.multi_label,
        "options": trained.model.options.model_dump(),
        "provenance": trained.provenance,
        "columns": trained.layout.model_dump(exclude_defaults=True),
        "curve": trained.curve,
        "calibration": trained.calibration and trained.calibration.model_dump(),
        "labels_with_rows": None if has_rows is None else np.packbits(has_rows).tobytes().hex(),
        "near_duplicates": NEAR_DUPLICATES if trained.near_duplicates else None,
        "corrections": CORRECTIONS if trained.corrections else None,
        "label_names": LABEL_NAMES if trained.label_names else None,
        "files": files,
        "checksums": _checksums(draft, files),
    }
    write_json(draft / MANIFEST, manifest | {"checksum": _own_checksum(manifest)})
    copy_others(folder, draft, replaced)


def _checksums(folder: Path, files: Iterable[str]) -> dict[str, int]:
    """A text file's checksum ignores carriage returns, which git may add on Windows."""

    def checksum(file: Path) -> int:
        content = file.read_bytes()
        return zlib.crc32(content if file.suffix == ".safetensors" else content.replace(b"\r", b""))

    return {name: checksum(folder / name) for name in files if (folder / name).is_file()}


def _own_checksum(manifest: dict[str, Any]) -> int:
    rest = {key: value for key, value in manifest.items() if key != "checksum"}
    return zlib.crc32(json.dumps(rest, sort_keys=True).encode())


def _verify(folder: Path, manifest: dict[str, Any]) -> None:
    if manifest["checksum"] not in (None, _own_checksum(read_json(folder / MANIFEST))):
        raise ValueError(f"{MANIFEST} has changed")
    expected = manifest["checksums"]
    if changed := expected.items() - _checksums(folder, expected).items():
        raise ValueError(f"{min(changed)[0]} is missing or has changed")


def verify(folder: Path) -> None:
    """Check the folder's checksums. This needs none of the libraries that the model does."""
    with _reading(folder) as manifest:
        _verify(folder, manifest)


def read_summary(folder: Path) -> Summary:
    with _reading(folder) as manifest:
        return _summary(folder, manifest)


def _summary(folder: Path, manifest: dict[str, Any]) -> Summary:
    taxonomy, has_rows = Taxonomy.from_json(read_json(folder / "taxonomy.json")), None
    if packed := manifest["labels_with_rows"]:
        bits = np.frombuffer(bytes.fromhex(packed), np.uint8)
        has_rows = np.unpackbits(bits, count=len(taxonomy.labels)) > 0
    rows, calibration = manifest["provenance"].get("rows"), manifest["calibration"]
    return Summary(taxonomy, rows, has_rows, calibration and Calibration.parse(calibration))


def is_whole(folder: Path) -> bool:
    try:
        verify(folder)
    except DataError:
        return False
    return True


def read_curve(folder: Path) -> Curve:
    return read_part(folder / MANIFEST)["curve"]


def load(folder: Path, device: str = "cpu", trust: Collection[str] = ()) -> TrainedModel:
    """If another process replaces the folder meanwhile, what was read is dropped and read anew.

    trust: the import paths of the outside classes that the folder may load.
    """
    deadline = time.monotonic() + LONGEST_SWAP
    while True:
        before = _version(folder)
        try:
            trained = _read(folder, device, trust)
            if before and _version(folder) == before:
                return trained
        except Exception:  # two models' files can fail in any way
            if not before and is_set_aside(folder) and time.monotonic() < deadline:
                time.sleep(0.01)
            elif _version(folder) == before:
                raise


def _version(folder: Path) -> tuple[int, int] | None:
    try:
        about = (folder / MANIFEST).stat()
    except OSError:
        return None
    return about.st_ino, about.st_mtime_ns


def _read(folder: Path, device: str, trust: Collection[str]) -> TrainedModel:
    with _reading(folder) as manifest:
        _verify(folder, manifest)
        check_trusted(manifest["options"], trust)
        kind = model_class(manifest["kind"])
        options = kind.Options.parse(manifest["options"])
        summary = _summary(folder, manifest)
        model = kind(options, summary.taxonomy, manifest["multi_label"])
        index, corrections = manifest["near_duplicates"], manifest["corrections"]
        return TrainedModel(
            model=model.load_parts(folder, device),
            calibration=summary.calibration,
            near_duplicates=NearDuplicateIndex(**read_part(folder / index)) if index else None,
            corrections=read_part(folder / corrections) if corrections else {},
            label_names=read_part(folder / names) if (names := manifest["label_names"]) else {},
            layout=Layout.parse(manifest["columns"], "columns"),
            provenance=manifest["provenance"],
            has_rows=summary.has_rows,
            curve=manifest["curve"],
        )


@contextmanager
def _reading(folder: Path) -> Iterator[dict[str, Any]]:
    """Yield the manifest, and report any failure in the block as damage to the folder."""
    if not (folder / MANIFEST).is_file():
        raise DataError(f"{folder} is not a model folder: it has no {MANIFEST}")
    try:
        manifest = read_part(folder / MANIFEST)
        if manifest["format"] <= FORMAT:
            yield manifest
            return
    except UnusableClass as error:
        raise DataError(f"the model in {folder} cannot be loaded: {error}") from error
    except _DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise DataError(f"the model in {folder} is damaged: {cause}") from error
    raise DataError(
        f"the model in {folder} has format {manifest['format']}, and this version of hidec"
        f" reads up to {FORMAT}; upgrade hidec"
    )
