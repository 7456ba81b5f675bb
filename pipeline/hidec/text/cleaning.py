"""Text to words."""

import functools
import string
import unicodedata
import zipfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import regex

from hidec.core.errors import DataError
from hidec.io.text_file import TextFile
from hidec.text.hashing import HashedMapping

Rule = Literal["paper", "unicode", "unicode-or-symbols", "spaces", "letters"]

# "don't" is "do" and "n't", "firm's" is "firm" and "'s", and "o'clock" stays whole.
_CLITIC = r"(?:n't|'(?:s|ve|re|d|ll|m))(?![a-z0-9])"
_WITH_APOSTROPHE = rf"[a-z0-9]+(?:'[a-z0-9]+)*?(?={_CLITIC})|{_CLITIC}|[a-z0-9]+(?:'[a-z0-9]+)*"
_PAPER_WORD = rf"[a-z0-9]++(?!')|{_WITH_APOSTROPHE}"  # the common case first, without backtracking
# Scripts that are written without spaces go character by character.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
ANY_WORD = regex.compile(rf"{_UNSPACED}\p{{M}}*|[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]+", regex.V1)
_ASCII_WORDS = bytes(c if bytes([c]).isalnum() else 32 for c in range(256)).lower()
_NO_LETTERS = str.maketrans("", "", string.punctuation + string.digits)


def _paper(text: str) -> list[str]:
    """Lower-case English words and numbers of two characters or more, clitics apart."""
    words = _paper_tokenizer()(text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    return [word for word in words if len(word) > 1]


def _unicode(text: str) -> list[str]:
    """Case-folded words and numbers of any script."""
    if text.isascii():  # the same words, several times sooner
        return text.encode().translate(_ASCII_WORDS).decode().split()
    return ANY_WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def unicode_or_symbols(text: str) -> list[str]:
    """In a text without words, each emoji or other symbol is one."""
    return _unicode(text) or regex.findall(r"\p{So}", text)


def _letters(text: str) -> list[str]:
    """Steps 1 to 4 of the BiLSTM paper's Section 5: lower case, and nothing that is not ASCII, no
    punctuation and no digits. A no-break space still parts two words."""
    ascii_only = " ".join(text.lower().split()).encode("ascii", "ignore").decode()
    return ascii_only.translate(_NO_LETTERS).split()


_RULES: dict[Rule, Callable[[str], list[str]]] = {
    "paper": _paper,
    "unicode": _unicode,
    "unicode-or-symbols": unicode_or_symbols,
    "spaces": str.split,
    "letters": _letters,
}


@dataclass(frozen=True)
class Cleaner:
    rule: Rule
    stop_words: frozenset[str] = frozenset()
    lemmas: Mapping[str, str] | HashedMapping = field(default_factory=dict)

    def __call__(self, text: str) -> list[str]:
        words = _RULES[self.rule](text)
        return [self.lemmas.get(word, word) for word in words if word not in self.stop_words]


@functools.cache
def _paper_tokenizer() -> Callable[[str], list[str]]:
    from nltk.tokenize import RegexpTokenizer

    tokenize: Callable[[str], list[str]] = RegexpTokenizer(_PAPER_WORD).tokenize
    return tokenize


def character_ngrams(word: str, sizes: Iterable[int]) -> list[str]:
    return [word[start : start + n] for n in sizes for start in range(len(word) - n + 1)]


def read_stop_words(path: Path) -> frozenset[str]:
    """From NLTK's stopwords.zip, or from a file with one word a line."""
    if path.suffix != ".zip":
        if words := TextFile(path).read().lower().split():
            return frozenset(words)
        raise DataError(f"{path} is empty; for no stop words, set text.stop_words to none")
    try:
        with zipfile.ZipFile(path) as archive:
            return frozenset(archive.read("stopwords/english").decode().split())
    except (zipfile.BadZipFile, KeyError):
        raise DataError(f"{path} is not NLTK's stopwords.zip, or is damaged") from None
