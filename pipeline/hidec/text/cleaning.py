"""Text to words."""

import functools
import unicodedata
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import regex

from hidec.errors import DataError
from hidec.files import read_text

Rule = Literal["paper", "unicode"]

# "don't" is "do" and "n't", "firm's" is "firm" and "'s", and "o'clock" stays whole.
_CLITIC = r"(?:n't|'(?:s|ve|re|d|ll|m))(?![a-z0-9])"
_WITH_APOSTROPHE = rf"[a-z0-9]+(?:'[a-z0-9]+)*?(?={_CLITIC})|{_CLITIC}|[a-z0-9]+(?:'[a-z0-9]+)*"
_PAPER_WORD = rf"[a-z0-9]++(?!')|{_WITH_APOSTROPHE}"  # the common case first, without backtracking
# Scripts that are written without spaces go character by character.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_ANY_WORD = regex.compile(rf"{_UNSPACED}\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+", regex.V1)


@dataclass(frozen=True)
class Cleaner:
    """`paper`: lower-case English words and numbers of two characters or more, clitics apart.
    `unicode`: case-folded words and numbers of any script."""

    rule: Rule
    stop_words: frozenset[str] = frozenset()

    def __call__(self, text: str) -> list[str]:
        if self.rule == "paper":
            words = _paper_tokenizer()(text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
            return [word for word in words if len(word) > 1 and word not in self.stop_words]
        words = _ANY_WORD.findall(unicodedata.normalize("NFKC", text).casefold())
        return [word for word in words if word not in self.stop_words]


@functools.cache
def _paper_tokenizer() -> Callable[[str], list[str]]:
    from nltk.tokenize import RegexpTokenizer

    tokenize: Callable[[str], list[str]] = RegexpTokenizer(_PAPER_WORD).tokenize
    return tokenize


def read_stop_words(path: Path) -> frozenset[str]:
    """From NLTK's stopwords.zip, or from a file with one word a line."""
    if path.suffix != ".zip":
        if words := read_text(path).lower().split():
            return frozenset(words)
        raise DataError(f"{path} is empty; for no stop words, set text.stop_words to none")
    try:
        with zipfile.ZipFile(path) as archive:
            return frozenset(archive.read("stopwords/english").decode().split())
    except (zipfile.BadZipFile, KeyError):
        raise DataError(f"{path} is not NLTK's stopwords.zip, or is damaged") from None
