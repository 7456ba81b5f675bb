"""Replacing a user's model, which may be in service. A far poorer successor is refused, and the one
model before is kept beside the folder, so that a copy of the folder never holds it."""

import shlex
from pathlib import Path

from hidec.core.errors import DataError, counted
from hidec.core.logs import log
from hidec.core.taxonomy import Steps, Taxonomy
from hidec.ingest.names import lineage, listed
from hidec.ingest.relabelling import Relabelling
from hidec.io.atomic import link
from hidec.io.manifest import MANIFEST, manifest_of
from hidec.io.outputs import Outputs, previous_of
from hidec.models import folder
from hidec.models.base import Model
from hidec.models.ownership import copy_others, model_files

FEWEST_ROWS, MOST_LOST_LABELS = 0.5, 0.1
"""As shares of the model that is there."""


def save(model: Model, path: Path, force: bool = False) -> None:
    """For a model that is trained already, as in `Classifier.save`."""
    outputs = Outputs("train")
    claim(outputs, path)
    if not force:
        check(path, model.provenance.get("rows"), model.taxonomy, override="force=True")
    with outputs:
        write(outputs, model, path)


def claim(outputs: Outputs, path: Path) -> None:
    outputs.claim(path, as_folder=True)
    for file in model_files(path) | model_files(previous_of(path)):
        outputs.check_not_an_input(file)


def check(
    path: Path,
    rows: int | None,
    taxonomy: Taxonomy,
    relabelling: Relabelling | None = None,
    override: str = "--force",
) -> None:
    """Refuse a successor with these rows and labels, if it looks like one from a cut-off table."""
    try:
        old, had = folder.read_taxonomy(path), _rows_of(path)
    except DataError:  # there is no model, or none that could be in service
        return
    faults = []
    if had and rows is not None and rows < FEWEST_ROWS * had:
        faults.append(f"has {counted(rows, 'row')}, under half of its {had:,}")
    lost = _lost(old, taxonomy, relabelling)
    labels = len({old.label[old.node_index[x]] for x in lost})
    if labels > MOST_LOST_LABELS * len(old.labels):
        faults.append(f"lacks {labels:,} of its {len(old.labels):,} labels ({listed(lost)})")
    if faults:
        raise DataError(
            f"{path} is not replaced: the new model {', and '.join(faults)}. Is a table cut off?"
            f" If this is meant, add {override}"
        )


def write(outputs: Outputs, model: Model, path: Path) -> None:
    """The same model again leaves the one before as it is."""
    with outputs.folder(path) as draft:
        folder.write(model, draft, path)
        if manifest_of(path) not in (None, manifest_of(draft)):
            _keep(outputs, path)  # its draft is finished first, so the model moves in last
            outputs.say(f"kept the model before; {_restore_command(path)} brings it back")


def restore(path: Path) -> None:
    outputs, previous = Outputs("restore"), previous_of(path)
    if not (previous / MANIFEST).exists():
        raise DataError(f"no earlier model of {path} is kept: there is none in {previous}")
    claim(outputs, path)
    folder.verify(previous)
    labels, rows = len(folder.read_taxonomy(previous).labels), _rows_of(previous)
    with outputs:
        with outputs.folder(path) as draft:  # first, so that no kill can lose it
            _link_model(previous, draft)
            copy_others(path, draft, model_files(path))
        if manifest_of(path):
            _keep(outputs, path)
            outputs.say(f"kept the model that was there; {_restore_command(path)} brings it back")
    learnt = "" if rows is None else f", from {counted(rows, 'row')}"
    log.info(f"restored {path}: {counted(labels, 'label')}{learnt}")


def _keep(outputs: Outputs, path: Path) -> None:
    previous = previous_of(path)
    with outputs.folder(previous, like=path) as draft:
        _link_model(path, draft)
        copy_others(previous, draft, model_files(previous))
        if not (draft / ".gitignore").exists():  # a rule for the model's name would miss this one
            (draft / ".gitignore").write_text("*\n")


def _link_model(source: Path, draft: Path) -> None:
    for file in filter(Path.is_file, model_files(source)):
        (copy := draft / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        link(file.resolve(), copy)


def _rows_of(path: Path) -> int | None:
    """The pipeline's models, and those of the first formats, do not say."""
    return (manifest_of(path) or {}).get("provenance", {}).get("rows")


def _lost(old: Taxonomy, new: Taxonomy, relabelling: Relabelling | None) -> set[Steps]:
    """The old paths that neither the new taxonomy nor the mapping accounts for. An inner node that
    is gone only because all below it has moved is not lost. Nor is a part of a split node, which
    the old model may have had only to offer it in a review."""
    rules = relabelling.rules.values() if relabelling else []
    parts = {new for rule in rules if len(rule) > 1 for new in rule}

    def stays(path: Steps) -> bool:
        key = old.labels[old.label[old.node_index[path]]].id
        if new.find(path) or key in new.label_index or parts.intersection(lineage(path)):
            return True
        mapped = [relabelling.paths(x) for x in (path, (key,))] if relabelling else []
        return any(not now or any(map(new.find, now)) for now in mapped)

    leaves = (old.paths[node] for node in range(1, len(old)) if not old.child_count[node])
    return {x for leaf in leaves if not stays(leaf) for x in lineage(leaf) if not stays(x)}


def _restore_command(path: Path) -> str:
    return f"`{shlex.join(['hidec', 'restore', str(path)])}`"
