"""The small network that combines the base scorers. Its weights are shared by all labels, so what
it learns from common labels serves rare ones too. It is the mean of a few members, each of which
corrects the logits by which the shortlist was drawn.

Shapes: M members of width W, B texts, K labels on a shortlist, F features of each. Answer K + 1 is
"some other label". It is written in NumPy, so that neither training nor prediction needs torch.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from hidec.core.taxonomy import Floats

LAYERS = ("alone", "rivals", "together", "listed", "unlisted")


class Layer(NamedTuple):
    """One linear layer of every member."""

    weight: Floats
    """[M, inputs, outputs]"""
    bias: Floats
    """[M, 1, outputs]"""

    def __call__(self, inputs: Floats) -> Floats:
        outputs = inputs @ self.weight
        outputs += self.bias
        return outputs


class Activations(NamedTuple):
    """Labels come before texts, so that pooling over a text's labels adds up whole rows."""

    alone: Floats
    """[M, K, B, W]: from a label's own features."""
    pooled: Floats
    """[M, B, 2W]: the largest and the mean of those over the shortlist."""
    rivals: Floats
    """[M, B, W]"""
    together: Floats
    """[M, K, B, W]: from a label and its rivals."""
    logits: Floats
    """[M, K + 1, B]"""


@dataclass(frozen=True)
class Ranker:
    layers: dict[str, Layer]
    centre: Floats
    spread: Floats
    multi_label: bool
    sharpness: float
    trust: float = 1.0
    """The ranker's weight in the final probability. The zero-shot prior gets the rest."""

    def inputs(self, features: Floats) -> tuple[Floats, Floats]:
        """From [B, K, F], the standardised [K, B, F] and the shortlist's own [K, B] logits."""
        by_label = np.ascontiguousarray(features.swapaxes(0, 1))
        return (by_label - self.centre) / self.spread, self.sharpness * by_label[..., 0]

    def forward(self, standard: Floats, prior: Floats) -> Activations:
        layers = self.layers
        flat = relu(layers["alone"](standard.reshape(prior.size, -1)))
        alone = flat.reshape(len(flat), *prior.shape, -1)
        pooled = np.concatenate([alone.max(axis=1), alone.sum(axis=1) / len(prior)], axis=-1)
        rivals = layers["rivals"](pooled)
        together = layers["together"](flat).reshape(alone.shape)
        together += rivals[:, None]
        listed = layers["listed"](flat + relu(together).reshape(flat.shape))
        unlisted = layers["unlisted"](relu(rivals))
        logits = [prior + listed.reshape(alone.shape[:-1]), unlisted.swapaxes(1, 2)]
        return Activations(alone, pooled, rivals, together, np.concatenate(logits, axis=1))

    def activated(self, logits: Floats) -> Floats:
        """The probabilities of [..., K + 1, B] logits."""
        if self.multi_label:
            return np.exp(-np.logaddexp(0, -logits))
        odds = np.exp(logits - logits.max(axis=-2, keepdims=True))
        return odds / odds.sum(axis=-2, keepdims=True)

    def probabilities(self, features: Floats) -> Floats:
        """[B, K + 1]"""
        standard, prior = self.inputs(features)
        logits = self.forward(standard, prior).logits
        found = self.activated(logits.sum(axis=0) / len(logits))
        if self.trust < 1:
            listed = self.activated(prior) if self.multi_label else np.exp(prior)
            rest = 0 * listed[0] if self.multi_label else (1 - listed.sum(axis=0)).clip(min=0)
            found = self.trust * found + (1 - self.trust) * np.vstack([listed, rest])
        return found.T

    def parameter_count(self) -> int:
        return sum(x.size for layer in self.layers.values() for x in layer)

    def save(self) -> dict[str, Floats]:
        """The arrays are named and shaped as torch would have them."""
        arrays = {"centre": self.centre, "spread": self.spread, "trust": np.array([self.trust])}
        for name, layer in self.layers.items():
            for member, (weight, bias) in enumerate(zip(*layer, strict=True)):
                arrays[f"members.{member}.{name}.weight"] = weight.T.copy()
                arrays[f"members.{member}.{name}.bias"] = bias[0]
        return arrays

    @classmethod
    def load(cls, arrays: Mapping[str, Floats], multi_label: bool, sharpness: float) -> Self:
        members = [f"members.{n}" for n in range(sum(x.endswith("alone.bias") for x in arrays))]
        layers = {
            name: Layer(
                np.array([arrays[f"{member}.{name}.weight"].T for member in members]),
                np.array([arrays[f"{member}.{name}.bias"][None] for member in members]),
            )
            for name in LAYERS
        }
        trust = float(arrays["trust"][0])
        return cls(layers, arrays["centre"], arrays["spread"], multi_label, sharpness, trust)


def relu(x: Floats) -> Floats:
    """In place."""
    return np.maximum(x, 0, out=x)
