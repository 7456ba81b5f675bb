"""The findings that are kept beside a report. They let a study be run in pieces, a few parts, rows
or seeds at a time and on any machines, without a piece taking anything away from the report."""

import gzip
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hidec.core.errors import DataError, listing
from hidec.core.logs import log
from hidec.core.settings import flatten
from hidec.study.plan.rows import ROWS
from hidec.study.report.findings import Findings
from hidec.study.report.seeds import gather_seeds

FOLDER = "findings"


def merged(
    fresh: Mapping[str, Any], planned: Mapping[str, list[str]], profile: str, report: Path
) -> dict[str, Findings]:
    """Every part's findings: the `fresh` ones, and this profile's earlier ones for what was not run
    now. `planned` has the rows of each part's tables."""
    parts = {}
    for name in ("experiment", *ROWS):
        found, earlier = fresh.get(name), _read(report / FOLDER / f"{name}.json.gz", profile)
        if found and earlier and name in planned and earlier["data"] == found["data"]:
            found = _with_earlier_rows(gather_seeds(found, earlier), earlier, planned[name])
        elif found:
            found = gather_seeds(found, {"rows": {}, "waiting": {}})
        if found:
            _check_against_plan(name, found)
        if found or earlier:
            parts[name] = Findings(name, (found or earlier) | {"profile": profile})
    return parts


def _with_earlier_rows(
    found: dict[str, Any], earlier: dict[str, Any], planned: list[str]
) -> dict[str, Any]:
    rows = earlier["rows"] | found["rows"]
    kept = {row: rows[row] for row in planned if row in rows}
    files = found["files"]
    if kept.keys() - found["rows"].keys():  # the earlier rows may have read other files
        files = list({x["file"]: x for x in earlier["files"] + files}.values())
    corpus = earlier["corpus"] | found["corpus"]
    return earlier | found | {"rows": kept, "corpus": corpus, "files": files}


def _check_against_plan(part: str, found: dict[str, Any]) -> None:
    """Mark the earlier rows that params.yaml would now train differently, and name the missing."""
    planned = found.pop("planned", {})
    if missing := planned.keys() - found["rows"].keys() - found["waiting"].keys():
        log.warning(f"note: {part} has no results on this data for {listing(sorted(missing))}")
    for name in sorted(planned.keys() & found["rows"].keys()):
        before, now = (_settings(rows[name]) for rows in (found["rows"], planned))
        # A setting that only one side has is another model's, or newer than the results.
        changed = sorted(key for key in before.keys() & now.keys() if before[key] != now[key])
        found["rows"][name]["changed_since"] = changed
        if changed:
            log.warning(
                f"note: {part}/{name} was trained before {listing(changed)} changed, and is marked"
                " so in the tables; add it to `rows` to train it again"
            )


def _settings(row: Mapping[str, Any]) -> dict[str, Any]:
    own = {key: row.get(key) for key in ("train_share", "outside_code")}
    return own | {"model": row["spec"]["kind"]} | dict(flatten(row["spec"]["options"]))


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
    return upgrade_findings(found) if found.get("profile") == profile else {}


def upgrade_findings(found: dict[str, Any]) -> dict[str, Any]:
    """Bring the findings of an earlier release up to date. No other code knows their formats."""
    found.setdefault("waiting", {})
    for row in (*found["rows"].values(), *found["waiting"].values()):
        row.setdefault("outside_code", None)
        if row["spec"]["kind"] == "blend":
            row["spec"]["kind"] = "ensemble"
        for run in row["runs"]:
            if "used_gpu" not in run:
                has_network = "train" in row["spec"]["options"]
                run["used_gpu"] = has_network and "no GPU" not in run["made_with"]["hardware"]
    return found
