"""Work that is done once for each word, as most words come up again and again."""

from collections.abc import Callable
from typing import TypeVar

MOST_WORDS, LONGEST_WORD = 200_000, 40
"""Limits on the words that are remembered, which bound the memory."""
Value = TypeVar("Value")


class Memo(dict[str, Value]):
    """`memo[word]` is the function's result. Unlike `lru_cache`, it can be pickled."""

    def __init__(self, function: Callable[[str], Value]) -> None:
        self._function = function

    def __missing__(self, word: str) -> Value:
        value = self._function(word)
        if len(word) <= LONGEST_WORD:
            if len(self) >= MOST_WORDS:
                self.clear()
            self[word] = value
        return value
