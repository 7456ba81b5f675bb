"""The socket, and the uvicorn processes that answer on it."""

import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from hidec.core.errors import SettingsError
from hidec.core.processes import when_parent_ends

SWITCH_SECONDS = 0.0005
"""How long a small request waits for the GIL, each time that NumPy has released it to a thread with
a large request. Python's default is ten times as long."""


@contextmanager
def listen(host: str, port: int) -> Iterator[socket.socket]:
    """Connections queue on the socket until a worker is ready.

    While it is open, SIGTERM acts like Ctrl+C, so that the command cleans up after either.
    """
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]  # the rest only repeats the address
        raise SettingsError(f"cannot listen on {host}, port {port}: {cause}") from None
    # asyncio sets this only on sockets that it creates. Without it, a reply can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with listener:
            yield listener
    finally:
        signal.signal(signal.SIGTERM, previous)


def url_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(listener: socket.socket, make_app: Callable[[], FastAPI], workers: int = 1) -> None:
    """Answer requests until Ctrl+C or SIGTERM.

    A single worker runs in this process. Several each get a pickled copy of `make_app`.
    """
    config = uvicorn.Config(
        partial(_worker, make_app),
        factory=True,
        workers=workers,
        ws="none",
        log_level="warning",
        access_log=False,
        timeout_keep_alive=75,  # load balancers reuse a connection that has been idle for 60 s
        timeout_graceful_shutdown=20,
        timeout_worker_healthcheck=60,  # importing torch can hold the GIL for many seconds
    )
    if workers == 1:
        with suppress(KeyboardInterrupt):  # uvicorn raises the signal again once it has stopped
            uvicorn.Server(config).run([listener])
    else:
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # or each worker would claim every core
        Multiprocess(config, [listener]).run()


def _worker(make_app: Callable[[], FastAPI]) -> FastAPI:
    sys.setswitchinterval(SWITCH_SECONDS)
    # A parent that is killed cannot stop its workers, which would then hold the port for good.
    when_parent_ends(lambda: signal.raise_signal(signal.SIGTERM))
    return make_app()
