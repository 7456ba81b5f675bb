"""A pretrained Hugging Face encoder, fine-tuned under the head as in HiDEC's later version."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from hidec.core.errors import MissingPackage, SettingsError, listing
from hidec.core.settings import Positive, Settings, Share
from hidec.core.texts import Texts, Tokens
from hidec.models.pretrained import on_hub, own_folder
from hidec.neural.devices import without_cudnn_attention
from hidec.neural.encoders.base import Batch, Encoder, Reader, WordSettings
from hidec.neural.kernels.dropout import Dropout
from hidec.text.lexicon import Lexicon

FOLDER, NAME = "transformer", "encoders.transformer.name"
RESERVED_POSITIONS = 2
"""RoBERTa and its relatives number a text's tokens from 2."""


class TransformerOptions(Settings):
    name: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A folder, or REPOSITORY[@REVISION] on the Hugging Face hub."""
    learning_rate: Positive = 2e-4
    """Of the pretrained weights. `train.learning_rate` is the head's."""
    dropout: Share = 0.0
    """Inside the network, in place of its own."""


class Pretrained(Reader):
    """A tokenizer with its network, which gives each subword token a vector in its context."""

    def __init__(
        self, options: TransformerOptions, settings: WordSettings, tokenizer: Any, network: Any
    ) -> None:
        super().__init__()
        self.tokenizer, self.config = tokenizer, network.config
        self.network = network.get_encoder() if self.config.is_encoder_decoder else network
        self.width, self.pretrained_rate = self.config.hidden_size, options.learning_rate
        self.unknown = tokenizer.unk_token_id or 0
        positions = getattr(self.config, "max_position_embeddings", 0) - RESERVED_POSITIONS
        limits = settings.max_tokens, tokenizer.model_max_length, positions
        self.max_tokens = min(limit for limit in limits if limit > 0)
        # The embeddings are half of a small model's weights, and a small corpus moves few of them.
        self.network.get_input_embeddings().requires_grad_(False)
        if pooler := getattr(self.network, "pooler", None):  # the head reads the tokens' states
            pooler.requires_grad_(False)
        for layer in self.network.modules():
            if isinstance(layer, nn.Dropout):
                layer.p = options.dropout
        self.dropout = Dropout(settings.dropout)

    def forward(self, batch: Batch) -> Tensor:
        # On a CPU the fused kernel's backward pass in bf16 takes as long as all the rest.
        plain = self.training and batch.ids.is_cpu
        with sdpa_kernel(SDPBackend.MATH) if plain else without_cudnn_attention():
            output = self.network(input_ids=batch.pad(batch.ids), attention_mask=batch.mask.long())
        return self.dropout(batch.pack(output.last_hidden_state))

    def encode(self, texts: Texts) -> Tokens:
        rows: list[list[int]] = []
        strings = iter(texts)
        while chunk := list(itertools.islice(strings, 1024)):
            found = self.tokenizer(chunk, truncation=True, max_length=self.max_tokens)
            rows += [ids or [self.unknown] for ids in found["input_ids"]]
        ids = np.fromiter(itertools.chain.from_iterable(rows), np.int32)
        return Tokens(ids, np.cumsum([0, *map(len, rows)]))

    def spell(self, text: str) -> list[str]:
        return self.tokenizer.convert_ids_to_tokens(self.encode(Texts.of([text])).ids.tolist())

    def save(self, folder: Path) -> None:
        self.config.save_pretrained(folder / FOLDER)
        self.tokenizer.save_pretrained(folder / FOLDER)


class Transformer(Encoder):
    """Its reader does all the work."""

    Options = TransformerOptions
    takes_bf16 = True
    needs_lexicon = False

    def __init__(self, options: TransformerOptions, words: Reader) -> None:
        super().__init__(options, words)
        self.width = words.width

    def forward(self, batch: Batch) -> Tensor:
        return self.words(batch)

    @classmethod
    def new_reader(
        cls, options: TransformerOptions, settings: WordSettings, lexicon: Lexicon | None
    ) -> Reader:
        with _transformers() as library:
            folder = own_folder(options.name)
            source, commit = (str(folder), None) if folder else on_hub(options.name, NAME)
            try:
                network, loading = library.AutoModel.from_pretrained(
                    source,
                    revision=commit,
                    use_kernels=False,  # or it would fetch and run compiled kernels from the hub
                    output_loading_info=True,
                    ignore_mismatched_sizes=True,
                    **_NETWORK,
                )
                tokenizer = library.AutoTokenizer.from_pretrained(source, revision=commit, **_SAFE)
            except (OSError, ValueError) as error:
                raise SettingsError(
                    f"{NAME}: cannot load {options.name!r}, which must be a"
                    f" model on the Hugging Face hub or a folder with one: {error}"
                ) from None
        # For such a model, the library has silently used its own class of the same `model_type`.
        if code := getattr(network.config, "auto_map", {}).get("AutoModel"):
            raise SettingsError(
                f"{NAME}: {options.name!r} is meant to run with its authors' own code ({code}),"
                " and hidec runs no code that comes with a model"
            )
        unfit = [*loading["missing_keys"], *(key for key, *_ in loading["mismatched_keys"])]
        if unfit := sorted(key for key in unfit if not key.startswith("pooler.")):  # it is unused
            raise SettingsError(
                f"{NAME}: the weights of {options.name!r} do not fit its"
                f" config.json, so these would start at random: {listing(unfit, 3)}"
            )
        if len(tokenizer) <= len(tokenizer.all_special_ids):  # its files are missing
            raise SettingsError(f"{NAME}: {options.name!r} has no tokenizer")
        return Pretrained(options, settings, tokenizer, network)

    @classmethod
    def saved_reader(
        cls, options: TransformerOptions, settings: WordSettings, width: int, folder: Path
    ) -> Reader:
        (folder / FOLDER / "config.json").stat()  # or the path would be tried as a name on the hub
        with _transformers() as library:
            config = library.AutoConfig.from_pretrained(folder / FOLDER, **_SAFE)
            tokenizer = library.AutoTokenizer.from_pretrained(folder / FOLDER, **_SAFE)
            network = library.AutoModel.from_config(config, **_NETWORK)
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise ValueError(f"the tokenizer in {FOLDER}/ is missing")
        return Pretrained(options, settings, tokenizer, network)


_SAFE = {"trust_remote_code": False}
_NETWORK = _SAFE | {"dtype": torch.float32}


@contextmanager
def _transformers() -> Iterator[Any]:
    """The optional package, with its progress bars and load reports off, as they garble ours."""
    try:
        import transformers
    except ImportError:
        raise MissingPackage(
            "the transformer encoder needs an optional package: pip install 'transformers>=5'"
        ) from None
    log = transformers.logging
    level, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield transformers
    finally:
        log.set_verbosity(level)
        if bars:
            log.enable_progress_bar()
