"""Words to ids."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from hidec.core.errors import DataError
from hidec.core.texts import Tokens
from hidec.io.files import write_json
from hidec.text.cleaning import Cleaner, character_ngrams
from hidec.text.hashing import HashedMapping, Lookup, TermList, load_terms, lookup, save_terms

UNKNOWN = 0
MOST_NGRAMS = 200_000
FILE = "vocabulary.json"


@dataclass(frozen=True)
class Vocabulary:
    """The known words, with all that it takes to find them in a text. Word n has the id n + 1."""

    cleaner: Cleaner
    words: TermList
    drops_unknown: bool = False
    """Whether other words are left out, and not read as the unknown word."""
    ngrams: TermList = field(default_factory=list)
    """Character n-grams, whose ids follow the words'. They give an unknown word a meaning too."""
    longest_word: int = 40
    """A longer one is an address or a hash, and only its start is cut into n-grams."""
    ngram_sizes: Sequence[int] = ()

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
        assert isinstance(cleaner.lemmas, Mapping)
        # Any other word is unknown with or without its lemma.
        lemmas = {form: x for form, x in cleaner.lemmas.items() if form in words or x in words}
        ordered = sorted(words, key=lambda word: (-counts[word], word))
        return cls(replace(cleaner, lemmas=lemmas), ordered, min_documents > 0)

    def with_ngrams(self, texts: Iterable[str], sizes: Collection[int]) -> Self:
        """Those that two different words of the texts share: any other only repeats its word."""
        words = {word for text in texts for word in self.cleaner(text)}
        counts = Counter(ngram for word in words for ngram in set(self._ngrams(word, sizes)))
        shared = sorted((x for x in counts if counts[x] > 1), key=lambda x: (-counts[x], x))
        return replace(self, ngrams=shared[:MOST_NGRAMS], ngram_sizes=sorted(set(sizes)))

    def __len__(self) -> int:
        return 1 + len(self.words) + len(self.ngrams)

    @cached_property
    def _word_id(self) -> Lookup:
        return lookup(self.words)

    @cached_property
    def _ngram_id(self) -> Lookup:
        return lookup(self.ngrams, 1 + len(self.words))

    def read(self, text: str) -> list[str]:
        """The words that a model sees."""
        words = self.cleaner(text)
        return list(filter(self._word_id, words)) if self.drops_unknown else words

    def encode(self, texts: Iterable[str]) -> Tokens:
        """A text without words becomes one unknown word, so that every document has a state."""
        if not self.ngrams:
            found = (map(self._word_id, self.read(text)) for text in texts)
            return Tokens.of([x or UNKNOWN for x in ids] or [UNKNOWN] for ids in found)
        seen = defaultdict[str, int](itertools.count(UNKNOWN + 1).__next__)
        tokens = Tokens.of([seen[word] for word in self.read(text)] or [UNKNOWN] for text in texts)
        return replace(tokens, subwords=Tokens.of([[UNKNOWN], *map(self._subwords, seen)]))

    def _ngrams(self, word: str, sizes: Iterable[int]) -> list[str]:
        return character_ngrams(f"<{word[: self.longest_word]}>", sizes)

    def _subwords(self, word: str) -> list[int]:
        known = filter(None, map(self._ngram_id, self._ngrams(word, self.ngram_sizes)))
        return [self._word_id(word) or UNKNOWN, *known]

    def to_json(self) -> dict[str, Any]:
        """Spelt out, and so not for a model folder."""
        return {
            "cleaning": self.cleaner.rule,
            "stop_words": sorted(self.cleaner.stop_words),
            "lemmas": self.cleaner.lemmas,
            "drops_unknown": self.drops_unknown,
            "words": self.words,
            "ngrams": self.ngrams,
            "longest_word": self.longest_word,
            "ngram_sizes": self.ngram_sizes,
        }

    def save(self, folder: Path) -> None:
        lemmas = HashedMapping.of(self.cleaner.lemmas)
        hashed = {"words": save_terms(self.words), "ngrams": save_terms(self.ngrams)}
        masked = {"lemmas": [save_terms(lemmas.keys), lemmas.masked]}
        write_json(folder / FILE, self.to_json() | hashed | masked)

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        """From `to_json`, which spells the terms out, or from `save`, which hashes them."""
        if isinstance(lemmas := saved["lemmas"], list):
            lemmas = HashedMapping(load_terms(lemmas[0]), lemmas[1])
        return cls(
            Cleaner(saved["cleaning"], frozenset(saved["stop_words"]), lemmas),
            load_terms(saved["words"]),
            saved["drops_unknown"],
            load_terms(saved["ngrams"]),
            saved["longest_word"],
            saved["ngram_sizes"],
        )
