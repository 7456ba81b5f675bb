"""A temporary copy of the DVC project."""

import json
import re
import shlex
import shutil
import subprocess

import yaml

from hidec.core.settings import override
from imports import ROOT
from samples import PARAMS, shop_rows

COPIED = [
    "dvc.yaml",
    ".dvcignore",
    ".gitignore",
    ".dvc/config",
    ".dvc/.gitignore",
    "data/own/README.md",
    "reports/tuning/README.md",
]
SMOKE = {"profile": "smoke", "parts": ["experiment"], "seeds": [1]}


class Project:
    def __init__(self, root):
        self.root = root
        shutil.copytree(ROOT / "pipeline", root / "pipeline")
        for name in COPIED:
            (root / name).parent.mkdir(exist_ok=True, parents=True)
            shutil.copy(ROOT / name, root / name)
        self.run("git init")

    def run(self, command, succeeds=True):
        done = subprocess.run(shlex.split(command), cwd=self.root, capture_output=True, text=True)
        assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout + done.stderr

    def stages_run_by(self, command):
        return re.findall(r"Running stage '(.*)':", self.run(command))

    def read(self, name):
        return (self.root / name).read_text(encoding="utf-8")

    def configure(self, changes):
        (self.root / "params.yaml").write_text(yaml.safe_dump(override(PARAMS, changes)))

    def edit(self, name):
        """Change a module's code, but not what it does."""
        (self.root / name).write_text(self.read(name) + "EDITED = True\n", encoding="utf-8")

    def commit(self):
        self.run("git add .")
        self.run("git commit --message baseline")

    def add_shop(self, rows):
        records = ({"text": t, "labels": x} for t, x in shop_rows(rows, multi_label=False))
        (self.root / "data/own/shop.jsonl").write_text("\n".join(map(json.dumps, records)))
