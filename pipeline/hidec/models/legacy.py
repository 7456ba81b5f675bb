"""What folders of formats 1 to 4 leave out, or name otherwise. Their models were trained with
these values, so none of them may ever change."""

from typing import Any

import numpy as np

NGRAM_RANGES = {"range.word": np.array([1, 2]), "range.char_wb": np.array([3, 5])}
TERMS = {"piece_sizes": [3, 4, 5], "longest_word": 40, "stem": 5, "half_weight_position": 3}
SHORTLIST = {"sharpness": 5.0, "keyword_weight": 0.6, "least_label_size": 5}
MIXING = {"min_probability": 0.02, "skip_below": 1 / 3, "floor": 0.001}
SCORER_NAMES = {
    "svm": "svm",
    "early": "position-weighted-svm",
    "telling": "supervised-term-weights",
    "rules": "keyword-rules",
    "names": "label-name-match",
}
_TABLES = {old: f"{new}.table" for old, new in SCORER_NAMES.items()}
_TABLES |= {"name-words": "label-name-match.words", "name-pieces": "label-name-match.pieces"}


def migrate_stack(
    about: dict[str, Any], arrays: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The contents of stack.json and of the weights, as format 5 has them."""
    if "witnesses" not in about:
        return about, arrays
    renamed, scorers = arrays | {"thresholds": arrays["bars"]}, list[str]()
    for old in about["witnesses"]:
        table, scorer = _TABLES[old], _TABLES[old].partition(".")[0]
        renamed |= {f"{table}.{x}": arrays[f"{old}.{x}"] for x in ("data", "indices", "indptr")}
        renamed |= {f"{scorer}.{x}": arrays[f"{old}.{x}"] for x in ("scale", "bias")}
        renamed[f"{table}.columns"] = np.array(arrays[f"{old}.bias"].shape)
        scorers += [scorer] * (scorer not in scorers)
    space = SHORTLIST | {"size": about["shortlist"]}
    return {"base_scorers": scorers, "label_space": space, "whole_path_bonus": 0.5}, renamed


def migrate_hybrid(about: dict[str, Any]) -> dict[str, Any]:
    return {"weights": about["shares"], "mixing": MIXING} if "shares" in about else about
