"""Models and servers for the tests of `hidec serve`."""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from typing import NamedTuple

from fastapi.testclient import TestClient

from hidec.cli.serve import worker_app
from hidec.core.taxonomy import Taxonomy
from hidec.models import folder
from hidec.web.copies import Copies
from hidec.web.guard import Policy
from hidec.web.live_model import LiveModel
from imports import PIPELINE
from samples import RELEASED

LINEAR = RELEASED / "format-5/linear"
SAW = {"texts": ["toolssaw"]}


def save_model(path, saw="saw"):
    """The stored linear model, written as `hidec train` would. Its answer to SAW tells it apart."""
    model = folder.load(LINEAR)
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


def client_of(source, tmp_path, **policy):
    app = worker_app(copies_of(source, tmp_path), Policy(50_000, **policy), max_rows=20)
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
