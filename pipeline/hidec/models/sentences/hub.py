"""Finding a sentence encoder's files, in a folder or on the Hugging Face hub."""

import posixpath
from functools import partial
from pathlib import Path

from hidec.io.fetch import cache_folder
from hidec.io.files import read_json, write_json
from hidec.models.pretrained import from_hub, on_hub, own_folder
from hidec.models.sentences.configuration import SETTING, Source, configured
from hidec.models.sentences.encoder import SentenceEncoder, external_files

NETWORKS = (
    *("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "model_quantized.onnx"),
    *("onnx/model.onnx", "model.onnx"),
)
"""Where Transformers.js, Sentence Transformers and Optimum put them. 8 bits are twice as fast."""


def find_encoder(name: str, max_tokens: int) -> SentenceEncoder:
    if folder := own_folder(name):
        source = Source(name, partial(_in_folder, folder))
    else:
        source = Source(name, partial(_downloaded, name, *on_hub(name, SETTING)))
    place = next(filter(source.find, NETWORKS), "model.onnx")
    network, tokenizer = source.read(place), source.read("tokenizer.json")
    beside = partial(posixpath.join, posixpath.dirname(place))
    external = {file: source.read(beside(file)) for file in external_files(network)}
    return configured(SentenceEncoder(network, tokenizer, "mean", max_tokens, "", external), source)


def _in_folder(folder: Path, file: str) -> Path | None:
    return folder / file if (folder / file).is_file() else None


def _downloaded(name: str, repository: str, commit: str, file: str) -> Path | None:
    """The commit's list of files is kept too, so that retraining needs no network to tell a file
    that does not exist from one that has not been downloaded."""
    with from_hub(name, SETTING) as hub:
        if isinstance(cached := hub.try_to_load_from_cache(repository, file, revision=commit), str):
            return Path(cached)
        if not (listed := cache_folder() / "encoders" / f"{commit}.json").exists():
            write_json(listed, hub.list_repo_files(repository, revision=commit))
        if file not in read_json(listed):
            return None
        return Path(hub.hf_hub_download(repository, file, revision=commit))
