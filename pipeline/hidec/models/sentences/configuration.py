"""How a sentence encoder's authors meant it to run, from the files of Sentence Transformers.

Wrong pooling still gives plausible vectors, so an encoder that does not state its own is refused.
"""

import hashlib
import json
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hidec.core.errors import SettingsError, listing
from hidec.io.files import read_json
from hidec.models.sentences.encoder import POOLED, SentenceEncoder

SETTING = "stack.encoder"
DEFAULT_NETWORK = "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
"""The SHA-256 of the recipe's own. It pools by the mean, though none of its files says so."""
MODES = {
    **dict.fromkeys(("mean", "mean_tokens", "mean_sqrt_len_tokens"), "mean"),  # one direction
    **dict.fromkeys(("cls", "cls_token"), "first"),
    **dict.fromkeys(("max", "max_tokens"), "max"),
    "lasttoken": "last",
}
"""Our names for the values of `pooling_mode`, and for the older flags `pooling_mode_*`."""
E5_NAME = re.compile(r"(?!.*instruct)(.*[^a-z0-9])?e5([^a-z0-9]|$)", re.IGNORECASE)
"""E5 models ask for their prompt only in the prose of their cards, which a conversion may lack."""


@dataclass(frozen=True)
class Source:
    name: str
    find: Callable[[str], Path | None]

    def read(self, file: str) -> bytes:
        if not (path := self.find(file)):
            raise self.refusal(f"has no {file}")
        return path.read_bytes()

    def json(self, file: str) -> Any:
        """Empty if there is no such file."""
        return read_json(path) if (path := self.find(file)) else {}

    def refusal(self, reason: str) -> SettingsError:
        return SettingsError(
            f"{SETTING}: {self.name} {reason}. Export the original with `optimum-cli export onnx"
            " --task feature-extraction --library-name sentence_transformers --model NAME FOLDER`,"
            " add its settings with `hf download NAME --include '*.json' --include README.md"
            " --local-dir FOLDER`, and name that folder"
        )


def configured(encoder: SentenceEncoder, source: Source) -> SentenceEncoder:
    if hashlib.sha256(encoder.network).hexdigest() == DEFAULT_NETWORK:
        return encoder
    outputs = encoder.outputs
    try:
        modules = [(x["type"], x["path"]) for x in source.json("modules.json")]
        place = next((path for kind, path in modules if kind.endswith(".Pooling")), "1_Pooling")
        pooling, prompt = source.json(posixpath.join(place, "config.json")), _prompt(source)
        if prompt and not pooling.get("include_prompt", True):
            raise SettingsError(
                f"{SETTING}: {source.name} leaves its prompt out of the pooling, and hidec cannot"
            )
        if source.json("sentence_bert_config.json").get("do_lower_case"):
            encoder = replace(encoder, tokenizer=_lowering(encoder.tokenizer))
        if POOLED in outputs:
            return replace(encoder, pooling=POOLED, prompt=prompt)
        if others := [kind for kind, _ in modules if not _is_plain(kind)]:
            raise source.refusal(f"has modules that its ONNX network lacks: {listing(others)}")
        has_pooled = next(iter(outputs.values())) == 2
        mode = "mean" if has_pooled else _mode(pooling, source)
        return replace(encoder, pooling=mode, prompt=prompt)
    except (LookupError, TypeError, AttributeError) as error:
        raise source.refusal(f"has settings that cannot be read ({error!r})") from error


def _is_plain(module: str) -> bool:
    return bool(re.fullmatch(r"sentence_transformers\..*\.(Transformer|Pooling|Normalize)", module))


def _mode(pooling: dict[str, Any], source: Source) -> str:
    if not pooling:
        raise source.refusal("does not say how it pools its tokens, in 1_Pooling/config.json")
    flags = [key.partition("pooling_mode_")[2] for key, is_on in pooling.items() if is_on]
    given = pooling.get("pooling_mode", list(filter(None, flags)) or "mean")  # their default
    first, *others = modes = [given] if isinstance(given, str) else given
    if others or first not in MODES:
        raise source.refusal(f"pools by {' and '.join(modes)}, which its ONNX network does not do")
    return MODES[first]


def _prompt(source: Source) -> str:
    """Texts and labels are compared as equals, so they share one. A prompt that only queries get is
    for search, but where documents have one too, the model has never seen a bare text."""
    settings = source.json("config_sentence_transformers.json")
    prompts = {key.lower(): text for key, text in (settings.get("prompts") or {}).items()}
    wanted = [(settings.get("default_prompt_name") or "").lower(), "classification"]
    if prompts.get("document") or prompts.get("passage"):
        wanted.append("query")
    if stated := next(filter(None, map(prompts.get, wanted)), ""):
        return str(stated)
    card = path.read_bytes() if (path := source.find("README.md")) else b""
    is_e5 = E5_NAME.match(Path(source.name).name) or b'"query: " and "passage: "' in card
    return "query: " if is_e5 else ""


def _lowering(tokenizer: bytes) -> bytes:
    parts = json.loads(tokenizer)
    steps = [{"type": "Lowercase"}, *filter(None, [parts["normalizer"]])]
    return json.dumps(parts | {"normalizer": {"type": "Sequence", "normalizers": steps}}).encode()
