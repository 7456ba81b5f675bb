"""hidec as a user has it: installed outside the checkout, and used as the manual says."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib import metadata

import pandas as pd
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from imports import ROOT
from samples import RELEASED, workbook

PIP = f"{sys.executable} -m pip --disable-pip-version-check"
OFFLINE = "--no-deps --no-index --no-build-isolation"
pytestmark = pytest.mark.slow
KINDS = {"mug": "Home > Kitchen > Mugs", "pan": "Home > Kitchen > Pans", "saw": "Tools > Saws"}


@pytest.fixture
def user(tmp_path):
    """Runs a script beside a spreadsheet and `source`, a repository of the working tree."""
    listed = "git ls-files -z --cached --others --exclude-standard"
    for name in subprocess.check_output(listed.split(), cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file() and not re.match("tests/|reports/(?!tuning|findings)", name):
            (tmp_path / "source" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, tmp_path / "source" / name)
    rows = [
        [f"{n:04}", f"{finish} {kind}, size {n}", *path.split(" > ")]
        for n, finish in enumerate(["Steel", "Enamel", "Blue"] * 10)
        for kind, path in KINDS.items()
    ]
    header = ["SKU", "Title", "Level 1", "Level 2", "Level 3"]
    (tmp_path / "products.xlsx").write_bytes(workbook(items=[header, *rows]))
    (tmp_path / "new.xlsx").write_bytes(workbook(items=[header[:2], *(x[:2] for x in rows[:3])]))
    environment = os.environ | {
        "PATH": f"{tmp_path / 'site/bin'}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(tmp_path / "site"),
        "DVC_SITE_CACHE_DIR": str(tmp_path / "dvc"),
        **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
        **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
    }

    def run(script):
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        done = subprocess.run(["bash", "-ec", script], **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("cd source; git init; git add .; git commit --message source")
    return run


def check_is_installed(user, tmp_path):
    shutil.rmtree(tmp_path / "source")
    assert user("python -c 'import hidec; print(hidec.__file__)'").startswith(str(tmp_path))


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs git's list of files")
def test_the_manuals_commands_run_from_a_wheel(user, tmp_path):
    user(f"{PIP} wheel {OFFLINE} ./source; {PIP} install {OFFLINE} --target site hidec-*.whl")
    check_is_installed(user, tmp_path)
    tutorial = (ROOT / "docs/tutorials/your-own-taxonomy.md").read_text(encoding="utf-8")
    serving = (ROOT / "docs/how-to/serve-a-model.md").read_text(encoding="utf-8")
    shell = "".join(re.findall("```sh\n(.*?)```", tutorial, re.S))
    python = "".join(re.findall("```python\n(.*?)```", tutorial + serving, re.S))
    assert user(shell).count('"predicted": ["Home > Kitchen > Mugs"]') == 3
    labelled = pd.read_excel(tmp_path / "labelled.xlsx", dtype=str)
    assert labelled[["SKU", "predicted"]].values.tolist() == [["0000", x] for x in KINDS.values()]
    assert json.loads((tmp_path / "study/reports/metrics.json").read_text())["test_micro_f1"] > 0.5
    assert "up to date" in user("cd study; dvc repro")
    user(f"python - <<'END'\n{python}END")


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs git's list of files")
def test_an_install_from_git_trains_predicts_and_starts_a_project(user, tmp_path):
    user(f"{PIP} install {OFFLINE} --target site git+{(tmp_path / 'source').as_uri()}")
    check_is_installed(user, tmp_path)
    user("hidec train products.xlsx --out model --set model=linear")
    assert json.loads(user("hidec predict model --text saw"))["predicted"] == [KINDS["saw"]]
    user("hidec init study; cd study; dvc repro plan")
    scripts = [{x.name for x in top.glob("pipeline/*.py")} for top in (ROOT, tmp_path / "study")]
    assert scripts[0] == scripts[1]


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def requirements(folder):
    return set(project(folder)["dependencies"])


def only_slims_packages():
    """A sitecustomize.py that hides every package that hidec-slim would not have installed."""
    found, waiting = {"hidec-slim", "pip"}, list(requirements(ROOT / "slim"))
    while waiting:
        wanted = Requirement(waiting.pop())
        name = canonicalize_name(wanted.name)
        if name not in found and (not wanted.marker or wanted.marker.evaluate()):
            found.add(name)
            waiting += metadata.requires(name) or []
    owners = metadata.packages_distributions()
    hidden = {x for x in owners if found.isdisjoint(map(canonicalize_name, owners[x]))} - {"hidec"}
    assert hidden > {"torch", "dvc", "gensim", "nltk"}
    return (
        "from importlib.machinery import PathFinder\n"
        "find = PathFinder.find_spec\n"
        f"PathFinder.find_spec = lambda x, *rest: None if x in {hidden} else find(x, *rest)"
    )


def test_slim_asks_for_the_versions_that_the_plain_install_does():
    assert requirements(ROOT / "slim") < requirements(ROOT)
    slim, plain = (project(x)["optional-dependencies"] for x in (ROOT / "slim", ROOT))
    assert slim == {"semantic": plain["semantic"]}


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs git's list of files")
def test_slim_does_all_that_auto_needs_and_names_what_else_to_install(user, tmp_path):
    address = f"git+{(tmp_path / 'source').as_uri()}#subdirectory=slim"
    user(f"{PIP} wheel {OFFLINE} '{address}'; {PIP} install {OFFLINE} --target site hidec_slim*")
    (tmp_path / "site/sitecustomize.py").write_text(only_slims_packages())
    check_is_installed(user, tmp_path)
    user("hidec check products.xlsx; hidec train products.xlsx --out model")
    user("hidec evaluate model products.xlsx --out page.html; hidec explain model saw")
    user("hidec predict model new.xlsx --out labelled.xlsx --precision 0.9")
    assert pd.read_excel(tmp_path / "labelled.xlsx").best_guess.tolist() == list(KINDS.values())
    user("python -c 'import hidec.cli.serve; hidec.Classifier.load(\"model\")'")
    assert "the extra `semantic`" in user(f"! hidec explain {RELEASED}/format-8/semantic saw 2>&1")
    hybrid = RELEASED / "format-6/auto"
    for wish in ("init x", f"explain {hybrid} saw", "train products.xlsx --out x --set head=flat"):
        assert "uninstall hidec-slim, and install hidec" in user(f"! hidec {wish} 2>&1")
