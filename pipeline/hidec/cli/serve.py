"""hidec serve."""

import signal
import sys
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path

from hidec.core.errors import SettingsError
from hidec.core.logs import log
from hidec.io.atomic import temporary_folder
from hidec.web.copies import Copies
from hidec.web.live_model import LiveModel
from hidec.web.policy import Policy
from hidec.web.workers import listen, serve

NO_TOKEN = "none"


def run(folder: Path, host: str, port: int, workers: int, policy: Policy) -> None:
    policy = _for_host(policy, host)
    # uvicorn raises the signal again once it has stopped. By default that would skip the clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with listen(host, port) as listener, temporary_folder("serve") as scratch:
        copies = Copies(folder.absolute(), scratch)  # not resolved: a link may be swapped
        signature = LiveModel(copies).current.signature  # a bad model fails here, and only once
        host, port, *_ = listener.getsockname()
        if not policy.is_local and not policy.token:
            log.warning("warning: anyone who can reach this port can use the model")
        address = f"[{host}]" if ":" in host else host
        log.info(f"serving the model {signature} from {folder} at http://{address}:{port}")
        serve(listener, copies, policy, workers)


def _for_host(policy: Policy, host: str) -> Policy:
    """A blank token is no decision to have none: an unset variable gives one."""
    try:
        is_local = ip_address(host).is_loopback
    except ValueError:
        is_local = host.lower() == "localhost"
    if not is_local and not policy.token:
        raise SettingsError(
            f"other machines can connect to --host {host!r}, so the server needs a token: set"
            f" HIDEC_TOKEN or --token to a secret, or to {NO_TOKEN} to let anyone use the model"
        )
    return replace(
        policy, is_local=is_local, token="" if policy.token == NO_TOKEN else policy.token
    )
