"""Sublinear TF-IDF of n-grams. scikit-learn fits it, and applying it needs only scipy."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from hidec.core.taxonomy import Floats
from hidec.core.texts import Tokens
from hidec.text.cleaning import character_ngrams
from hidec.text.hashing import Lookup, TermList, lookup
from hidec.text.memo import Memo

_WORD = re.compile(r"\w\w+")
LONGEST_TEXT = 1_000_000
"""In characters. The rest is not read, because the n-grams take two hundred times the memory."""


@dataclass(frozen=True)
class Tfidf:
    analyser: str
    """scikit-learn's `word` or `char_wb`."""
    ngram_range: tuple[int, int]
    ngrams: TermList
    idf: Floats

    @classmethod
    def fit(
        cls, analyser: str, ngram_range: tuple[int, int], texts: Iterable[str], min_documents: int
    ) -> tuple[Self, csr_array] | None:
        """With the features of these texts, or None if no n-gram is common enough."""
        from sklearn.feature_extraction.text import TfidfVectorizer

        vectoriser = TfidfVectorizer(
            analyzer=analyser,
            ngram_range=ngram_range,
            min_df=min_documents,
            sublinear_tf=True,
            dtype=np.float32,
        )
        try:
            features = vectoriser.fit_transform(text[:LONGEST_TEXT] for text in texts)
        except ValueError:
            return None
        ngrams = vectoriser.get_feature_names_out().tolist()
        return cls(analyser, ngram_range, ngrams, vectoriser.idf_), features

    def transform(self, texts: Iterable[str]) -> csr_array:
        found = Tokens.of(map(self._numbers, texts))
        shape, columns = (len(found.lengths), len(self.ngrams)), found.ids - 1
        result = csr_array((np.ones(len(columns), np.float32), columns, found.offsets), shape)
        result.sum_duplicates()
        values, lengths = (
            (1 + np.log(result.data)) * self.idf[result.indices],
            np.diff(result.indptr),
        )
        norms = np.sqrt(np.add.reduceat(values**2, result.indptr[:-1][lengths > 0]))
        result.data = values / norms.repeat(lengths[lengths > 0])
        return result

    def _numbers(self, text: str) -> Iterator[int]:
        """Of the text's known n-grams, counted from 1."""
        text = text[:LONGEST_TEXT].lower()
        if self.analyser == "char_wb":
            return chain.from_iterable(self._within(text.split()))
        words = _WORD.findall(text)
        runs = (zip(*(words[at:] for at in range(size)), strict=False) for size in self._sizes)
        return filter(None, map(self._number, map(" ".join, chain.from_iterable(runs))))

    def _numbers_within(self, word: str) -> list[int]:
        ngrams = character_ngrams(f" {word} ", self._sizes) or [f" {word} "]
        return list(filter(None, map(self._number, ngrams)))

    @cached_property
    def _within(self) -> Memo[list[int]]:
        return Memo(partial(map, self._numbers_within))

    @property
    def _sizes(self) -> range:
        return range(self.ngram_range[0], self.ngram_range[1] + 1)

    @cached_property
    def _number(self) -> Lookup:
        return lookup(self.ngrams)
