"""Which edits to the code change which runs' keys."""

import importlib
import json
import os
import shutil
import subprocess
import sys

import pytest

from hidec.core.progress import silent
from hidec.train import identity, used_code
from imports import PIPELINE, ROOT
from samples import ONE_EPOCH, shop_task, tiny_spec

RUNS = {
    "stack": {"model": "stack"},
    "linear": {"model": "linear"},
    "sru-hidec": {"model": "neural", "encoder": "sru", "head": "hidec"},
    "gru-flat": {"model": "neural", "encoder": "gru", "head": "flat"},
    "ensemble": {"model": "neural", "encoder": "gru", "head": "flat", "ensemble": 2},
    "per-parent": {"model": "per-parent", "encoder": "gru", "head": "flat"},
    "hybrid": {"model": "hybrid", "encoder": "sru", "head": "hidec"},
}
KEYS = """
import json, sys
from samples import shop_task, tiny_spec
specs = {name: tiny_spec(**changes) for name, changes in json.loads(sys.argv[1]).items()}
for path in sys.argv[2:]:
    open(path, "a").write("EDITED_LATER = 1\\n")
print(json.dumps({name: spec.key(shop_task(True), 1) for name, spec in specs.items()}))
"""
NEW_HEAD = "from hidec.neural.heads.flat import FlatHead\nclass Mine(FlatHead):\n    pass\n"


class Copy:
    """A copy of the package, whose keys are read in a process of their own."""

    def __init__(self, root):
        self.root = root / "pipeline"
        shutil.copytree(PIPELINE / "hidec", self.root / "hidec")
        shutil.copy(ROOT / "params.yaml", root)

    def file_with(self, text):
        files = (self.root / "hidec").rglob("*.py")
        (found,) = (x for x in files if text in x.read_text(encoding="utf-8"))
        return found

    def replace(self, old, new):
        path = self.file_with(old)
        path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")

    def keys(self, *edited_later):
        paths = os.pathsep.join(map(str, [self.root, ROOT / "tests"]))
        command = [sys.executable, "-c", KEYS, json.dumps(RUNS), *edited_later]
        return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths}))


@pytest.fixture(scope="module")
def unedited():
    return {name: tiny_spec(**changes).key(shop_task(True), 1) for name, changes in RUNS.items()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edited", "retrained"),
    [
        (["HiDEC"], {"sru-hidec", "hybrid"}),
        (["GRU"], {"gru-flat", "ensemble", "per-parent"}),
        (["StackModel", "KeywordRules", "HiAGM", "TextRCNN"], {"stack", "hybrid"}),
        (["Likelihood"], RUNS.keys() - {"stack", "linear"}),
        (["Calibration("], set(RUNS)),
    ],
)
def test_an_edit_retrains_the_runs_that_use_it(edited, retrained, unedited, tmp_path):
    copy = Copy(tmp_path)
    for name in edited:
        with copy.file_with(f"\nclass {name}").open("a") as file:
            file.write("EDITED = 1\n")
    assert {name for name, key in copy.keys().items() if key != unedited[name]} == retrained


@pytest.mark.slow
def test_a_new_head_new_words_and_a_later_edit_retrain_nothing(unedited, tmp_path):
    copy = Copy(tmp_path)
    copy.file_with("\nclass HiDEC(").with_name("mine.py").write_text(NEW_HEAD)
    copy.replace("\nHEADS:", "\nfrom hidec.neural.heads.mine import Mine\nHEADS:")
    copy.replace('"hidec": HiDEC,', '"hidec": HiDEC, "mine": Mine,')
    copy.replace("resuming in epoch", "going on from epoch")
    copy.replace("\nclass Taxonomy:", '\n# A comment.\n"""A docstring."""\nclass Taxonomy:')
    assert copy.keys(copy.file_with("\nclass Taxonomy:")) == unedited


@pytest.mark.slow
@pytest.mark.parametrize("run", RUNS)
def test_the_key_covers_every_module_that_a_run_calls(run, tmp_path):
    spec, called = tiny_spec(**RUNS[run], **ONE_EPOCH), set()
    task = spec.with_lexicon(shop_task(True))
    spec.fit(task, 1, "cpu", silent)  # what runs only on import is over after this
    sys.setprofile(lambda frame, *_: called.add(frame.f_globals.get("__name__", "")))
    try:
        spec.fit(task, 1, "cpu", silent, tmp_path)
    finally:
        sys.setprofile(None)
    ours = {x for x in called if x.startswith("hidec.") and not x.startswith("hidec.io.")}
    ours -= {identity.__name__, used_code.__name__, spec.fit.__module__}
    assert ours - used_code.modules_of(spec.code) == set()


OUTSIDE = {
    "__init__": "",
    "other": "UNUSED = 1\n",
    "layers": "SCALE = 2\n",
    "kernel": "FAST = True\n",
    "heads": '''
"""A head."""
import importlib
from hidec.core.errors import DataError
from hidec.core.logs import log

class Head:
    def loss(self, x, report):
        from . import layers
        import sibling, numpy
        importlib.import_module("outside.kernel")
        if x < 0:
            raise DataError(f"{x} is negative")
        log.info("working")
        report(0.5, "half way")
        return x * layers.SCALE, "mean"
''',
}


@pytest.fixture
def key_of_outside(tmp_path, monkeypatch):
    """Gives the key of a class in another package, after a replacement in all its files."""
    (tmp_path / "outside").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def key(old="", new=""):
        for name, source in OUTSIDE.items():
            (tmp_path / f"outside/{name}.py").write_text(source.replace(old, new))
        (tmp_path / "sibling.py").write_text("HEADS = 4\n".replace(old, new))
        importlib.invalidate_caches()
        try:
            return used_code.code_key([importlib.import_module("outside.heads").Head], "outside")
        finally:
            del sys.modules["outside"], sys.modules["outside.heads"]
            used_code._sources.cache_clear()
            used_code._parsed.cache_clear()

    return key


@pytest.mark.parametrize(
    ("old", "new", "retrains"),
    [
        ("A head.", "The head.", False),
        ("if x < 0:", "if (x\n            < 0):  # a comment", False),
        ('f"{x} is negative"', '"below zero: " + str(x)', False),
        ('log.info("working")', "from os import getpid; log.warning(getpid())", False),
        ('log.info("working")', 'log.info("starting"); log.info("working")', False),
        ("half way", "half done", False),
        ("UNUSED = 1", "UNUSED = 2", False),
        ("x < 0", "x <= 0", True),
        ("raise DataError", "raise StopIteration", True),
        ('"mean"', '"sum"', True),
        ("SCALE = 2", "SCALE = 3", True),
        ("HEADS = 4", "HEADS = 8", True),
        ("FAST = True", "FAST = False", True),
        ("import importlib", "import importlib, random", True),
    ],
)
def test_only_what_can_change_a_run_changes_its_key(old, new, retrains, key_of_outside):
    assert old in "".join([*OUTSIDE.values(), "HEADS = 4"])
    assert (key_of_outside(old, new) != key_of_outside()) == retrains
