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
_PREFIXES = SCORER_NAMES | {x: f"label-name-match.{x[5:]}" for x in ("name-words", "name-pieces")}


def migrate_stack(
    about: dict[str, Any], arrays: dict[str, np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """The contents of stack.json and of the weights, as format 5 has them."""
    if "witnesses" not in about:
        return about, arrays
    renamed = {"thresholds": arrays["bars"]}
    for key, array in arrays.items():
        name, dot, part = key.partition(".")
        renamed[_PREFIXES.get(name, name) + dot + part] = array
    for name in about["witnesses"]:
        renamed[f"{_PREFIXES[name]}.columns"] = np.array(arrays[f"{name}.bias"].shape)
    scorers = dict.fromkeys(_PREFIXES[name].partition(".")[0] for name in about["witnesses"])
    space = SHORTLIST | {"size": about["shortlist"]}
    return {"base_scorers": list(scorers), "label_space": space, "whole_path_bonus": 0.5}, renamed
