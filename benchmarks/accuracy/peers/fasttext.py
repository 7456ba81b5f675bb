"""fastText, without pretrained vectors."""

import re
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

import fasttext
import numpy as np

from peers.base import Examples, Features, Floats, Peer, Rows, Settings, margins

PREFIX = "__label__"
THREADS = 12
"""The command line's default. With 2, runs ended in "Encountered NaN"."""
PINNED = {"bucket": 500_000, "wordNgrams": 2}
"""Left to itself, autotune may try tables of many gigabytes. With the buckets pinned alone, the
Python wrapper sets them to 0, and the process dies dividing by that."""
AUTOTUNED = ("epoch", "lr", "dim", "minn", "maxn", *PINNED)


class Words(Features):
    is_frozen = True

    def transform(self, texts: list[str]) -> Rows:
        return np.array([" ".join(re.findall(r"[^\W_]+", x.lower())) for x in texts], object)

    def save(self, folder: Path) -> None:
        pass

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls()


class FastText(Peer):
    features = (Words,)
    grid: ClassVar[dict[str, Sequence[Any]]] = {
        "epoch": (50,),
        "wordNgrams": (2, 1),
        "lr": (0.3, 1),
    }
    """In a short time, autotune may not get as far from its start of 5 epochs."""

    @classmethod
    def fit(cls, data: Examples, folder: Path, settings: Settings) -> None:
        try:
            _trained(data, folder, **settings)
        except RuntimeError as error:  # whether a high rate diverges is a matter of chance
            warnings.warn(f"fastText goes on at 0.3 times the rate: {error}", stacklevel=1)
            _trained(data, folder, **settings | {"lr": 0.3 * settings["lr"]})

    @classmethod
    def autotune(cls, data: Examples, val: Examples, folder: Path, seconds: int) -> Settings | None:
        top_k = round(data.targets.sum(axis=1).mean())
        options = PINNED | {"autotuneDuration": seconds, "autotunePredictions": top_k}
        try:
            with _as_file(val) as file:
                model = _trained(data, folder, autotuneValidationFile=file, **options)
        except RuntimeError as error:  # no trial ended in time, or the best one diverged
            warnings.warn(f"fastText's autotune failed: {error}", stacklevel=1)
            return None
        return {name: getattr(model.f.getArgs(), name) for name in AUTOTUNED}

    def __init__(self, folder: Path, labels: int) -> None:
        self.model, self.labels = fasttext.load_model(str(folder / "model.bin")), labels

    def scores(self, rows: Rows, top_k: int) -> Floats:
        ranked = [
            zip([int(name.removeprefix(PREFIX)) for name in names], p.tolist(), strict=True)
            for names, p in zip(*self.model.predict(rows.tolist(), k=top_k), strict=True)
        ]
        return margins(ranked, self.labels)


def _trained(data: Examples, folder: Path, **options: Any) -> Any:
    loss = "ova" if data.multi_label else "softmax"
    with _as_file(data) as file:
        model = fasttext.train_supervised(file, loss=loss, thread=THREADS, verbose=0, **options)
    model.save_model(str(folder / "model.bin"))
    return model


@contextmanager
def _as_file(data: Examples) -> Iterator[str]:
    """Shuffled, as fastText reads the lines in their order."""
    lines = [
        "".join(f"{PREFIX}{label} " for label in labels) + f"{text}\n"
        for labels, text in zip(data.label_lists(), data.rows, strict=True)
    ]
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        file.writelines(lines[row] for row in np.random.default_rng(0).permutation(len(lines)))
        file.flush()
        yield file.name
