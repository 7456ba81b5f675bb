"""Recipes: the named settings of `hidec train` and `Classifier`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hidec.core.logs import log
from hidec.core.settings import extended, override
from hidec.core.settings_yaml import read_params
from hidec.train.spec import WITHOUT_NETWORK, Spec, network_keys

RECIPES = Path(__file__).with_name("recipes.yaml")
SUBSTITUTES = Path(__file__).with_name("substitutes.yaml")


def recipe_spec(name: str, changes: Mapping[str, Any]) -> Spec:
    """A recipe without a network gives way to `hybrid` if the changes need one."""
    values, changes = _values(name), override({}, changes)
    for_network = network_keys(changes)
    needs_network = for_network or changes.get("model", "stack") not in WITHOUT_NETWORK
    gives_way = needs_network and values["model"] in WITHOUT_NETWORK
    if gives_way:
        values = _values("hybrid")
    train = changes.get("train")
    if isinstance(train, dict) and train.keys() & {"epochs", "min_updates"}:
        values = override(values, {"train.token_budget": None})  # it would cut those epochs short
    spec = Spec.choose(override(values, changes))
    if gives_way and "model" not in changes:
        log.warning(
            f"note: only a network has the setting {for_network[0]}, so the recipe hybrid is"
            f" trained in place of {name}"
        )
    return spec


def _values(name: str) -> dict[str, Any]:
    recipe = extended("recipe", read_params(RECIPES), name)
    return override(read_params(SUBSTITUTES).get(name, {}), recipe)
