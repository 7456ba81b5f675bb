"""Stage: get the files of all parts, before any work is spent, and record their hashes."""

import environment  # noqa: F401

import functools
from pathlib import Path
from typing import Any

from hidec.core.logs import log
from hidec.io.atomic import new_folder
from hidec.io.fetch import CHECKSUM_MARK, Source, fetch, find_local, sha256
from hidec.io.files import read_json, write_json
from hidec.study.corpora.plan import CorpusPlan
from hidec.study.plan.predictions import planned_predictions
from hidec.study.stages import OWN, PLAN, RAW, Part, run_stage
from hidec.text.lexicon import TextSettings


def main() -> None:
    wanted: dict[str, list[tuple[Source, str | None]]] = {}
    predictions = {}  # their hashes make DVC score them again when they change
    for part in map(Part, read_json(PLAN / "parts.json")):
        corpus = part.plan("corpus", CorpusPlan)
        wanted[f"{part.name}/corpus"] = corpus.entry().files(corpus.sources)
        presets = map(TextSettings.parse, part.read("plan", "text").values())
        needed = dict.fromkeys(file for preset in presets for file in preset.files().values())
        wanted[f"{part.name}/text"] = list(needed)
        given = (x for row in planned_predictions(part).values() for x in row.files().values())
        predictions[part.name] = {path.as_posix(): sha256(path) for path in given}
    # Look first for the files that only the user can supply, so as to fail before a long download.
    for files in wanted.values():
        for source, location in files:
            find_local(source, location)
    with new_folder(RAW) as out:
        for name, files in wanted.items():
            write_json(out / f"{name}.json", [describe(*file) for file in files])
        for name, digests in predictions.items():
            write_json(out / name / "predictions.json", digests)


@functools.cache
def describe(source: Source, location: str | None) -> dict[str, Any]:
    path = fetch(source, location)
    if location and Path(location).expanduser() == path and not path.is_relative_to(OWN):
        log.warning(f"note: DVC does not notice changes to {path}, which is outside {OWN}")
    digest = sha256(path)
    published = [a.partition(CHECKSUM_MARK)[2] for a in source.addresses if CHECKSUM_MARK in a]
    return {
        "file": path.name,
        "sha256": digest,
        "as_published": digest in published if published else None,
    }


if __name__ == "__main__":
    run_stage(main)
