"""The model folder: JSON and safetensors with a format version, complete in itself."""

from pathlib import Path

from safetensors import SafetensorError

from hidec.errors import DataError
from hidec.files import new_folder, read_json, write_json
from hidec.models import MODELS
from hidec.models.base import Model
from hidec.taxonomy import Taxonomy
from hidec.training.curve import Curve

FORMAT = 3
MANIFEST = "model.json"


def kind_of(model: Model) -> str:
    return next(kind for kind, cls in MODELS.items() if type(model) is cls)


def check_replaceable(folder: Path) -> None:
    """Saving replaces the whole folder, so it must hold a model or nothing."""
    empty = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if not empty and not all((folder / name).is_file() for name in (MANIFEST, "taxonomy.json")):
        raise DataError(f"{folder} exists and is not a model folder; choose another name")


def save(model: Model, folder: Path) -> None:
    check_replaceable(folder)
    manifest = {
        "format": FORMAT,
        "kind": kind_of(model),
        "multi_label": model.multi_label,
        "options": model.options.model_dump(),
        "curve": model.curve,
    }
    with new_folder(folder) as draft:
        write_json(draft / MANIFEST, manifest)
        write_json(draft / "taxonomy.json", model.taxonomy.to_json())
        model.save_parts(draft)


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
            kind = MODELS[manifest["kind"]]
            options = kind.Options.parse(manifest["options"])
            taxonomy = Taxonomy.from_json(read_json(folder / "taxonomy.json"))
            model = kind.load_parts(options, taxonomy, manifest["multi_label"], folder, device)
            model.curve = manifest["curve"]
            return model
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, SafetensorError) as error:
        raise DataError(f"the model in {folder} is damaged: {error!r}") from error
    raise DataError(
        f"the model in {folder} has format {manifest['format']}, and this version of hidec"
        f" reads up to {FORMAT}; upgrade hidec"
    )
