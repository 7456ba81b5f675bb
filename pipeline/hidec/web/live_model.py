"""The model that a worker serves, which follows its folder on disk."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from hidec.core.errors import DataError
from hidec.core.logs import log, printable
from hidec.predict.predictor import Predictor
from hidec.web.copies import Copies

POLL_SECONDS = 0.5
FIRST_TRIES, LATER_TRIES = (1, 4, 16, 64), 120
"""A changed folder is loaded at these polls, and then once in so many, until that succeeds. The
cause of a failure, such as a full disk, may go away without any change to the model's files."""
SERVED, REFUSED = "served", "refused"
"""Notes that the workers share: the last signature that loaded, and the last one since then that
failed. With them, each event is logged once and not by every worker."""


class Loaded(NamedTuple):
    predictor: Predictor
    signature: str


class LiveModel:
    """A request must read `current` only once, so that its whole reply comes from one model."""

    def __init__(self, copies: Copies) -> None:
        """Start from the copy that other workers serve, if there is one. A worker that replaces a
        dead one may otherwise find the user's folder damaged."""
        self._copies, self.name = copies, printable(copies.source.name)
        with copies.lock():
            self.current = self._load(copies.noted(SERVED) or copies.signature())
            copies.note(SERVED, self.current.signature)
        self._seen, self._polls = self.current.signature, 0
        self.is_stale = False
        """Whether the folder now holds other contents, which could not be loaded."""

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
            with self._copies.lock():  # workers reload in turn, so the others keep answering
                self._reload(self._seen)
        self.is_stale = before == self._seen != self.current.signature

    def _reload(self, signature: str) -> None:
        copies, previous = self._copies, self.current.signature
        try:
            self.current = self._load(signature)
        except DataError as error:
            if signature != copies.noted(SERVED):
                copies.remove(signature)
            is_unreported = self._polls == 1 and signature != copies.noted(REFUSED)
            # If the signature has changed again, the folder is still being written.
            if is_unreported and signature == copies.signature():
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
            predictor.predict(["warm up"])  # the first prediction is slow, so no request makes it
        except Exception as error:  # whatever is wrong with a new model, the old one must go on
            # The message should name the user's folder, and not the private copy.
            copy, source = self._copies.scratch / signature, self._copies.source
            raise DataError(str(error).replace(str(copy), str(source)) or repr(error)) from error
        return Loaded(predictor, signature)
