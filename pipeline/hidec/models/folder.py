"""The model folder: JSON and safetensors with a format version, complete in itself."""

import shutil
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from hidec.errors import DataError
from hidec.evaluation.calibration import Calibration
from hidec.files import new_folder, read_json, write_json
from hidec.models import MODELS
from hidec.models.base import Model
from hidec.taxonomy import Taxonomy
from hidec.training.curve import Curve

FORMAT = 4
MANIFEST = "model.json"
_DAMAGE = (
    *(OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError),
    SafetensorError,
)


def kind_of(model: Model) -> str:
    return next(kind for kind, cls in MODELS.items() if type(model) is cls)


def check_replaceable(folder: Path) -> None:
    """A folder that holds no model was not meant."""
    empty = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not empty and not all((folder / name).is_file() for name in (MANIFEST, "taxonomy.json")):
        raise DataError(f"{folder} exists and is not a model folder; choose another name")


def save(model: Model, folder: Path, columns: Mapping[str, Any] | None = None) -> None:
    """`columns` are those of the user's table that it was trained from."""
    check_replaceable(folder)
    manifest = {
        "format": FORMAT,
        "kind": kind_of(model),
        "multi_label": model.multi_label,
        "options": model.options.model_dump(),
        "columns": columns or {},
        "curve": model.curve,
        "calibration": model.calibration and model.calibration.model_dump(),
    }
    with new_folder(folder) as draft:
        write_json(draft / "taxonomy.json", model.taxonomy.to_json())
        model.save_parts(draft)
        contents = sorted(entry.name for entry in draft.iterdir())
        manifest |= {"contents": contents, "checksums": _checksums(draft)}
        write_json(draft / MANIFEST, manifest)
        for entry in _users_own(folder):
            kept = draft / (f"{entry.name}.kept" if entry.name in contents else entry.name)
            if entry.is_dir() and not entry.is_symlink():
                shutil.copytree(entry, kept, symlinks=True)
            else:
                shutil.copy2(entry, kept, follow_symlinks=False)


def _users_own(folder: Path) -> list[Path]:
    """What has been put beside an earlier model."""
    entries = [entry for entry in folder.glob("*") if entry.name != MANIFEST]
    try:
        contents = read_json(folder / MANIFEST)["contents"]
    except _DAMAGE:  # or a format before 4, which has no such list
        return [x for x in entries if x.is_file() and x.suffix not in (".json", ".safetensors")]
    return [entry for entry in entries if entry.name not in contents]


def _checksums(folder: Path) -> dict[str, int]:
    """Of the weights, where damage would otherwise pass for other numbers."""
    files = sorted(folder.rglob("*.safetensors"))
    return {file.relative_to(folder).as_posix(): zlib.crc32(file.read_bytes()) for file in files}


def is_whole(folder: Path) -> bool:
    try:
        load(folder)
    except DataError:
        return False
    return True


def read_curve(folder: Path) -> Curve:
    return read_json(folder / MANIFEST)["curve"]


def read_columns(folder: Path) -> Any:
    return read_json(folder / MANIFEST).get("columns", {})


def load(folder: Path, device: str = "cpu") -> Model:
    if not (folder / MANIFEST).is_file():
        raise DataError(f"{folder} is not a model folder: it has no {MANIFEST}")
    try:
        manifest = read_json(folder / MANIFEST)
        if manifest["format"] <= FORMAT:
            if changed := manifest.get("checksums", {}).items() - _checksums(folder).items():
                raise ValueError(f"{min(changed)[0]} is missing or has changed")
            kind = MODELS[manifest["kind"]]
            options = kind.Options.parse(manifest["options"])
            taxonomy = Taxonomy.from_json(read_json(folder / "taxonomy.json"))
            model = kind.load_parts(options, taxonomy, manifest["multi_label"], folder, device)
            model.curve = manifest["curve"]
            if calibration := manifest.get("calibration"):
                model.calibration = Calibration.parse(calibration)
            return model
    except _DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise DataError(f"the model in {folder} is damaged: {cause}") from error
    raise DataError(
        f"the model in {folder} has format {manifest['format']}, and this version of hidec"
        f" reads up to {FORMAT}; upgrade hidec"
    )
