"""recipes.yaml, and the `recipes` block of a params.yaml."""

import pytest
import yaml

from hidec.core.errors import SettingsError
from hidec.core.settings import flatten, override
from hidec.train import recipes
from hidec.train.profiles import read_params
from hidec.train.recipes import recipe_spec
from samples import PARAMS, RELEASED

RECIPES = read_params(recipes.PACKAGE / "recipes.yaml")
EARLIER = read_params(RELEASED / "format-4/params.yaml")


@pytest.fixture
def with_params(tmp_path, monkeypatch):
    monkeypatch.setattr(recipes, "shipped_params", lambda: tmp_path / "params.yaml")
    return lambda params: (tmp_path / "params.yaml").write_text(yaml.safe_dump(params))


@pytest.mark.parametrize(
    ("changes", "kind"),
    [
        ({}, "stack"),
        ({"stack.c": 2, "linear.c": 2}, "stack"),
        ({"model": "linear"}, "linear"),
        ({"model": "stack", "train.epochs": 3}, "stack"),
        ({"model": "neural"}, "neural"),
        ({"model": "hybrid"}, "hybrid"),
        *(({key: x}, "hybrid") for key, x in [("encoder", "gru"), ("heads.hidec.layers", 2)]),
        ({"train": {"epochs": 3}}, "hybrid"),
    ],
    ids=str,
)
def test_auto_is_the_stack_unless_a_network_is_asked_for(changes, kind):
    assert recipe_spec("auto", changes) == recipe_spec("hybrid", {"model": kind} | changes)


def test_an_experiment_changes_no_recipe(with_params):
    before = recipe_spec("hybrid", {})
    with_params(override(PARAMS, {"profiles.quick.encoders.sru.width": 7}))
    assert recipe_spec("hybrid", {}) == before


def test_a_recipes_block_wins_for_the_names_that_it_has(with_params):
    plus = recipe_spec("hidec-plus", {})
    changes = {"profiles.quick.encoders.sru.width": 7, "recipes.mine": EARLIER["recipes"]["bilstm"]}
    with_params(override(EARLIER, changes))
    assert recipe_spec("auto", {}).flat["encoders.sru.width"] == 7
    assert recipe_spec("mine", {}).flat["train.optimiser"] == "nt-asgd"
    assert recipe_spec("hidec-plus", {}) == plus
    with pytest.raises(SettingsError, match=r"choose from: .*mine"):
        recipe_spec("mien", {})


@pytest.mark.parametrize("name", [name for name in RECIPES if "extends" in RECIPES[name]])
def test_a_recipe_repeats_nothing_that_it_inherits(name):
    inherited = dict(flatten(recipes.extended("recipe", RECIPES, RECIPES[name]["extends"])))
    assert [key for key, x in flatten(RECIPES[name]) if inherited.get(key, ...) == x] == []


@pytest.mark.parametrize("params", [PARAMS, EARLIER], ids=["current", "earlier"])
def test_base_scorers_go_by_their_earlier_names_too(params, with_params):
    with_params(params)
    chosen = ["position-weighted-svm", "label-name-match"]
    for change in ({"stack.witnesses": ["early", "names"]}, {"stack.base_scorers": chosen}):
        assert recipe_spec("auto", change).flat["stack.base_scorers"] == chosen
    both = {"stack": {"base_scorers": ["svm"]}, "stack.witnesses": ["early", "names"]}
    for changes, last in ((both, chosen), (dict(reversed(both.items())), ["svm"])):
        assert recipe_spec("auto", changes).flat["stack.base_scorers"] == last
    with pytest.raises(SettingsError, match="unknown base scorer 'svn'"):
        recipe_spec("auto", {"stack.base_scorers": ["svn"]})
