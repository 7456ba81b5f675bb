"""A vocabulary with a starting vector for each word, made from training text alone."""

import hashlib
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeInt

from hidec.core.settings import Count, Settings, check_choice
from hidec.core.taxonomy import Floats
from hidec.core.texts import Texts
from hidec.io.fetch import Source, fetch, is_address
from hidec.io.files import read_json, write_json
from hidec.text.cleaning import Cleaner, Rule, read_stop_words
from hidec.text.lemmas import read_lemmas
from hidec.text.vectors import read_vectors, train_word2vec
from hidec.text.vocabulary import FILE, Vocabulary

_NLTK_CORPORA = (
    "https://raw.githubusercontent.com/nltk/nltk_data/5db857e6f7df11eabb5e5665836db9ec8df07e28"
    "/packages/corpora"
)
NLTK_STOP_WORDS = Source(
    "stopwords.zip",
    "text.stop_words",
    (
        f"{_NLTK_CORPORA}/stopwords.zip"
        "#sha256=15c94179887425ca1bedc265608cab9f27d650211f709bb929e320990a4b01d1",
    ),
)
WORDNET = Source("wordnet.zip", "text.lemmas", (f"{_NLTK_CORPORA}/wordnet.zip",))
GLOVE = Source(
    "glove.6B.zip",
    "text.vectors",
    (
        "https://nlp.stanford.edu/data/glove.6B.zip"
        "#sha256=617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb",
        # Not known to be the same bytes, so only its structure is checked.
        "https://huggingface.co/stanfordnlp/glove/resolve/main/glove.6B.zip",
    ),
)
VECTOR_SPREAD = 0.4
"""The standard deviation of vectors made here, whether trained or random: about GloVe's."""


class TextSettings(Settings):
    cleaning: Rule
    stop_words: str
    """`nltk`, `sklearn`, `none`, or the path or address of a list."""
    lemmas: str = "none"
    """`wordnet`, `none`, or the path or address of NLTK's wordnet.zip."""
    min_count: Count
    """Rarer words are unknown words."""
    min_documents: NonNegativeInt = 0
    """Above 0: words in fewer documents, and all unknown words, are left out of a text."""
    vectors: str
    """`glove`, `word2vec` (trained on the training split), `random`, or a path or address."""
    width: Count
    """The size of a word vector."""
    ngrams: list[Count] = Field(default_factory=list)
    """The sizes of the character n-grams whose vectors are added to a word's, as in fastText."""

    @property
    def name(self) -> str:
        """The same for equal settings, and fit for a folder."""
        return f"{self.cleaning}-{hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:8]}"

    def files(self) -> dict[str, tuple[Source, str | None]]:
        """The files that these settings call for, each with the location that the user gave."""
        files = {}
        for key, source, published, fileless in (
            ("stop_words", NLTK_STOP_WORDS, "nltk", ("sklearn", "none")),
            ("lemmas", WORDNET, "wordnet", ("none",)),
            ("vectors", GLOVE, "glove", ("word2vec", "random")),
        ):
            value = getattr(self, key)
            if not (is_address(value) or Path(value).suffix or Path(value).is_file()):
                check_choice(source.setting, value, (published, *fileless, "the path of a file"))
            if value not in fileless:
                files[key] = source, None if value == published else value
        return files


@dataclass(frozen=True)
class Lexicon:
    vocabulary: Vocabulary
    vectors: Floats
    coverage: float = 0.0
    """The share of the words whose vector is not random. Known only where it is built."""

    @classmethod
    def build(cls, settings: TextSettings, train: Texts, val: Texts) -> Self:
        files = {key: fetch(*request) for key, request in settings.files().items()}
        lemmas = read_lemmas(files["lemmas"]) if "lemmas" in files else {}
        cleaner = Cleaner(settings.cleaning, _stop_words(settings, files), lemmas)
        limits = settings.min_count, settings.min_documents
        vocabulary = Vocabulary.count(cleaner, chain(train, val), *limits)
        assert isinstance(vocabulary.words, list)
        known, found = set(vocabulary.words), {}
        if "vectors" in files:
            found = read_vectors(files["vectors"], vocabulary.words, settings.width)
        elif settings.vectors == "word2vec":
            sentences = [[word for word in cleaner(text) if word in known] for text in train]
            found = train_word2vec(sentences, settings.width)

        rows = [row for row, word in enumerate(vocabulary.words, 1) if word in found]
        given = np.array([found[vocabulary.words[row - 1]] for row in rows])
        spread = (given.std() if rows else 0) or VECTOR_SPREAD
        vectors = np.random.default_rng(0).normal(0, spread, (len(vocabulary), settings.width))
        vectors[rows] = given.reshape(-1, settings.width)
        if "vectors" not in files:
            vectors *= VECTOR_SPREAD / spread
        if settings.ngrams:
            vocabulary = vocabulary.with_ngrams(train, settings.ngrams)
            vectors = np.pad(vectors, ((0, len(vocabulary.ngrams)), (0, 0)))  # they start at zero
        return cls(vocabulary, vectors.astype(np.float32), len(rows) / len(known))

    def save(self, folder: Path) -> None:
        """With the words spelt out, as it lies beside the corpus that they are from."""
        write_json(folder / FILE, self.vocabulary.to_json())
        np.save(folder / "vectors.npy", self.vectors)

    @classmethod
    def load(cls, folder: Path) -> Self:
        vocabulary = Vocabulary.from_json(read_json(folder / FILE))
        return cls(vocabulary, np.load(folder / "vectors.npy"))


def _stop_words(settings: TextSettings, files: dict[str, Path]) -> frozenset[str]:
    if settings.stop_words == "sklearn":
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return frozenset(ENGLISH_STOP_WORDS)
    return read_stop_words(files["stop_words"]) if "stop_words" in files else frozenset()
