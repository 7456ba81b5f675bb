"""Model folders of earlier formats, brought up to date as they are read. No other module knows of
an earlier format.

The upgrade happens in memory, file by file, so that a read-only folder opens and its weights can
still be mapped. The constants here are those that the old models were trained with, so they must
never change. Terms that a folder spells out stay so, as they are in a model that was just fitted.
"""

import base64
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

Content = dict[str, Any]
FORMAT = 10
SCORER_NAMES = {
    "early": "position-weighted-svm",
    "telling": "supervised-term-weights",
    "rules": "keyword-rules",
    "names": "label-name-match",
}
"""The base scorers' names up to format 4, when the scorers were called witnesses."""
_TABLES = {old: f"{new}.table" for old, new in ({"svm": "svm"} | SCORER_NAMES).items()}
_TABLES |= {"name-words": "label-name-match.words", "name-pieces": "label-name-match.ngrams"}
"""The names of their weight tables up to format 4, with today's."""


def upgrade_folder(name: str, content: Content) -> Content:
    """The content of the folder's file of this name, in the current format."""
    return _UPGRADES[name](content) if name in _UPGRADES else content


def upgrade_stack_settings(block: Content) -> Content:
    """The block `stack` of the settings, in a folder or in a params file."""
    block = dict(block)
    if (witnesses := block.pop("witnesses", None)) is not None:
        block["base_scorers"] = witnesses
    if isinstance(names := block.get("base_scorers"), list):
        block["base_scorers"] = [SCORER_NAMES.get(str(name), name) for name in names]
    return block


def _manifest(stored: Content) -> Content:
    stored = {"label_names": None} | stored  # new during format 10
    if stored["format"] >= FORMAT:
        return stored
    manifest: Content = {"columns": {}, "calibration": None, "checksums": {}}  # new in format 4
    manifest |= {"provenance": {}, "files": []}  # new in format 5
    manifest |= {"labels_with_rows": None}  # new in format 9
    manifest |= stored
    if stored["format"] < 6:
        manifest["checksum"] = None
    if stored["kind"] == "blend":
        manifest["kind"] = "ensemble"
    if "stack" in (options := stored["options"]):
        manifest["options"] = options | {"stack": upgrade_stack_settings(options["stack"])}
    if calibration := manifest["calibration"]:
        manifest["calibration"] = _calibration(calibration)
    optional = {"near_duplicates": "near-copies.safetensors", "corrections": "corrections.json"}
    return manifest | {key: x if x in manifest["files"] else None for key, x in optional.items()}


def _calibration(stored: Content) -> Content:
    calibration = dict(stored)
    if with_copy := calibration.pop("with_copy", None):
        calibration["with_duplicate"] = _calibration(with_copy)
    return calibration


def _stack(stored: Content) -> Content:
    if "witnesses" in stored:  # up to format 4
        scorers = dict.fromkeys(_TABLES[old].partition(".")[0] for old in stored["witnesses"])
        space = {"sharpness": 5.0, "keyword_weight": 0.6, "least_label_size": 5}
        stored = {
            "base_scorers": list(scorers),
            "label_space": space | {"size": stored["shortlist"]},
            "exact_match_bonus": 0.5,
        }
    space = {"prior": None, "stops": "seen"} | stored["label_space"]  # new in format 8
    return _renamed(stored, whole_path_bonus="exact_match_bonus") | {"label_space": space}


def _terms(stored: Content) -> Content:
    terms = {"ngram_sizes": [3, 4, 5], "longest_word": 40, "stem": 5, "half_weight_position": 3}
    terms["ngram_hash"] = "blake2s"  # the only one up to format 9
    terms |= _renamed(stored, pieces="ngrams", piece_sizes="ngram_sizes")
    if isinstance(pairs := stored["pairs"], list):
        return terms | {"pairs": base64.b64encode(np.array(pairs, "<i8").tobytes()).decode()}
    return terms


def _hybrid(stored: Content) -> Content:
    if "shares" not in stored:
        return stored
    mixing = {"min_probability": 0.02, "skip_below": 1 / 3, "floor": 0.001}
    return {"weights": stored["shares"], "mixing": mixing}


def _vocabulary(stored: Content) -> Content:
    vocabulary = {"lemmas": {}, "drops_unknown": False, "ngrams": [], "longest_word": 40} | stored
    if "ngram_sizes" not in stored:  # up to format 8, whose n-grams are spelt out
        vocabulary["ngram_sizes"] = sorted(set(map(len, stored.get("ngrams", []))))
    return vocabulary


def _weights(arrays: Content) -> Content:
    """The stack and the linear model give their weights the same file name."""
    return _stack_weights(arrays) if "endings" in arrays else _linear_weights(arrays)


def _linear_weights(arrays: Content) -> Content:
    ranges = {"range.word": np.array([1, 2]), "range.char_wb": np.array([3, 5])}
    return ranges | {"learnt": np.arange(len(arrays["bias"]))} | arrays


def _stack_weights(stored: Content) -> Content:
    arrays = {key.replace(".pieces.", ".ngrams."): array for key, array in stored.items()}
    if "bars" in stored:  # up to format 4
        arrays["thresholds"] = stored["bars"]
        for old, table in _TABLES.items():
            if f"{old}.data" not in stored:
                continue
            scorer = table.partition(".")[0]
            arrays |= {f"{table}.{x}": stored[f"{old}.{x}"] for x in ("data", "indices", "indptr")}
            arrays |= {f"{scorer}.{x}": stored[f"{old}.{x}"] for x in ("scale", "bias")}
            arrays[f"{table}.columns"] = np.array(stored[f"{old}.bias"].shape)
    # Up to format 6 a table held the weights themselves, which is a step of 1.
    tables = (key.removesuffix(".indptr") for key in arrays if key.endswith(".indptr"))
    steps = {f"{table}.step": np.ones(1) for table in tables}
    return steps | {"ranker.trust": np.ones(1)} | arrays


def _renamed(content: Content, **new_names: str) -> Content:
    return {new_names.get(key, key): value for key, value in content.items()}


_UPGRADES: dict[str, Callable[[Content], Content]] = {
    "model.json": _manifest,
    "stack.json": _stack,
    "terms.json": _terms,
    "hybrid.json": _hybrid,
    "vocabulary.json": _vocabulary,
    "weights.safetensors": _weights,
}

# The files that each kind of model has written, in any format.
_COMMON = r"taxonomy\.json|near-(copies|duplicates)\.safetensors|corrections\.json"
_TOKENIZER = r"config\.json|tokenizer(_config)?\.json|special_tokens_map\.json|vocab\.txt"
_NEURAL = rf"weights\.safetensors|vocabulary\.json|transformer/({_TOKENIZER})"
_ENCODER = r"encoder/(model\.onnx|tokenizer\.json|encoder\.json)"
_STACK = rf"weights\.safetensors|stack\.json|terms\.json|{_ENCODER}"
_FILES = {
    "neural": _NEURAL,
    "linear": r"weights\.safetensors|ngrams\.json",
    "per-parent": rf"vocabulary\.json|constants\.json|parent-\d+/({_NEURAL})",
    "stack": _STACK,
    "hybrid": rf"hybrid\.json|stack/({_STACK})|network/({_NEURAL})",
}
_FILES["ensemble"] = _FILES["blend"] = rf"member-\d+/({'|'.join(_FILES.values())})"


def unlisted_files(kind: str, names: Iterable[str]) -> list[str]:
    """The model's files among these, where the manifest is cut short or too old to list them."""
    return [name for name in names if re.fullmatch(f"{_COMMON}|{_FILES.get(kind, '')}", name)]
