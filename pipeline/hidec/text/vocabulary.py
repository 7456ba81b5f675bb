"""Words to ids."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from hidec.core.errors import DataError
from hidec.core.texts import Tokens
from hidec.io.files import read_json, write_json
from hidec.text.cleaning import Cleaner, character_ngrams

UNKNOWN = 0
MOST_NGRAMS = 200_000


@dataclass(frozen=True)
class Vocabulary:
    """The known words, with all that it takes to find them in a text. Word n has the id n + 1."""

    cleaner: Cleaner
    words: list[str]
    drops_unknown: bool = False
    """Whether other words are left out, and not read as the unknown word."""
    ngrams: list[str] = field(default_factory=list)
    """Character n-grams, whose ids follow the words'. They give an unknown word a meaning too."""
    longest_word: int = 40
    """A longer one is an address or a hash, and only its start is cut into n-grams."""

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

    def with_ngrams(self, texts: Iterable[str], sizes: Collection[int]) -> Self:
        """Those that two different words of the texts share: any other only repeats its word."""
        words = {word for text in texts for word in self.cleaner(text)}
        counts = Counter(ngram for word in words for ngram in set(self._ngrams(word, sizes)))
        shared = sorted((x for x in counts if counts[x] > 1), key=lambda x: (-counts[x], x))
        return replace(self, ngrams=shared[:MOST_NGRAMS])

    def __len__(self) -> int:
        return 1 + len(self.words) + len(self.ngrams)

    @cached_property
    def _index(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words, 1)}

    def read(self, text: str) -> list[str]:
        """The words that a model sees."""
        words = self.cleaner(text)
        return [word for word in words if word in self._index] if self.drops_unknown else words

    def encode(self, texts: Iterable[str]) -> Tokens:
        """A text without words becomes one unknown word, so that every document has a state."""
        if not self.ngrams:
            index = self._index
            return Tokens.of(
                [index.get(x, UNKNOWN) for x in self.read(t)] or [UNKNOWN] for t in texts
            )
        seen = defaultdict[str, int](itertools.count(UNKNOWN + 1).__next__)
        tokens = Tokens.of([seen[word] for word in self.read(text)] or [UNKNOWN] for text in texts)
        return replace(tokens, subwords=Tokens.of([[UNKNOWN], *map(self._subwords, seen)]))

    def _ngrams(self, word: str, sizes: Iterable[int]) -> list[str]:
        return character_ngrams(f"<{word[: self.longest_word]}>", sizes)

    def _subwords(self, word: str) -> list[int]:
        index, sizes = self._ngram_index
        known = filter(None, map(index.get, self._ngrams(word, sizes)))
        return [self._index.get(word, UNKNOWN), *known]

    @cached_property
    def _ngram_index(self) -> tuple[dict[str, int], list[int]]:
        index = {ngram: number for number, ngram in enumerate(self.ngrams, 1 + len(self.words))}
        return index, sorted(set(map(len, index)))

    def to_json(self) -> dict[str, Any]:
        return {
            "cleaning": self.cleaner.rule,
            "stop_words": sorted(self.cleaner.stop_words),
            "lemmas": self.cleaner.lemmas,
            "drops_unknown": self.drops_unknown,
            "words": self.words,
            "ngrams": self.ngrams,
            "longest_word": self.longest_word,
        }

    def save(self, folder: Path) -> None:
        write_json(folder / "vocabulary.json", self.to_json())

    @classmethod
    def load(cls, folder: Path) -> Self:
        in_earlier_formats = {
            "lemmas": {},
            "drops_unknown": False,
            "ngrams": [],
            "longest_word": 40,
        }
        saved = in_earlier_formats | read_json(folder / "vocabulary.json")
        cleaner = Cleaner(saved["cleaning"], frozenset(saved["stop_words"]), saved["lemmas"])
        return cls(
            cleaner, *(saved[x] for x in ("words", "drops_unknown", "ngrams", "longest_word"))
        )
