"""Recipes: the named settings of `hidec train` and `Classifier`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hidec.core.settings import override
from hidec.train.choices import needs_network
from hidec.train.profiles import ROW_KEYS, extended, model_values, read_params, without_marks
from hidec.train.spec import Spec

PACKAGE = Path(__file__).parents[1]


def shipped_params() -> Path:
    """A wheel carries the file inside the package; a checkout has it at the top."""
    inside = PACKAGE / "params.yaml"
    return inside if inside.exists() else PACKAGE.parents[1] / "params.yaml"


def recipe_spec(name: str, changes: Mapping[str, Any]) -> Spec:
    """A change that only a network can use turns the stack into the hybrid."""
    values, changes = _values(name), override({}, changes)
    if needs_network(changes) and not needs_network(values):
        values = _values("hybrid")
    train = changes.get("train")
    if isinstance(train, dict) and train.keys() & {"epochs", "min_updates"}:
        values = override(values, {"train.token_budget": None})  # who asks for epochs gets them
    return Spec.choose(override(values, changes))


def _values(name: str) -> dict[str, Any]:
    """A params.yaml may define recipes on its profiles, and those win."""
    params = read_params(shipped_params()) if shipped_params().exists() else {}
    own = params.get("recipes") or {}
    if not (isinstance(name, str) and name in own):
        recipes = read_params(PACKAGE / "recipes.yaml")
        return extended("recipe", own | recipes, name)
    recipe = dict(own[name])
    profile = extended("profile", params["profiles"], recipe.pop("profile", None))
    values = model_values(profile)
    if "row" in recipe:
        part, _, row = recipe.pop("row").partition(".")
        changes = extended("row", profile["tables"][part], row)
        values = override(values, {key: x for key, x in changes.items() if key not in ROW_KEYS})
    return without_marks(override(values, recipe))
