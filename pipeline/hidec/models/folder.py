"""The model folder: JSON and safetensors with a format version, complete in itself."""

import zlib
from pathlib import Path

from safetensors import SafetensorError

from hidec.core.curve import Curve
from hidec.core.errors import DataError
from hidec.core.taxonomy import Taxonomy
from hidec.evaluation.calibration import Calibration
from hidec.io.files import new_folder, read_json, write_json
from hidec.models.base import Model
from hidec.models.ownership import MANIFEST, copy_others, files_in, model_files
from hidec.models.registry import kind_of, model_class

FORMAT = 5
_DAMAGE = (
    *(OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError),
    SafetensorError,
)


def save(model: Model, folder: Path) -> None:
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
    with new_folder(folder) as draft:
        write_json(draft / "taxonomy.json", model.taxonomy.to_json())
        model.save_parts(draft)
        # Earlier releases read `contents` to tell a model's files from the user's.
        contents = sorted(entry.name for entry in draft.iterdir())
        manifest |= {"contents": contents, "files": files_in(draft), "checksums": _checksums(draft)}
        write_json(draft / MANIFEST, manifest)
        copy_others(folder, draft, replaced)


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


def load(folder: Path, device: str = "cpu") -> Model:
    if not (folder / MANIFEST).is_file():
        raise DataError(f"{folder} is not a model folder: it has no {MANIFEST}")
    try:
        manifest = read_json(folder / MANIFEST)
        if manifest["format"] <= FORMAT:
            if changed := manifest.get("checksums", {}).items() - _checksums(folder).items():
                raise ValueError(f"{min(changed)[0]} is missing or has changed")
            kind = model_class(manifest["kind"])
            options = kind.Options.parse(manifest["options"])
            taxonomy = Taxonomy.from_json(read_json(folder / "taxonomy.json"))
            model = kind(options, taxonomy, manifest["multi_label"]).load_parts(folder, device)
            model.curve, model.columns = manifest["curve"], manifest.get("columns", {})
            model.provenance = manifest.get("provenance", {})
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
