"""Messages for the user. They go through `logging`, so a program that uses the library decides
where they end up. By default it sees only the warnings, on standard error."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hidec.core.errors import HidecError


def printable(text: str) -> str:
    """One line with nothing that a terminal would act on."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _escape(record: logging.LogRecord) -> bool:
    record.msg, record.args = "\n".join(map(printable, record.getMessage().split("\n"))), ()
    return True


log = logging.getLogger("hidec")
log.addFilter(_escape)


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # looked up now, as a progress bar replaces it


@contextmanager
def verbose() -> Iterator[None]:
    """Show every message, on standard error so that results can be piped."""
    before = log.handlers, log.level, log.propagate
    log.handlers, log.propagate = [_StandardError()], False
    log.setLevel(logging.INFO)
    try:
        yield
    finally:
        log.handlers, level, log.propagate = before
        log.setLevel(level)


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """Yield the list of those that have been given so far. They are shown as usual."""
    noted: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            noted.append(record.getMessage())
        return True

    log.addFilter(note)
    try:
        yield noted
    finally:
        log.removeFilter(note)


@contextmanager
def command_line() -> Iterator[None]:
    """Show every message, and end a failure that is no bug with one more and a non-zero exit."""
    with verbose():
        try:
            yield
        except BrokenPipeError:
            raise  # the reader has had enough, as `head` does; typer then ends quietly
        except (HidecError, OSError) as error:
            log.error(f"error: {error}")
            raise SystemExit(1) from None
        except MemoryError as error:
            log.error(f"error: the memory ran out. {error}".strip())
            raise SystemExit(1) from None
        except KeyboardInterrupt:
            log.error("interrupted")
            raise SystemExit(130) from None
