"""Everything that classifies is a Model. A new kind is a file and a line in MODELS."""

from hidec.models.base import Model
from hidec.models.blend import Blend
from hidec.models.hybrid import HybridModel
from hidec.models.linear import LinearModel
from hidec.models.neural import NeuralModel
from hidec.models.per_parent import PerParentModel
from hidec.models.stack import StackModel

MODELS: dict[str, type[Model]] = {
    "neural": NeuralModel,
    "linear": LinearModel,
    "per-parent": PerParentModel,
    "stack": StackModel,
    "hybrid": HybridModel,
    "blend": Blend,
}
