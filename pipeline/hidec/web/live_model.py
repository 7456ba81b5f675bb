"""The model that a worker serves, which follows its folder on disk."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from hidec.core.errors import DataError
from hidec.core.logs import log
from hidec.predict.predictor import Predictor
from hidec.web.copies import Copies

POLL_SECONDS = 0.5
FIRST_TRIES, LATER_TRIES = (1, 4, 16, 64), 120
"""The polls at which a new model is tried, and then how many pass between tries. What keeps it from
loading, such as a full disk, may pass without any change to its files."""
SERVED, REFUSED = "served", "refused"
"""The workers' notes: the last signature that loaded, and the last one since then that did not."""


class Loaded(NamedTuple):
    predictor: Predictor
    signature: str


class LiveModel:
    """A request reads `current` once, so that one model gives all of its reply."""

    def __init__(self, copies: Copies) -> None:
        """A worker that replaces a dead one starts from the others' copy, as the source may be
        damaged by then."""
        self._copies = copies
        with copies.lock():
            self.current = self._load(copies.noted(SERVED) or copies.signature())
            copies.note(SERVED, self.current.signature)
        self._seen, self._polls = self.current.signature, 0
        self.is_stale = False
        """Whether the folder holds something else, which cannot be loaded."""

    @contextmanager
    def watching(self) -> Iterator[None]:
        stop = threading.Event()

        def watch() -> None:
            while not stop.wait(POLL_SECONDS):
                try:
                    self.poll()
                except OSError as error:
                    log.warning(f"warning: the temporary folder cannot be used: {error}")

        (thread := threading.Thread(target=watch, daemon=True)).start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def poll(self) -> None:
        """A change counts once two polls in a row have seen it, so that a writer can finish."""
        before, self._seen = self._seen, self._copies.signature()
        is_new = before == self._seen != self.current.signature
        self._polls = self._polls + 1 if is_new else 0
        if self._polls in FIRST_TRIES or self._polls % LATER_TRIES == 1:
            with self._copies.lock():  # it also leaves all workers but one free to answer
                self._take_up(self._seen)
        self.is_stale = before == self._seen != self.current.signature

    def _take_up(self, signature: str) -> None:
        copies, previous = self._copies, self.current.signature
        try:
            self.current = self._load(signature)
        except DataError as error:
            if signature != copies.noted(SERVED):
                copies.remove(signature)
            is_news = self._polls == 1 and signature != copies.noted(REFUSED)
            if is_news and signature == copies.signature():  # or else the writer is still at work
                copies.note(REFUSED, signature)
                log.warning(f"warning: {error}; still serving the model {previous}")
            return
        copies.remove(previous)
        if signature != copies.noted(SERVED):
            log.info(f"now serving the model {signature}")
        copies.note(SERVED, signature)
        copies.note(REFUSED, "")

    def _load(self, signature: str) -> Loaded:
        try:
            predictor = Predictor.load(self._copies.fetch(signature))
            predictor.predict(["warm up"])  # or the first request would pay for all that is lazy
        except Exception as error:  # however a new model fails, the old one must go on
            copy, source = self._copies.scratch / signature, self._copies.source
            raise DataError(str(error).replace(str(copy), str(source)) or repr(error)) from error
        return Loaded(predictor, signature)
