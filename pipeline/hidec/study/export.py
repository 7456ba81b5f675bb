"""A part's splits and taxonomy, in the forms that other systems read.

Every form has the rows in the same order, and labels.jsonl, which gives each label's number, id
and path. So a system that drops the rows' ids, or knows labels by number, can be mapped back.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hidec.core.corpus import Corpus
from hidec.core.taxonomy import ROOT, Gloss, Taxonomy, rows_of

Splits = Mapping[str, Corpus]


def export(splits: Splits, form: str, name: str, folder: Path) -> None:
    """`name` starts the files' names, where a system wants its corpus's name there."""
    _write_objects(folder / "labels.jsonl", _described(splits["train"].taxonomy))
    FORMS[form](splits, name, folder)


def _as_paths(splits: Splits, name: str, folder: Path) -> None:
    """For a script, a language model or hidec itself."""
    for side, corpus in splits.items():
        paths = corpus.taxonomy.paths_of(corpus.labels)
        rows = zip(corpus.ids.to_pylist(), corpus.texts, paths, strict=True)
        objects = ({"id": key, "text": text, "labels": x} for key, text, x in rows)
        _write_objects(folder / f"{side}.jsonl", objects)


def _as_numbers(splits: Splits, name: str, folder: Path) -> None:
    """For LibMultiLabel, which reads the TSV files without any quoting, and for HPT."""
    import torch

    for side, corpus in splits.items():
        rows = list(zip(corpus.ids.to_pylist(), corpus.texts, _numbers(corpus), strict=True))
        lines = (
            f"{key}\t{' '.join(map(str, x))}\t{' '.join(text.split())}" for key, text, x in rows
        )
        _write_lines(folder / f"{side}.tsv", lines)
        objects = ({"id": key, "token": text, "label": x} for key, text, x in rows)
        _write_objects(folder / f"{name}_{'dev' if side == 'val' else side}.json", objects)
    tree = splits["train"].taxonomy
    names = {number: tree.labels[label].name for number, label in enumerate(_by_level(tree))}
    torch.save(names, folder / "value_dict.pt")
    torch.save({x: own for x, own in _children(tree).items() if x is not None}, folder / "slot.pt")


def _as_tokens(splits: Splits, name: str, folder: Path) -> None:
    """For HiAGM, which fails on any further key. So the rows' ids have a file of their own."""
    tree = splits["train"].taxonomy
    ids = [tree.labels[label].id for label in _by_level(tree)]
    for side, corpus in splits.items():
        objects = (
            {"token": re.findall(r"\w+", text), "label": [ids[number] for number in numbers]}
            for text, numbers in zip(corpus.texts, _numbers(corpus), strict=True)
        )
        _write_objects(folder / f"{name}_{side}.json", objects)
        _write_lines(folder / f"{side}.ids", corpus.ids.to_pylist())
    lines = (
        "\t".join(["Root" if parent is None else ids[parent], *(ids[child] for child in children)])
        for parent, children in _children(tree).items()
    )
    _write_lines(folder / f"{name}.taxonomy", lines)


FORMS: dict[str, Callable[[Splits, str, Path], None]] = {
    "paths": _as_paths,
    "numbers": _as_numbers,
    "tokens": _as_tokens,
}


def _by_level(tree: Taxonomy) -> list[int]:
    """The labels in the order of their numbers. HPT takes the highest number to be a child's."""
    return np.argsort(tree.node_of_label).tolist()


def _numbers(corpus: Corpus) -> list[list[int]]:
    """Those of each row's labels, ancestors included."""
    tree = corpus.taxonomy
    return [sorted(row) for row in rows_of(tree.label_sets(corpus.labels)[:, _by_level(tree)])]


def _children(tree: Taxonomy) -> dict[int | None, list[int]]:
    """By number, with None for the root, which comes first. HiAGM and HPT need a tree, so a label
    with several parents stays under its deepest one only."""
    numbers = {label: number for number, label in enumerate(_by_level(tree))}
    children: dict[int | None, list[int]] = {}
    for label, number in numbers.items():
        above = tree.parent[tree.node_of_label[label]]
        children.setdefault(None if above == ROOT else numbers[tree.label[above]], []).append(
            number
        )
    return children


def _described(tree: Taxonomy) -> Iterator[dict[str, Any]]:
    for number, index in enumerate(_by_level(tree)):
        label, (path,) = tree.labels[index], tree.names([tree.node_of_label[index]])
        yield {
            "number": number,
            "id": label.id,
            "name": label.name,
            "path": path,
            "parents": list(filter(None, label.parents)),
            "description": tree.glosses.get(label.id, Gloss()).description,
        }


def _write_objects(path: Path, objects: Iterable[Mapping[str, Any]]) -> None:
    """In ASCII, because research code often opens files in the locale's encoding."""
    _write_lines(path, map(json.dumps, objects))


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)
