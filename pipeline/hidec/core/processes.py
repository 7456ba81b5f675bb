"""Ending a worker whose parent was killed, and so could not stop it."""

import multiprocessing
import threading
from collections.abc import Callable


def when_parent_ends(action: Callable[[], object]) -> None:
    """Call `action` from a background thread, if `multiprocessing` started this process."""
    if not (parent := multiprocessing.parent_process()):
        return

    def watch() -> None:
        parent.join()
        action()

    threading.Thread(target=watch, daemon=True).start()
