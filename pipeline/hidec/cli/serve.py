"""hidec serve."""

import signal
import sys
from dataclasses import replace
from ipaddress import ip_address
from pathlib import Path
from tempfile import TemporaryDirectory

from hidec.core.logs import log
from hidec.server.copies import Copies
from hidec.server.live_model import LiveModel
from hidec.server.policy import Policy
from hidec.server.workers import listen, serve


def run(folder: Path, host: str, port: int, workers: int, policy: Policy) -> None:
    # uvicorn raises the signal again once it has stopped. By default that would skip the clean-up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with listen(host, port) as listener, TemporaryDirectory(prefix="hidec-serve-") as scratch:
        copies = Copies(folder.absolute(), Path(scratch))  # not resolved: a link may be swapped
        signature = LiveModel(copies).current.signature  # a bad model fails here, and only once
        host, port, *_ = listener.getsockname()
        policy = replace(policy, is_local=ip_address(host).is_loopback)
        if not policy.is_local and not policy.token:
            log.warning("warning: anyone who can reach this port can use the model; set --token")
        address = f"[{host}]" if ":" in host else host
        log.info(f"serving the model {signature} from {folder} at http://{address}:{port}")
        serve(listener, copies, policy, workers)
