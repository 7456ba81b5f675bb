import http.server
import os
import secrets
import shutil
import socket
import sys
import threading
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from hidec.core.logs import verbose

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)
# Stages run `python`, and the sru package runs `ninja`: both must be this environment's.
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
# Many tests expect equal bytes, which a GPU does not give. `make bench-gpu` has the GPU's checks.
os.environ |= {"CUDA_VISIBLE_DEVICES": "", "TRITON_INTERPRET": "1"}
os.environ.pop("RAY_ADDRESS", None)
# Ray stays on loopback, and writes no token into the home folder.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_TOKEN": secrets.token_hex()}
os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch, tmp_path):
    resolve = socket.getaddrinfo

    def guarded(host, *rest, **options):
        assert host == "127.0.0.1", f"a test tried to reach {host}"
        return resolve(host, *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("HIDEC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("HIDEC_DEVICE", "auto")


@pytest.fixture
def messages(capsys):
    """Gives what has been said since the last call."""
    with verbose():
        yield lambda: capsys.readouterr().err


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs chromium on PATH")
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[only_loopback])


@pytest.fixture
def page(browser):
    """A phone's. It may load nothing from elsewhere, break no policy and raise no error."""
    faults = []
    with browser.new_page(viewport={"width": 360, "height": 640}) as page:
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Security Policy" in said.text and faults.append(said))
        page.on("request", lambda asked: "//127.0.0.1:" in asked.url or faults.append(asked))
        yield page
    assert faults == []


class Server(http.server.HTTPServer):
    """Gives each path's replies in turn, and then the last one again. A reply is a body, a status
    code, or a body with the length that is announced for it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies, self.requests = {}, []

    def offer(self, name, *replies):
        self.replies[f"/{name}"] = list(replies)
        return f"http://127.0.0.1:{self.server_port}/{name}"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        replies = self.server.replies[self.path]
        reply = replies.pop(0) if len(replies) > 1 else replies[0]
        if isinstance(reply, int):
            self.send_error(reply)
            return
        body, length = reply if isinstance(reply, tuple) else (reply, len(reply))
        self.send_response(200)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with Server() as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()
