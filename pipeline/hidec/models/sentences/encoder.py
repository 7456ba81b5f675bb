"""A sentence encoder in ONNX, which needs no torch."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from hidec.core.errors import DataError, MissingPackage
from hidec.core.taxonomy import Floats
from hidec.core.threads import prefetching_map
from hidec.io.files import read_json, write_json

CHUNK = 32
"""Texts that a thread takes at a time."""
CHARACTERS_A_TOKEN = 40
"""A text is cut at so many for each token that is read, to spare the tokenizer the rest."""


@contextmanager
def semantic_extra() -> Iterator[None]:
    """Around imports of what the extra brings."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingPackage(
            f"sentence embeddings need the package {error.name}; install hidec or hidec-slim with"
            " the extra `semantic`, as in pip install '.[semantic]'"
        ) from error


@dataclass(frozen=True, eq=False, repr=False)
class SentenceEncoder:
    """It holds its files' contents, so it outlives them and can be pickled."""

    network: bytes
    tokenizer: bytes
    pooling: Literal["mean", "first"]
    max_tokens: int

    def encode(self, texts: Iterable[str]) -> Floats:
        """Unit vectors, rounded to 16 bits as the cache keeps them."""
        width = self.width
        strings = [text[: CHARACTERS_A_TOKEN * self.max_tokens] for text in texts]
        chunks = [strings[start : start + CHUNK] for start in range(0, len(strings), CHUNK)]
        parts = prefetching_map(lambda chunk: list(map(self._vector, chunk)), chunks)
        vectors = np.array([x for part in parts for x in part], np.float16)
        return vectors.astype(np.float32).reshape(len(strings), width)

    def _vector(self, text: str) -> Floats:
        """One text at a time. An 8-bit network scales a batch's activations together, so in a
        batch a text's vector, and with it its answer, would depend on its neighbours."""
        session, tokenizer = self._loaded
        ids = np.array([tokenizer.encode(text).ids or [0]], np.int64)
        known = {"input_ids": ids, "attention_mask": 1 + 0 * ids, "token_type_ids": 0 * ids}
        (states, *_) = session.run(None, {x.name: known[x.name] for x in session.get_inputs()})
        states = np.atleast_2d(states[0])  # some networks have pooled already
        vector = states[0] if self.pooling == "first" else states.mean(axis=0)
        return vector / max(np.linalg.norm(vector), 1e-12)

    @cached_property
    def width(self) -> int:
        """Asking for it shows whether the network runs, on the longest text that it will get."""
        try:
            return len(self._vector("a " * self.max_tokens))
        except MissingPackage:
            raise
        except Exception as error:  # neither library has a base class for its errors
            raise DataError(
                f"the sentence encoder cannot be loaded, or cannot read {self.max_tokens} tokens"
                f" (stack.max_tokens): {str(error)[:300]}"
            ) from error

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        with semantic_extra():
            import onnxruntime
            from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        session = onnxruntime.InferenceSession(self.network, options, ["CPUExecutionProvider"])
        tokenizer = Tokenizer.from_buffer(self.tokenizer)
        tokenizer.no_padding()
        tokenizer.enable_truncation(self.max_tokens)
        return session, tokenizer

    @cached_property
    def digest(self) -> str:
        """Of all that decides its vectors."""
        settings = f"{self.pooling} {self.max_tokens}".encode()
        return hashlib.sha256(self.network + self.tokenizer + settings).hexdigest()[:32]

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def save(self, folder: Path) -> None:
        folder.mkdir()
        (folder / "model.onnx").write_bytes(self.network)
        (folder / "tokenizer.json").write_bytes(self.tokenizer)
        write_json(
            folder / "encoder.json", {"pooling": self.pooling, "max_tokens": self.max_tokens}
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        network, tokenizer = (
            (folder / name).read_bytes() for name in ("model.onnx", "tokenizer.json")
        )
        encoder = cls(network, tokenizer, **read_json(folder / "encoder.json"))
        encoder.encode([])  # so that a missing package is named now, and not at the first text
        return encoder
