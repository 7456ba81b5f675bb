"""Finding a sentence encoder's files, in a folder or on the Hugging Face hub."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from hidec.core.errors import SettingsError
from hidec.io.files import read_json
from hidec.models.sentences.encoder import SentenceEncoder, semantic_extra

NETWORKS = (
    *("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "model_quantized.onnx"),
    *("onnx/model.onnx", "model.onnx"),
)
"""Where Transformers.js, Sentence Transformers and Optimum put them. 8 bits are twice as fast."""
TOKENIZER, POOLING = "tokenizer.json", "1_Pooling/config.json"


def find_encoder(name: str, max_tokens: int) -> SentenceEncoder:
    """`name` is a folder if there is one."""
    folder = own if (own := Path(name).expanduser()).is_dir() else _downloaded(name)
    contents = [(folder / file).read_bytes() for file in _needed(name, _files_in(folder))]
    pooling = read_json(folder / POOLING) if (folder / POOLING).is_file() else {}
    takes_first = pooling.get("pooling_mode_cls_token")
    return SentenceEncoder(contents[0], contents[1], "first" if takes_first else "mean", max_tokens)


def _files_in(folder: Path) -> list[str]:
    return [file for file in (*NETWORKS, TOKENIZER) if (folder / file).is_file()]


def _needed(name: str, files: Collection[str]) -> tuple[str, str]:
    network = next((file for file in NETWORKS if file in files), None)
    if not network or TOKENIZER not in files:
        raise SettingsError(
            f"stack.encoder: {name} has no {TOKENIZER if network else 'model.onnx'}. Export it"
            " with `optimum-cli export onnx --model NAME FOLDER`, and name that folder"
        )
    return network, TOKENIZER


def _downloaded(name: str) -> Path:
    """An earlier download is kept, so that retraining needs no network and no new vectors."""
    with semantic_extra():
        from huggingface_hub import list_repo_files, snapshot_download, try_to_load_from_cache

    try:
        if isinstance(tokenizer := try_to_load_from_cache(name, TOKENIZER), str):
            with suppress(SettingsError):
                _needed(name, _files_in(folder := Path(tokenizer).parent))
                return folder
        wanted = [*_needed(name, list_repo_files(name)), POOLING]
        return Path(snapshot_download(name, allow_patterns=wanted))
    except SettingsError:
        raise
    except Exception as error:  # the library lets its HTTP client's own kinds through
        cause = str(error).strip().partition("\n")[0]
        raise SettingsError(
            f"stack.encoder: {name} is no folder, and could not be had from the Hugging Face hub"
            f" ({cause}). Check the name. Without a network, copy the encoder to a folder"
        ) from None
