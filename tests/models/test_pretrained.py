"""Which files a pretrained model's name stands for, and what a run's key sees of them."""

import re
import shutil

import pytest

from hidec.models import pretrained
from hidec.models.pretrained import PINNED, on_hub, version_of
from hidec.neural.encoders.transformer import TransformerOptions
from hidec.train.recipes import RECIPES, SUBSTITUTES, recipe_spec
from imports import ROOT
from samples import file, shop_task

USES = [("semantic", "stack.encoder"), ("pretrained", "encoders.transformer.name")]


def test_every_model_that_hidec_names_is_pinned():
    settings = "".join(x.read_text() for x in (ROOT / "params.yaml", RECIPES, SUBSTITUTES))
    named = re.findall(r"\b(?:encoder|name): ([\w.-]+/[\w.-]+)", settings)
    assert {*named, TransformerOptions().name} == PINNED.keys()


@pytest.mark.parametrize(("recipe", "setting"), USES)
def test_a_runs_key_sees_a_pinned_commit(recipe, setting, monkeypatch):
    spec, task = recipe_spec(recipe, {}), shop_task(False)
    before = spec.key(task, 1)
    monkeypatch.setitem(PINNED, spec.flat[setting], "a" * 40)
    assert spec.key(task, 1) != before


@pytest.mark.parametrize(("recipe", "setting"), USES)
def test_a_runs_key_sees_a_folders_files(recipe, setting, tmp_path):
    spec, task = recipe_spec(recipe, {setting: str(tmp_path)}), shop_task(False)
    file(tmp_path, "weights", "first")
    before = spec.key(task, 1)
    shutil.copytree(tmp_path, tmp_path / ".git")
    assert spec.key(task, 1) == before
    file(tmp_path, "weights", "other")
    assert spec.key(task, 1) != before


def test_a_file_is_hashed_once_until_it_changes(tmp_path, monkeypatch):
    hashed = []
    monkeypatch.setattr(pretrained, "file_sha256", lambda path: hashed.append(path.name) or "00")
    for name, content in (("weights", "first"), ("config", "{}"), ("weights", "another")):
        file(tmp_path, name, content)
        version_of(str(tmp_path), "setting")
    assert hashed == ["weights", "config", "weights"]


@pytest.mark.parametrize(("name", "branch"), [("some/model", "main"), ("some/model@v2", "v2")])
def test_a_branch_is_the_commit_that_was_downloaded(name, branch, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    repository, commit = tmp_path / "models--some--model", "b" * 40
    for path, content in ((f"refs/{branch}", commit), (f"snapshots/{commit}/config.json", "{}")):
        (repository / path).parent.mkdir(parents=True)
        (repository / path).write_text(content)
    assert on_hub(name, "setting") == ("some/model", commit)
