"""Findings that are kept beside a report. A study can so be run a few parts, rows or seeds at a
time, on any machines, and a run of one part takes nothing away from the report."""

import gzip
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hidec.core.errors import DataError
from hidec.study.plan.rows import ROWS
from hidec.study.report import seeds
from hidec.study.report.findings import Findings

FOLDER = "findings"


def completed(
    fresh: Mapping[str, Any], planned: Mapping[str, list[str]], profile: str, report: Path
) -> dict[str, Findings]:
    """Every part, with what this profile found earlier where nothing was run now."""
    parts = {}
    for name in ("experiment", *ROWS):
        found, earlier = fresh.get(name), _read(report / FOLDER / f"{name}.json.gz", profile)
        if found and earlier and name in planned and earlier["data"] == found["data"]:
            found = seeds.gathered(found, earlier)
            rows = earlier["rows"] | found["rows"]
            kept = {row: rows[row] for row in planned[name] if row in rows}
            corpus = earlier["corpus"] | found["corpus"]
            files = found["files"]
            if kept.keys() - found["rows"].keys():
                files = list({x["file"]: x for x in earlier["files"] + files}.values())
            found = earlier | found | {"rows": kept, "corpus": corpus, "files": files}
        elif found:
            found = seeds.gathered(found, {})
        if found or earlier:
            parts[name] = Findings(name, (found or earlier) | {"profile": profile})
    return parts


def write(parts: Mapping[str, Findings], report: Path) -> None:
    (report / FOLDER).mkdir()
    for name, part in parts.items():
        text = json.dumps(part.found, separators=(",", ":"))
        (report / FOLDER / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def _read(path: Path, profile: str) -> dict[str, Any]:
    try:
        found = json.loads(gzip.decompress(path.read_bytes())) if path.exists() else {}
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError):
        raise DataError(f"{path} is damaged; restore it from git, or delete it") from None
    return found if found.get("profile") == profile else {}
