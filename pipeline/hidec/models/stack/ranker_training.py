"""Fitting the ranker: cross-entropy, backpropagation and AdamW. The tests compare the gradients
with torch's. `ranker.py` explains the shapes."""

import math

import numpy as np
from threadpoolctl import threadpool_limits

from hidec.core.taxonomy import Bools, Floats
from hidec.models.stack.ranker import Layer, Ranker

WIDTH, MEMBERS = 32, 2
BATCH_SIZE, UPDATES, EPOCHS = 128, 1000, 20
"""Training ends at whichever limit comes first."""
LEARNING_RATE, WEIGHT_DECAY, BETAS = 1e-2, 0.1, (0.9, 0.999)
MOST_NOISE, NOISY_TEXTS = 0.4, 600
"""The fewer the texts, the more noise is added to their features, to prevent overfitting."""


def fit_ranker(
    features: Floats, is_gold: Bools, multi_label: bool, sharpness: float, seed: int
) -> Ranker:
    """From [texts, K, F] and [texts, K + 1]. Without texts, it corrects nothing."""
    rng, size = np.random.default_rng(seed), len(features)
    known = features if size else np.zeros((1, *features.shape[1:]), np.float32)
    centre, spread = (x(known, (0, 1), float).astype(np.float32) for x in (np.mean, np.std))
    ranker = Ranker(_start(len(centre), rng), centre, spread.clip(0.05), multi_label, sharpness)
    (standard, prior), gold = ranker.inputs(features), is_gold.T.astype(np.float32)
    values = [x for layer in ranker.layers.values() for x in layer]
    moments = [np.zeros((2, *x.shape), np.float32) for x in values]
    updates = min(UPDATES, math.ceil(EPOCHS * size / BATCH_SIZE))
    # Drawn once and then sampled, which costs far less than drawing anew.
    noise = rng.standard_normal((len(prior), 32 * BATCH_SIZE, len(centre)), np.float32)
    noise *= min(MOST_NOISE, NOISY_TEXTS / max(size, 1))
    with threadpool_limits(1):  # more threads are no faster, and could change the sums
        for update in range(updates):
            rows, shakes = (rng.integers(n, size=BATCH_SIZE) for n in (size, noise.shape[1]))
            batch = standard.take(rows, axis=1) + noise.take(shakes, axis=1)
            found = gradients(ranker, batch, prior[:, rows], gold[:, rows])
            slopes = [x for name in ranker.layers for x in found[name]]
            for own in zip(values, slopes, moments, strict=True):
                _adamw(*own, update + 1, LEARNING_RATE * (1 - update / updates))
    return ranker


def _start(features: int, rng: np.random.Generator) -> dict[str, Layer]:
    """With no correction to the listed labels, and little chance of any other."""

    def layer(inputs: int, outputs: int) -> Layer:
        shapes, bound = ((MEMBERS, n, outputs) for n in (inputs, 1)), inputs**-0.5
        return Layer(*(rng.uniform(-bound, bound, shape).astype(np.float32) for shape in shapes))

    layers = {"alone": layer(features, WIDTH), "rivals": layer(2 * WIDTH, WIDTH)}
    layers |= {"together": layer(WIDTH, WIDTH), "listed": layer(WIDTH, 1)}
    layers |= {"unlisted": layer(WIDTH, 1)}
    layers["listed"].weight[:], layers["unlisted"].bias[:] = 0, -4
    return layers


def gradients(ranker: Ranker, standard: Floats, prior: Floats, gold: Floats) -> dict[str, Layer]:
    """Of the cross-entropy with the [K + 1, B] gold answers, averaged over all logits."""
    alone, pooled, rivals, together, logits = ranker.forward(standard, prior)
    members, labels, _, width = alone.shape
    found = {}

    def back(name: str, inputs: Floats, slopes: Floats) -> Floats:
        """Note a layer's gradient from that of its outputs, and return that of its inputs."""
        weight = ranker.layers[name].weight
        flat, slopes = (x.reshape(members, -1, x.shape[-1]) for x in (inputs, slopes))
        found[name] = _layer_gradient(flat, slopes)
        return (slopes @ weight.swapaxes(1, 2)).reshape(inputs.shape)

    p = ranker.activated(logits)
    d_logits = (p * (1 if ranker.multi_label else gold.sum(axis=0)) - gold)[..., None] / p.size
    d_alone = back("listed", alone + together, d_logits[:, :-1])
    d_together = d_alone * (together > 0)
    d_rivals = back("unlisted", rivals, d_logits[:, -1]) * (rivals > 0) + d_together.sum(axis=1)
    d_pooled = back("rivals", pooled, d_rivals)[:, None]
    d_alone += back("together", alone, d_together)
    d_alone += (alone == pooled[:, None, :, :width]) * d_pooled[..., :width]
    d_alone += d_pooled[..., width:] / labels
    d_alone *= alone > 0
    flat = standard.reshape(1, prior.size, -1), d_alone.reshape(members, -1, width)
    return found | {"alone": _layer_gradient(*flat)}


def _layer_gradient(inputs: Floats, slopes: Floats) -> Layer:
    ones = np.ones((1, slopes.shape[1]), np.float32)  # a product sums sooner than `sum` does
    return Layer(inputs.swapaxes(1, 2) @ slopes, ones @ slopes)


def _adamw(value: Floats, slope: Floats, moments: Floats, step: int, rate: float) -> None:
    for moment, beta, new in zip(moments, BETAS, (slope, slope**2), strict=True):
        moment += (1 - beta) * (new - moment)
    mean, square = (x / (1 - beta**step) for x, beta in zip(moments, BETAS, strict=True))
    value -= rate * (mean / (np.sqrt(square) + 1e-8) + WEIGHT_DECAY * value)
