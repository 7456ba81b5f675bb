"""Models and servers for the tests of `hidec serve`."""

import http.client
import http.server
import os
import re
import shutil
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from fastapi.testclient import TestClient

from hidec.cli.serve import worker_app
from hidec.core.layout import Layout
from hidec.core.taxonomy import Taxonomy
from hidec.models import folder
from hidec.models.corrections import corrections_of
from hidec.web.copies import Copies
from hidec.web.guard import Policy
from hidec.web.live_model import LiveModel
from imports import PIPELINE
from samples import RELEASED, sets

LINEAR = RELEASED / "format-5/linear"
SAW = {"texts": ["toolssaw"]}
PREFIX = "/shop/classifier"
CORRECTED = "a guide to fruitapple"
"""A saved model has the correction that this text belongs under books."""


def save_model(path, saw="saw"):
    """The stored linear model, written as `hidec train` would. Its answer to SAW tells it apart."""
    model = replace(folder.load(LINEAR), layout=Layout(text=["title", "body"]))
    books = sets(model.taxonomy, ["books"])
    model = replace(model, corrections=corrections_of(model.taxonomy, [CORRECTED], books))
    labels = [x._replace(name=saw) if x.name == "saw" else x for x in model.taxonomy.labels]
    model.model.taxonomy = Taxonomy(labels)
    folder.save(model, path)
    return path


def copy_over(new, path):
    shutil.copytree(new, path, dirs_exist_ok=True)


def copies_of(source, tmp_path):
    (scratch := tmp_path / "scratch").mkdir(exist_ok=True)
    return Copies(source, scratch)


def live_model(source, tmp_path):
    return LiveModel(copies_of(source, tmp_path))


def client_of(source, tmp_path, max_rows=20, **policy):
    app = worker_app(copies_of(source, tmp_path), Policy(50_000, **policy), max_rows)
    return TestClient(app, "http://127.0.0.1")


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return result


class Running(NamedTuple):
    process: subprocess.Popen
    url: str
    log: os.PathLike
    temporary: os.PathLike


@contextmanager
def running(model, tmp_path, *options, **variables):
    """The real command, on a free port."""
    log, temporary = tmp_path / "log", tmp_path / "temporary"
    temporary.mkdir()
    command = [sys.executable, "-m", "hidec", "serve", model, "--port", "0", *options]
    variables = os.environ | {"TMPDIR": str(temporary)} | variables
    with (
        log.open("w") as stream,
        subprocess.Popen(command, cwd=PIPELINE, env=variables, stderr=stream) as process,
    ):
        try:
            wait_until(lambda: process.poll() is not None or "http://" in log.read_text())
            assert process.poll() is None, log.read_text()
            yield Running(process, re.search(r"http://\S+", log.read_text())[0], log, temporary)
        finally:
            process.terminate()


class _Forward(http.server.BaseHTTPRequestHandler):
    def forward(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if not self.path.startswith(f"{PREFIX}/"):
            proxy.strays.append(self.path)
            self.send_error(404)
            return
        headers = {**self.headers, "Host": proxy.upstream, "Connection": "close"}
        with closing(http.client.HTTPConnection(proxy.upstream, timeout=60)) as connection:
            try:
                connection.request(self.command, self.path.removeprefix(PREFIX), body, headers)
                reply = connection.getresponse()
            except OSError:
                self.send_error(502)
                return
            self.send_response_only(reply.status)
            for header in reply.getheaders():
                self.send_header(*header)
            self.end_headers()
            with suppress(ConnectionError):  # a browser has left the page
                self.wfile.write(reply.read())

    do_GET = do_HEAD = do_POST = forward

    def log_message(self, *_):
        pass


class Proxy(NamedTuple):
    url: str
    strays: list[str]
    """The paths outside the prefix that were asked for."""


@contextmanager
def proxy_to(url):
    """It offers that server under PREFIX, with a new connection for each request."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Forward) as server:
        server.upstream, server.strays = url.removeprefix("http://"), []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield Proxy(f"http://127.0.0.1:{server.server_port}{PREFIX}", server.strays)
        finally:
            server.shutdown()
