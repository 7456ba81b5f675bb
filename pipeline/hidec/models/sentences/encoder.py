"""A sentence encoder in ONNX, which needs no torch."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from hidec.core.errors import DataError, HidecError, MissingPackage, listing
from hidec.core.taxonomy import Floats
from hidec.core.threads import prefetching_map
from hidec.io.files import read_json, write_json

CHUNK = 32
"""Texts that a thread takes at a time."""
CHARACTERS_A_TOKEN = 40
"""A text is cut at so many for each token that is read, to spare the tokenizer the rest."""
INPUTS = ("input_ids", "attention_mask", "token_type_ids")
POOLED = "sentence_embedding"
"""The output of a network that holds its own pooling, and all that follows that."""
POOLINGS: dict[str, Callable[[Floats], Floats]] = {
    "mean": lambda states: states.mean(axis=0),
    "max": lambda states: states.max(axis=0),
    "first": lambda states: states[0],
    "last": lambda states: states[-1],
    POOLED: lambda states: states[0],
}
_LOCATION = re.compile(rb"\x6a.\x0a\x08location\x12(.)", re.DOTALL)
"""In protobuf, a tensor's `external_data` with the key "location", up to its value's length."""


def external_files(network: bytes) -> list[str]:
    """Those that hold weights of the network. This spares the package onnx."""
    found = {network[x.end() : x.end() + ord(x[1])] for x in _LOCATION.finditer(network)}
    names = sorted(name.decode(errors="replace") for name in found)
    if strays := [name for name in names if not re.fullmatch(r"\w[\w.-]*", name)]:
        raise DataError(f"the sentence encoder's weights must lie beside it, not at {strays[0]!r}")
    return names


@contextmanager
def _failing_clearly(failure: str) -> Iterator[None]:
    try:
        yield
    except HidecError:
        raise
    except ModuleNotFoundError as error:
        raise MissingPackage(
            f"sentence embeddings need the package {error.name}; install hidec or hidec-slim with"
            " the extra `semantic`, as in pip install '.[semantic]'"
        ) from error
    except Exception as error:  # neither library has a base class for its errors
        raise DataError(f"the sentence encoder {failure}: {str(error)[:300]}") from error


@dataclass(frozen=True, eq=False, repr=False)
class SentenceEncoder:
    """It holds its files' contents, so it outlives them and can be pickled."""

    network: bytes
    tokenizer: bytes
    pooling: str
    """One of `POOLINGS`."""
    max_tokens: int
    prompt: str = ""
    """Put before every text."""
    external: Mapping[str, bytes] = field(default_factory=dict)
    """The network's `external_files`."""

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
        ids = np.array([tokenizer.encode(self.prompt + text).ids or [0]], np.int64)
        known = dict(zip(INPUTS, (ids, 1 + 0 * ids, 0 * ids), strict=True))
        inputs = {x.name: known[x.name] for x in session.get_inputs()}
        (states, *_) = session.run([POOLED] if self.pooling == POOLED else None, inputs)
        vector = POOLINGS[self.pooling](np.atleast_2d(states[0]))  # some have pooled already
        return vector / np.linalg.norm(vector).clip(min=1e-12)

    @cached_property
    def width(self) -> int:
        """Asking for it shows whether the network runs, on the longest text that it will get."""
        with _failing_clearly(f"cannot read {self.max_tokens} tokens (stack.max_tokens)"):
            return len(self._vector("a " * self.max_tokens))

    @property
    def outputs(self) -> dict[str, int]:
        """The network's, each with its number of dimensions."""
        return {output.name: len(output.shape) for output in self._loaded[0].get_outputs()}

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        with _failing_clearly("cannot be loaded"):
            import onnxruntime
            from tokenizers import Tokenizer

            options = onnxruntime.SessionOptions()
            options.intra_op_num_threads, options.log_severity_level = 1, 4
            if contents := list(self.external.values()):
                options.add_external_initializers_from_files_in_memory(
                    list(self.external), contents, list(map(len, contents))
                )
            session = onnxruntime.InferenceSession(self.network, options, ["CPUExecutionProvider"])
            tokenizer = Tokenizer.from_buffer(self.tokenizer)
        if others := {x.name for x in session.get_inputs()}.difference(INPUTS):
            raise DataError(
                f"the sentence encoder asks for more than a text: {listing(sorted(others))}"
            )
        tokenizer.no_padding()
        tokenizer.enable_truncation(self.max_tokens)
        return session, tokenizer

    @cached_property
    def digest(self) -> str:
        """Of all that decides its vectors."""
        digest, settings = hashlib.sha256(), f"{self.pooling} {self.max_tokens}{self.prompt}"
        for part in (self.network, self.tokenizer, settings.encode(), *self.external.values()):
            digest.update(part)
        return digest.hexdigest()[:32]

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def save(self, folder: Path) -> None:
        folder.mkdir()
        files = {**self.external, "model.onnx": self.network, "tokenizer.json": self.tokenizer}
        for name, content in files.items():
            (folder / name).write_bytes(content)
        settings = {"pooling": self.pooling, "max_tokens": self.max_tokens, "prompt": self.prompt}
        write_json(folder / "encoder.json", settings)

    @classmethod
    def load(cls, folder: Path) -> Self:
        network, tokenizer = (
            (folder / name).read_bytes() for name in ("model.onnx", "tokenizer.json")
        )
        external = {name: (folder / name).read_bytes() for name in external_files(network)}
        encoder = cls(network, tokenizer, external=external, **read_json(folder / "encoder.json"))
        encoder.encode([])  # so that a missing package is named now, and not at the first text
        return encoder
