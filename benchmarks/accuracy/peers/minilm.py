"""The SVM on TF-IDF joined with a frozen sentence encoder's vectors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from scipy import sparse
from transformers import AutoModel, AutoTokenizer

from peers.base import Features, Floats, Rows, Settings
from peers.svm import Svm
from peers.tfidf import TfIdf

ENCODER, WIDTH = "sentence-transformers/all-MiniLM-L6-v2", 384
MOST_PIECES = 128
BATCH_PIECES = 2048
"""Small enough for a batch's states to stay in the processor's cache."""


class MiniLm(Features):
    is_frozen = True

    def __init__(self, source: str | Path = ENCODER) -> None:
        has_bf16 = any(torch.cpu.get_capabilities().get(x) for x in ("avx512_bf16", "amx_bf16"))
        dtype = torch.bfloat16 if has_bf16 else torch.float32
        self.tokenizer = AutoTokenizer.from_pretrained(source)
        self.model = AutoModel.from_pretrained(source, dtype=dtype, add_pooling_layer=False)

    @torch.inference_mode()
    def transform(self, texts: list[str]) -> Rows:
        """The mean state, of length 1. A batch holds texts of one length, so none is padded."""
        pieces = self.tokenizer(texts, truncation=True, max_length=MOST_PIECES)["input_ids"]
        lengths, vectors = torch.tensor(list(map(len, pieces))), torch.empty(len(texts), WIDTH)
        for length in lengths.unique():
            for rows in torch.where(lengths == length)[0].split(BATCH_PIECES // int(length)):
                states = self.model(torch.tensor([pieces[row] for row in rows])).last_hidden_state
                vectors[rows] = states.float().mean(dim=1)
        return sparse.csr_matrix(torch.nn.functional.normalize(vectors).numpy())

    def save(self, folder: Path) -> None:
        self.tokenizer.save_pretrained(folder / "encoder")
        self.model.save_pretrained(folder / "encoder")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(folder / "encoder")


class SvmWithMiniLm(Svm):
    features = (TfIdf, MiniLm)
    grid: ClassVar[dict[str, Sequence[Any]]] = {"c": (1,), "weight": (0.5, 1, 0.25)}

    @classmethod
    def scale(cls, width: int, settings: Settings) -> Floats:
        return np.r_[np.ones(width - WIDTH), np.full(WIDTH, settings["weight"])]
