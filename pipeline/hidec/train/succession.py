"""Replacing a user's model, which may be in service. A far poorer successor is refused, and the one
model before is kept beside the folder, so that a copy of the folder never holds it."""

import shlex
from collections.abc import Iterator
from itertools import compress
from pathlib import Path

from hidec.core.errors import DataError, counted
from hidec.core.logs import log
from hidec.core.taxonomy import Steps, Taxonomy
from hidec.ingest.names import lineage, listed
from hidec.ingest.relabelling.mapping import Relabelling
from hidec.io.atomic import link
from hidec.io.manifest import MANIFEST, manifest_of
from hidec.io.outputs import Outputs, previous_of
from hidec.models import folder
from hidec.models.ownership import copy_others, model_files
from hidec.models.trained import Summary, TrainedModel

FEWEST_ROWS, MOST_LOST_LABELS, LEAST_ACCURACY = 0.5, 0.1, 0.5
"""Limits on a successor, as shares of the rows, labels and accuracy of the model in place."""


def save(model: TrainedModel, path: Path, force: bool = False) -> None:
    """For a model that is trained already, as in `Classifier.save`."""
    outputs = Outputs("train")
    claim(outputs, path)
    if not force:
        check(path, model.summary, override="force=True")
    with outputs:
        write(outputs, model, path)


def claim(outputs: Outputs, path: Path) -> None:
    outputs.claim(path, as_folder=True)
    for file in model_files(path) | model_files(previous_of(path)):
        outputs.check_not_an_input(file)


def check(
    path: Path, new: Summary, relabelling: Relabelling | None = None, override: str = "--force"
) -> None:
    """Refuse a successor that looks like one from a table that is cut off or garbled."""
    try:
        old = folder.read_summary(path)
    except DataError:  # there is no model, or none that could be in service
        return
    if faults := list(_faults(old, new, relabelling)):
        raise DataError(
            f"{path} is not replaced: the new model {', and '.join(faults)}. Is a table cut off,"
            f" or are its columns out of step? If this is meant, add {override}"
        )


def _faults(old: Summary, new: Summary, relabelling: Relabelling | None) -> Iterator[str]:
    if old.rows and new.rows is not None and new.rows < FEWEST_ROWS * old.rows:
        yield f"has {counted(new.rows, 'row')}, under half of its {old.rows:,}"
    if lost := _many_lost(old.taxonomy, new.taxonomy, relabelling):
        yield f"lacks {lost}"
    elif lost := _many_lost(_in_use(old), _in_use(new), relabelling):
        yield f"has no rows left for {lost}"
    if (before := old.calibration) and (now := new.calibration) and before.rows and now.rows:
        # Each is given two standard errors, at their largest, so that chance refuses no model.
        at_most, at_least = now.exact_match + now.rows**-0.5, before.exact_match - before.rows**-0.5
        if at_most < LEAST_ACCURACY * at_least:
            yield f"gets {now.exact_match:.1%} right, under half of its {before.exact_match:.1%}"


def write(outputs: Outputs, model: TrainedModel, path: Path) -> None:
    """The model that is there is kept for `restore`, unless it is identical to the new one."""
    with outputs.folder(path) as draft:
        folder.write(model, draft, path)
        if manifest_of(path) not in (None, manifest_of(draft)):
            _keep(outputs, path)  # its draft is finished first, so the model moves in last
            outputs.say(f"kept the model before; {_restore_command(path)} brings it back")


def restore(path: Path) -> None:
    claim(outputs := Outputs("restore"), path)
    if not ((previous := previous_of(path)) / MANIFEST).exists():
        raise DataError(f"no earlier model of {path} is kept: there is none in {previous}")
    folder.verify(previous)
    tree, rows, *_ = folder.read_summary(previous)
    with outputs:
        with outputs.folder(path) as draft:  # first, so that no kill can lose it
            _link_model(previous, draft)
            copy_others(path, draft, model_files(path))
        if manifest_of(path):
            _keep(outputs, path)
            outputs.say(f"kept the model that was there; {_restore_command(path)} brings it back")
    learnt = "" if rows is None else f", from {counted(rows, 'row')}"
    log.info(f"restored {path}: {counted(len(tree.labels), 'label')}{learnt}")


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


def _in_use(model: Summary) -> Taxonomy | None:
    """The labels that have rows. A taxonomy file lists the others too, and so would hide a cut."""
    if model.has_rows is None or not model.has_rows.any():
        return None
    return Taxonomy(compress(model.taxonomy.labels, model.has_rows), is_stored=True)


def _many_lost(old: Taxonomy | None, new: Taxonomy | None, relabelling: Relabelling | None) -> str:
    """Which labels are lost, if they are too many."""
    if not (old and new):
        return ""
    lost = _lost(old, new, relabelling)
    labels = len({old.label[old.node_index[x]] for x in lost})
    is_many = labels > MOST_LOST_LABELS * len(old.labels)
    return f"{labels:,} of its {len(old.labels):,} labels ({listed(lost)})" if is_many else ""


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
        return any(len(now) != 1 or new.find(now[0]) for now in mapped)  # dropped, split or moved

    leaves = (old.paths[node] for node in range(1, len(old)) if not old.child_count[node])
    return {x for leaf in leaves if not stays(leaf) for x in lineage(leaf) if not stays(x)}


def _restore_command(path: Path) -> str:
    return f"`{shlex.join(['hidec', 'restore', str(path)])}`"
