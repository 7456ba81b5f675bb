"""hidec serve."""

import os
from functools import partial
from ipaddress import ip_address
from pathlib import Path

from fastapi import FastAPI

from hidec.core.errors import SettingsError
from hidec.core.logs import log
from hidec.io.atomic import temporary_folder
from hidec.web.api.routes import api_routes
from hidec.web.app import create_app
from hidec.web.copies import Copies
from hidec.web.guard import Policy
from hidec.web.live_model import LiveModel
from hidec.web.metrics import SHARED_FOLDER, Metrics
from hidec.web.playground import playground_routes
from hidec.web.workers import listen, serve, url_of

NO_TOKEN = "none"


def run(
    folder: Path, host: str, port: int, workers: int, token: str, max_rows: int, max_bytes: int
) -> None:
    policy = _policy(host, token.strip(), max_bytes)
    with listen(host, port) as listener, temporary_folder("serve") as scratch:
        # The path is not resolved, because the user may swap a symbolic link to replace the model.
        copies = Copies(folder.absolute(), scratch)
        # Loading here reports a bad model once, and not once for each worker.
        signature = LiveModel(copies).current.signature
        if not policy.loopback_only and not policy.token:
            log.warning("warning: anyone who can reach this port can use the model")
        log.info(f"serving the model {signature} from {folder} at {url_of(listener)}")
        if workers > 1:
            os.environ[SHARED_FOLDER] = str(scratch)
        serve(listener, partial(worker_app, copies, policy, max_rows), workers)


def worker_app(copies: Copies, policy: Policy, max_rows: int) -> FastAPI:
    metrics = Metrics()
    api = api_routes(LiveModel(copies), metrics, max_rows)
    playground = playground_routes(needs_token=bool(policy.token))
    return create_app(api, playground, policy=policy, metrics=metrics)


def _policy(host: str, token: str, max_bytes: int) -> Policy:
    try:
        is_loopback = ip_address(host).is_loopback
    except ValueError:
        is_loopback = host.lower() == "localhost"
    # An unset variable gives a blank token, so a blank one must not open the server to everyone.
    if not is_loopback and not token:
        raise SettingsError(
            f"other machines can connect to --host {host!r}, so the server needs a token: set"
            f" HIDEC_TOKEN or --token to a secret, or to {NO_TOKEN} to let anyone use the model"
        )
    return Policy(
        max_bytes,
        token="" if token == NO_TOKEN else token,
        loopback_only=is_loopback,
        same_origin_only=False,  # behind a proxy, the playground's origin is not the Host header
    )
