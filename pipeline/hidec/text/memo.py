"""Work that is done once for each word, as most words come up again and again."""

from collections.abc import Callable, Collection, Iterable
from itertools import filterfalse
from typing import Generic, TypeVar

MOST_WORDS, MOST_CHARACTERS = 200_000, 2_000_000
"""Limits on the words that are remembered, which bound the memory."""
Value = TypeVar("Value")


class Memo(Generic[Value]):
    """The function gets all the new words of a call at once. Threads may share a memo, and unlike
    `lru_cache` it can be pickled."""

    def __init__(self, function: Callable[[list[str]], Iterable[Value]]) -> None:
        self._function, self._known, self._characters = function, dict[str, Value](), 0

    def __call__(self, words: Collection[str]) -> list[Value]:
        known = self._known  # another thread may start a new one
        if new := list(filterfalse(known.__contains__, words)):
            known.update(zip(new, self._function(new), strict=True))
            self._characters += sum(map(len, new))
            if len(known) > MOST_WORDS or self._characters > MOST_CHARACTERS:
                self._known, self._characters = {}, 0
        return list(map(known.__getitem__, words))
