"""How a model folder is told from any other folder."""

import json
import os
import re
from pathlib import Path
from typing import Any

MANIFEST = "model.json"

_LONGEST = 2**24
"""Bytes. Other libraries keep all their weights under this name."""
_OPENING = re.compile(rb'\s*\{\s*"format": *\d+,\s*"kind": *"([a-z-]+)"')
"""How hidec starts every manifest, which tells one that is cut short from a stranger's file."""


def manifest_of(folder: Path) -> dict[str, Any] | None:
    """None unless the folder holds a model. A damaged manifest gives only its `kind`."""
    if not os.access(file := folder / MANIFEST, os.R_OK) or not file.is_file():
        return None
    with file.open("rb") as opened:
        written = opened.read(_LONGEST)
    try:
        manifest = json.loads(written)
        is_ours = manifest.keys() >= {"format", "multi_label"} and isinstance(manifest["kind"], str)
    except (ValueError, LookupError, AttributeError, RecursionError):
        opening = _OPENING.match(written)
        return {"kind": opening[1].decode()} if opening else None
    return manifest if is_ours else None
