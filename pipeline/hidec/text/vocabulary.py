"""Words to ids."""

from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from hidec.corpora.corpus import Tokens
from hidec.errors import DataError
from hidec.files import read_json, write_json
from hidec.text.cleaning import Cleaner

UNKNOWN = 0


@dataclass(frozen=True)
class Vocabulary:
    """The known words, with all that it takes to find them in a text. Word n has the id n + 1."""

    cleaner: Cleaner
    words: list[str]
    drops_unknown: bool = False
    """Whether other words are left out, and not read as the unknown word."""

    @classmethod
    def count(
        cls, cleaner: Cleaner, texts: Iterable[str], min_count: int, min_documents: int = 0
    ) -> Self:
        counts, documents = Counter[str](), Counter[str]()
        for found in map(cleaner, texts):
            counts.update(found)
            documents.update(set(found) if min_documents else ())
        words = {w for w, n in counts.items() if n >= min_count and documents[w] >= min_documents}
        if not words:
            raise DataError(
                f"after {cleaner.rule!r} cleaning no word occurs {max(min_count, min_documents)}"
                " times in the training text; lower text.min_count or text.min_documents, or change"
                " text.cleaning"
            )
        # Any other word is unknown with or without its lemma.
        lemmas = {form: x for form, x in cleaner.lemmas.items() if form in words or x in words}
        ordered = sorted(words, key=lambda word: (-counts[word], word))
        return cls(replace(cleaner, lemmas=lemmas), ordered, min_documents > 0)

    def __len__(self) -> int:
        return 1 + len(self.words)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words, 1)}

    def read(self, text: str) -> list[str]:
        """The words that a model sees."""
        words = self.cleaner(text)
        return [word for word in words if word in self._index] if self.drops_unknown else words

    def encode(self, texts: Iterable[str]) -> Tokens:
        """A text without words becomes one unknown word, so that every document has a state."""
        index, ids, offsets = self._index, array("i"), [0]
        for text in texts:
            ids.extend([index.get(word, UNKNOWN) for word in self.read(text)] or [UNKNOWN])
            offsets.append(len(ids))
        return Tokens(np.frombuffer(ids, np.int32), np.array(offsets))

    def to_json(self) -> dict[str, Any]:
        return {
            "cleaning": self.cleaner.rule,
            "stop_words": sorted(self.cleaner.stop_words),
            "lemmas": self.cleaner.lemmas,
            "drops_unknown": self.drops_unknown,
            "words": self.words,
        }

    def save(self, folder: Path) -> None:
        write_json(folder / "vocabulary.json", self.to_json())

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = {"lemmas": {}, "drops_unknown": False} | read_json(folder / "vocabulary.json")
        cleaner = Cleaner(saved["cleaning"], frozenset(saved["stop_words"]), saved["lemmas"])
        return cls(cleaner, saved["words"], saved["drops_unknown"])
