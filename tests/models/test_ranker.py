"""The ranker's NumPy against the same network in torch."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from hidec.models.stack import ranker_training
from hidec.models.stack.ranker import Layer, Ranker
from hidec.models.stack.ranker_training import fit_ranker, gradients

RNG = np.random.default_rng(0)
FEATURES, GOLD = RNG.normal(size=(40, 6, 5)).astype(np.float32), RNG.random((40, 7)) < 0.2


def torch_logits(layers, standard, prior):
    """[members, texts, labels + 1], from [texts, labels, features] and [texts, labels]."""

    def member(number):
        def layer(name, x):
            return x @ layers[name].weight[number] + layers[name].bias[number, 0]

        alone = layer("alone", standard).relu()
        rivals = layer("rivals", torch.cat([alone.amax(dim=1), alone.mean(dim=1)], dim=1))
        listed = layer("listed", alone + (layer("together", alone) + rivals[:, None]).relu())
        return torch.cat([prior + listed[..., 0], layer("unlisted", rivals.relu())], dim=1)

    return torch.stack([member(number) for number in range(ranker_training.MEMBERS)])


@pytest.mark.parametrize("multi_label", [False, True])
def test_probabilities_and_gradients_are_torchs(multi_label):
    ranker = fit_ranker(FEATURES, GOLD, multi_label, 2.0, seed=0)
    layers = {
        name: Layer(*(torch.tensor(x, requires_grad=True) for x in layer))
        for name, layer in ranker.layers.items()
    }
    standard = torch.tensor((FEATURES - ranker.centre) / ranker.spread)
    logits = torch_logits(layers, standard, torch.tensor(2 * FEATURES[..., 0]))
    gold, mean = torch.tensor(GOLD).float().expand_as(logits), logits.detach().mean(dim=0)
    if multi_label:
        loss, p = functional.binary_cross_entropy_with_logits(logits, gold), mean.sigmoid()
    else:
        loss, p = -(logits.log_softmax(dim=-1) * gold).mean(), mean.softmax(dim=1)
    loss.backward()
    np.testing.assert_allclose(ranker.probabilities(FEATURES), p, atol=1e-6)
    found = gradients(ranker, *ranker.inputs(FEATURES), GOLD.T.astype(np.float32))
    for name, layer in layers.items():
        for own, plain in zip(found[name], layer, strict=True):
            assert plain.grad.abs().max() > 1e-4
            np.testing.assert_allclose(own, plain.grad, atol=1e-6)


def test_a_step_is_torchs_adamw():
    value, moments = np.ones(5), np.zeros((2, 5))
    plain = torch.tensor(value, requires_grad=True)
    optimiser = torch.optim.AdamW([plain], 0.1, weight_decay=ranker_training.WEIGHT_DECAY)
    for step, slope in enumerate(np.random.default_rng(0).normal(size=(4, 5)), 1):
        ranker_training._adamw(value, slope, moments, step, 0.1)
        plain.grad = torch.tensor(slope)
        optimiser.step()
    np.testing.assert_allclose(value, plain.detach())


def test_it_learns_which_feature_to_trust():
    features = np.random.default_rng(0).normal(size=(3000, 4, 3)).astype(np.float32)
    best = features[..., 2].argmax(axis=1)
    ranker = fit_ranker(features, best[:, None] == np.arange(5), False, 1.0, seed=0)
    again = Ranker.load(ranker.save(), False, 1.0)
    assert (again.probabilities(features).argmax(axis=1) == best).mean() > 0.9
