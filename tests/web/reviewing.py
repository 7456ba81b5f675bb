"""Models, tables and servers for the tests of `hidec review`."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple

from fastapi.testclient import TestClient

from hidec.core.taxonomy import Gloss, Taxonomy
from hidec.models import folder
from hidec.web.app import create_app
from hidec.web.guard import Policy
from hidec.web.review.decisions import key_of
from hidec.web.review.routes import review_routes
from imports import PIPELINE
from reading import read_labelled
from samples import RELEASED, file

LINEAR = RELEASED / "format-5/linear"
MARKUP = "<img src=x onerror=alert(1)>"
APPLE, PEAR = "food > fruit > apple", "food > fruit > pear"


def glossed_model(path):
    """The stored linear model. Its pear has a gloss, and its saw a name that looks like markup."""
    model = folder.load(LINEAR)
    labels = [x._replace(name=MARKUP) if x.name == "saw" else x for x in model.taxonomy.labels]
    gloss = Gloss(f"Sweet, with a core. {MARKUP}", ["Comice", "Doyenné"])
    model.model.taxonomy = Taxonomy(labels).glossed({PEAR: gloss})
    folder.save(model, path)
    return path


def app_of(review):
    return create_app(review_routes(review), policy=Policy())


def client_for(review):
    return TestClient(app_of(review), "http://127.0.0.1:8001")


def steps(*paths):
    """As the page sends and gets them."""
    return [path.split(" > ") for path in paths]


def change(text, *paths, was=()):
    return {"key": key_of(text), "was": steps(*was), "paths": steps(*paths)}


def jsonl(folder, rows, name="data.jsonl"):
    """A row may be just its text."""
    rows = ({"text": row} if isinstance(row, str) else row for row in rows)
    return file(folder, name, "".join(f"{json.dumps(row)}\n" for row in rows))


def decided_in(path):
    """As `hidec train` reads it."""
    rows = read_labelled(path).rows if path.exists() else []
    return {row.text: [" > ".join(names) for names in row.paths] for row in rows}


class Running(NamedTuple):
    process: subprocess.Popen
    url: str
    port: int


@contextmanager
def running(model, data, out, *options, port=0):
    command = [sys.executable, "-m", "hidec", "review", model, data, "--out", out, *options]
    with subprocess.Popen(
        [*command, "--port", str(port)], cwd=PIPELINE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            said = ""
            while not (address := re.search(r"http://127.0.0.1:(\d+)\S*", said)):
                line = process.stderr.readline()
                assert line, said
                said += line
            yield Running(process, address[0], int(address[1]))
        finally:
            process.kill()
