"""The CPU's kernels and the optimiser's, against plain torch."""

import os
import subprocess
import sys
from contextlib import nullcontext

import numpy as np
import pytest
import torch
from torch.nn import functional

from hidec.neural.contract import random_context
from hidec.neural.heads import HEADS, groups
from hidec.neural.kernels.base import plain_torch
from hidec.neural.kernels.dropout import dropout
from hidec.neural.training.optimisers import Optimiser
from hidec.neural.training.settings import TrainSettings
from imports import ROOT
from samples import SHOP, shop_task, tiny_spec


@pytest.mark.parametrize(("name", "short"), [("hiagm", 0), ("hidec", 0), ("hidec", 99)])
@pytest.mark.parametrize("threads", [1, 3])
def test_a_head_has_the_same_loss_and_gradients_without_kernels(name, short, threads, monkeypatch):
    monkeypatch.setattr(groups, "SHORT", short)
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    torch.manual_seed(0)
    options = tiny_spec(head=name, **{"heads.hidec.layers": 2}).options["heads"][name]
    head = HEADS[name](HEADS[name].Options.parse(options), 6, SHOP, True).eval()
    for weights in head.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    context, found = random_context([4, 1, 9, 2, 2], 6), []
    inputs = [context.states.requires_grad_(), *head.parameters()]
    for arithmetic in (nullcontext, plain_torch):
        with arithmetic():
            nll = head.nll(context, shop_task(True).train.labels[:5])
        found.append((nll, *torch.autograd.grad(nll.sum(), inputs)))
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-4)
    assert not all(map(torch.equal, *found))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("p", [0.1, 0.5])
def test_dropout_keeps_independent_elements_and_their_gradients(p, dtype):
    torch.manual_seed(0)
    x = torch.ones(300, 400, dtype=dtype).T.requires_grad_()
    first, second = dropout(x, p, True), dropout(x, p, True)
    assert first.unique().tolist() == functional.dropout(x, p).unique().tolist()
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first)
    a, b = (y.detach().ne(0).numpy() for y in (first, second))
    assert a.mean() == pytest.approx(1 - p, abs=0.005)
    for other in (b, np.roll(a, 1, axis=0), np.roll(a, 1, axis=1)):
        assert abs(np.corrcoef(a.ravel(), other.ravel())[0, 1]) < 0.01
    torch.manual_seed(0)
    assert torch.equal(dropout(x, p, True), first)
    assert torch.equal(dropout(x, p, False), x)


@pytest.mark.parametrize(("name", "rule"), [("adam", "AdamW"), ("nt-asgd", "SGD")])
def test_the_updates_are_those_of_torchs_optimisers(name, rule):
    changes = {"optimiser": name, "weight_decay": 0.1, "max_gradient_norm": 0.5}
    ours, theirs = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2)
    theirs.load_state_dict(ours.state_dict())
    own = Optimiser(ours, TrainSettings.parse(tiny_spec().options["train"] | changes))
    torchs = getattr(torch.optim, rule)(theirs.parameters(), lr=0.1, weight_decay=0.1)
    for x in torch.randn(4, 3):
        for layer in (ours, theirs):
            layer(x).square().sum().backward()
        own.step(0.1)
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        torchs.step()
        torchs.zero_grad()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.slow
def test_kernels_from_numbas_cache_learn_the_same_bytes_as_new_ones(tmp_path):
    code = """
from samples import ONE_EPOCH, shop_task, tiny_spec
for encoder, head in (("sru", "hidec"), ("textrcnn", "hiagm")):
    spec = tiny_spec(encoder=encoder, head=head, **ONE_EPOCH, **{"words.dropout": 0.1})
    model = spec.fit(shop_task(True), 1, "cpu", lambda *_: None)
    print([weights.tolist() for weights in model.network.parameters()])
"""
    command, environment = [sys.executable, "-c", code], os.environ | {"NUMBA_CACHE_DIR": tmp_path}
    runs = {subprocess.check_output(command, cwd=ROOT / "tests", env=environment) for _ in range(2)}
    assert len(runs) == 1
    assert list(tmp_path.rglob("cpu_attention*.nbi"))
