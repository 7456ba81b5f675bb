"""The socket, and the uvicorn processes that answer on it."""

import os
import signal
import socket
import sys
from functools import partial

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from hidec.core.errors import SettingsError
from hidec.core.processes import when_parent_ends
from hidec.web.app import create_app
from hidec.web.copies import Copies
from hidec.web.live_model import LiveModel
from hidec.web.metrics import SHARED_FOLDER
from hidec.web.policy import Policy

SWITCH_SECONDS = 0.0005
"""A small request waits so long for the interpreter's lock, each time that numpy has handed it to
a thread with a large one. Python's default is ten times as long."""


def listen(host: str, port: int) -> socket.socket:
    """Connections wait here until a worker is ready."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]  # the rest repeats the address
        raise SettingsError(f"cannot listen on {host}, port {port}: {cause}") from None
    # asyncio sets this only on sockets of its own making. Without it a reply can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def serve(listener: socket.socket, copies: Copies, policy: Policy, workers: int) -> None:
    """Until a signal comes. One worker runs in this process."""
    config = uvicorn.Config(
        partial(_worker, copies, policy),
        factory=True,
        workers=workers,
        ws="none",
        log_level="warning",
        access_log=False,
        timeout_keep_alive=75,  # load balancers reuse a connection that has been idle for 60 s
        timeout_graceful_shutdown=20,
        timeout_worker_healthcheck=60,  # importing torch can hold the interpreter's lock for long
    )
    if workers == 1:
        uvicorn.Server(config).run([listener])
    else:
        os.environ[SHARED_FOLDER] = str(copies.scratch)
        os.environ.setdefault("OMP_NUM_THREADS", "1")  # or each worker would claim every core
        Multiprocess(config, [listener]).run()


def _worker(copies: Copies, policy: Policy) -> FastAPI:
    sys.setswitchinterval(SWITCH_SECONDS)
    when_parent_ends(lambda: signal.raise_signal(signal.SIGTERM))  # or it would hold the port
    return create_app(LiveModel(copies), policy)
