"""Words to ids."""

from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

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

    @classmethod
    def count(cls, cleaner: Cleaner, texts: Iterable[str], min_count: int) -> Self:
        counts = Counter(word for text in texts for word in cleaner(text))
        words = [word for word, count in counts.items() if count >= min_count]
        if not words:
            raise DataError(
                f"after {cleaner.rule!r} cleaning no word occurs {min_count} times in the training"
                " text; lower text.min_count or change text.cleaning"
            )
        return cls(cleaner, sorted(words, key=lambda word: (-counts[word], word)))

    def __len__(self) -> int:
        return 1 + len(self.words)

    def encode(self, texts: Iterable[str]) -> Tokens:
        """A text without words becomes one unknown word, so that every document has a state."""
        index = {word: number for number, word in enumerate(self.words, 1)}
        ids, offsets = array("i"), [0]
        for text in texts:
            ids.extend([index.get(word, UNKNOWN) for word in self.cleaner(text)] or [UNKNOWN])
            offsets.append(len(ids))
        return Tokens(np.frombuffer(ids, np.int32), np.array(offsets))

    def save(self, folder: Path) -> None:
        cleaning = {"cleaning": self.cleaner.rule, "stop_words": sorted(self.cleaner.stop_words)}
        write_json(folder / "vocabulary.json", cleaning | {"words": self.words})

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved = read_json(folder / "vocabulary.json")
        return cls(Cleaner(saved["cleaning"], frozenset(saved["stop_words"])), saved["words"])
