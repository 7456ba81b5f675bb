"""The recipes, and changes to them."""

import pytest

from hidec.core.errors import SettingsError
from hidec.core.settings import extended, flatten
from hidec.core.settings_yaml import read_params
from hidec.train import recipes
from hidec.train.recipes import recipe_spec

RECIPES = read_params(recipes.RECIPES)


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


@pytest.mark.parametrize(
    ("name", "changes", "is_said"),
    [
        ("auto", {"train.epochs": 3}, True),
        ("semantic", {"train.epochs": 3}, True),
        ("auto", {"stack.c": 2}, False),
        ("auto", {"model": "neural", "train.epochs": 3}, False),
        ("paper", {"train.epochs": 3}, False),
    ],
    ids=str,
)
def test_a_setting_that_changes_the_kind_of_model_says_so(name, changes, is_said, caplog):
    recipe_spec(name, changes)
    note = "note: only a network has the setting train, so the recipe hybrid is trained in place of"
    assert caplog.messages == [f"{note} {name}"] * is_said


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"modle": "linear"}, "modle is not a setting; choose from: model, .*encoder"),
        ({"model": "ensemble"}, "unknown model 'ensemble'"),
        ({"linear.cc": 1}, "linear.cc is not a setting"),
        ({"model": "linear", "heads.flat.width": 1}, "heads.flat.width is not a setting"),
        ({"stack.witnesses": ["svm"]}, "stack.witnesses is not a setting; .*base_scorers"),
        ({"stack.base_scorers": ["svn"]}, "unknown base scorer 'svn'"),
        ({"model": "per-parent", "encoder": "transformer"}, "cannot take a transformer"),
    ],
    ids=str,
)
def test_a_mistake_is_named_even_in_a_block_that_is_not_used(changes, message, caplog):
    with pytest.raises(SettingsError, match=message):
        recipe_spec("auto", changes)
    assert not caplog.messages


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_sets_only_what_its_model_reads(name):
    own = dict(flatten(RECIPES[name])).keys() - {"extends"}
    assert own <= recipe_spec(name, {}).flat.keys()


@pytest.mark.parametrize(
    ("name", "width"), [("auto", 64), ("hidec-plus", 100), ("paper", 100), ("bilstm", 100)]
)
def test_another_encoder_is_sized_to_suit_the_recipe(name, width):
    assert recipe_spec(name, {"encoder": "gru"}).flat["encoders.gru.width"] == width


@pytest.mark.parametrize("name", [name for name in RECIPES if "extends" in RECIPES[name]])
def test_a_recipe_repeats_nothing_that_it_inherits(name):
    inherited = dict(flatten(extended("recipe", RECIPES, RECIPES[name]["extends"])))
    assert [key for key, x in flatten(RECIPES[name]) if inherited.get(key, ...) == x] == []
