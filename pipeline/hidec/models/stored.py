"""How a model reads the files of its folder. It always gets them in the current format."""

from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from hidec.io.files import read_json
from hidec.io.mapped import MappedFile
from hidec.models.upgrade import upgrade_folder


def read_part(file: Path) -> dict[str, Any]:
    """Read a JSON or safetensors file."""
    read = safetensors.numpy.load_file if file.suffix == ".safetensors" else read_json
    return upgrade_folder(file.name, read(file))


def map_part(file: Path) -> tuple[MappedFile, dict[str, np.ndarray]]:
    """Map a safetensors file into memory, so that all processes share its arrays."""
    mapped = MappedFile(file)
    return mapped, upgrade_folder(file.name, mapped.arrays)
