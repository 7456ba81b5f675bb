"""Failures that the user can act on. They print as one message, without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class HidecError(Exception):
    """The base of every error that hidec raises on purpose."""


class SettingsError(HidecError, ValueError):
    """A parameter's name or value is wrong."""


class DataError(HidecError, ValueError):
    """A corpus, taxonomy, download or model folder cannot be used."""


class MissingPackage(HidecError, ImportError):
    """An optional package is needed."""


class DeviceError(HidecError):
    """The GPU that was asked for is not there, or cannot be used."""


class OutOfMemory(DeviceError):
    """A network does not fit on its device."""


class TrainingError(HidecError):
    """A run could not finish."""


class Diverged(TrainingError):
    """Its loss or its weights are no longer numbers."""


@contextmanager
def full_install(purpose: str) -> Iterator[None]:
    """Around imports of what hidec-slim leaves out."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingPackage(
            f"{purpose} needs the package {error.name}, which hidec-slim leaves out;"
            " uninstall hidec-slim, and install hidec"
        ) from error


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, and how many more there are."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
