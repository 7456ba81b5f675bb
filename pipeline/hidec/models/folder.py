"""The model folder: JSON and safetensors with a format version, complete in itself."""

import json
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from hidec.core.curve import Curve
from hidec.core.errors import DataError
from hidec.core.near_duplicates import NearDuplicateIndex
from hidec.core.taxonomy import Bools, Taxonomy
from hidec.evaluation.calibration import Calibration
from hidec.io.atomic import is_set_aside, new_folder
from hidec.io.files import read_json, write_json
from hidec.io.manifest import MANIFEST
from hidec.models.base import Model
from hidec.models.ownership import copy_others, files_in, model_files
from hidec.models.registry import kind_of, model_class

FORMAT = 9
NEAR_DUPLICATES, CORRECTIONS = "near-copies.safetensors", "corrections.json"
HAS_ROWS = "labels_with_rows"
LONGEST_SWAP = 5
"""Seconds that a reader waits for a folder that is being replaced."""
_DAMAGE = (
    *(OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError),
    SafetensorError,
)


def save(model: Model, folder: Path) -> None:
    """For hidec's own stores. A user's folder is written through `runs.succession`."""
    with new_folder(folder) as draft:
        write(model, draft, folder)


def write(model: Model, draft: Path, folder: Path) -> None:
    """Fill the empty draft of a folder with the model, and with the user's files that are there."""
    replaced = model_files(folder)
    manifest = {
        "format": FORMAT,
        "kind": kind_of(model),
        "multi_label": model.multi_label,
        "options": model.options.model_dump(),
        "provenance": model.provenance,
        "columns": model.columns,
        "curve": model.curve,
        "calibration": model.calibration and model.calibration.model_dump(),
    }
    if model.has_rows is not None:
        manifest[HAS_ROWS] = np.packbits(model.has_rows).tobytes().hex()
    write_json(draft / "taxonomy.json", model.taxonomy.to_json())
    model.save_parts(draft)
    if model.near_duplicates:
        arrays = {key: np.asarray(x) for key, x in asdict(model.near_duplicates).items()}
        (draft / NEAR_DUPLICATES).write_bytes(safetensors.numpy.save(arrays))
    if model.corrections:
        write_json(draft / CORRECTIONS, model.corrections, indent=None)
    # Earlier releases read `contents` to tell a model's files from the user's.
    contents, files = sorted(entry.name for entry in draft.iterdir()), files_in(draft)
    manifest |= {"contents": contents, "files": files, "checksums": _checksums(draft, files)}
    write_json(draft / MANIFEST, manifest | {"checksum": _own_checksum(manifest)})
    copy_others(folder, draft, replaced)


def _checksums(folder: Path, files: Iterable[str]) -> dict[str, int]:
    """A text file's leaves out carriage returns, which git may add on Windows."""

    def checksum(file: Path) -> int:
        content = file.read_bytes()
        return zlib.crc32(content if file.suffix == ".safetensors" else content.replace(b"\r", b""))

    return {name: checksum(folder / name) for name in files if (folder / name).is_file()}


def _own_checksum(manifest: dict[str, Any]) -> int:
    rest = {key: value for key, value in manifest.items() if key != "checksum"}
    return zlib.crc32(json.dumps(rest, sort_keys=True).encode())


def _verify(folder: Path, manifest: dict[str, Any]) -> None:
    """Earlier formats have checksums of the weights at most."""
    if manifest["format"] >= 6 and manifest["checksum"] != _own_checksum(manifest):
        raise ValueError(f"{MANIFEST} has changed")
    expected = manifest.get("checksums", {})
    if changed := expected.items() - _checksums(folder, expected).items():
        raise ValueError(f"{min(changed)[0]} is missing or has changed")


def verify(folder: Path) -> None:
    """By its checksums, which needs none of the libraries that the model does."""
    with _reading(folder) as manifest:
        _verify(folder, manifest)


class Summary(NamedTuple):
    """What a model knows, without its weights. None is what its folder does not record."""

    taxonomy: Taxonomy
    rows: int | None
    has_rows: Bools | None
    calibration: Calibration | None = None


def read_summary(folder: Path) -> Summary:
    with _reading(folder) as manifest:
        return _summary(folder, manifest)


def _summary(folder: Path, manifest: dict[str, Any]) -> Summary:
    taxonomy, has_rows = Taxonomy.from_json(read_json(folder / "taxonomy.json")), None
    if packed := manifest.get(HAS_ROWS):
        bits = np.frombuffer(bytes.fromhex(packed), np.uint8)
        has_rows = np.unpackbits(bits, count=len(taxonomy.labels)) > 0
    rows, calibration = manifest.get("provenance", {}).get("rows"), manifest.get("calibration")
    return Summary(taxonomy, rows, has_rows, calibration and Calibration.parse(calibration))


def is_whole(folder: Path) -> bool:
    try:
        load(folder)
    except DataError:
        return False
    return True


def read_curve(folder: Path) -> Curve:
    return read_json(folder / MANIFEST)["curve"]


def load(folder: Path, device: str = "cpu") -> Model:
    """If another process replaces the folder meanwhile, what was read is dropped and read anew."""
    deadline = time.monotonic() + LONGEST_SWAP
    while True:
        before = _version(folder)
        try:
            model = _read(folder, device)
            if before and _version(folder) == before:
                return model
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


def _read(folder: Path, device: str) -> Model:
    with _reading(folder) as manifest:
        _verify(folder, manifest)
        kind = model_class(manifest["kind"])
        options = kind.Options.parse(manifest["options"])
        known = _summary(folder, manifest)
        model = kind(options, known.taxonomy, manifest["multi_label"]).load_parts(folder, device)
        model.has_rows, model.calibration = known.has_rows, known.calibration
        model.curve, model.columns = manifest["curve"], manifest.get("columns", {})
        model.provenance = manifest.get("provenance", {})
        if NEAR_DUPLICATES in manifest.get("files", []):
            arrays: dict[str, Any] = safetensors.numpy.load_file(folder / NEAR_DUPLICATES)
            model.near_duplicates = NearDuplicateIndex(**arrays)
        if CORRECTIONS in manifest.get("files", []):
            model.corrections = read_json(folder / CORRECTIONS)
        return model


@contextmanager
def _reading(folder: Path) -> Iterator[dict[str, Any]]:
    """Yield the manifest. Whatever then fails is the folder's damage."""
    if not (folder / MANIFEST).is_file():
        raise DataError(f"{folder} is not a model folder: it has no {MANIFEST}")
    try:
        manifest = read_json(folder / MANIFEST)
        if manifest["format"] <= FORMAT:
            yield manifest
            return
    except _DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise DataError(f"the model in {folder} is damaged: {cause}") from error
    raise DataError(
        f"the model in {folder} has format {manifest['format']}, and this version of hidec"
        f" reads up to {FORMAT}; upgrade hidec"
    )
