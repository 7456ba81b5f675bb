import itertools
import os
from functools import partial

import numpy as np
import pytest
import torch

from hidec.encoders import ENCODERS
from hidec.errors import DataError, TrainingError
from hidec.heads import HEADS
from hidec.training import batches, pool
from hidec.training.loop import TrainSettings, advice, rate_factor, train
from hidec.training.progress import silent
from samples import ONE_EPOCH, shop_task, tiny_spec


def settings(**changes):
    return TrainSettings.parse(tiny_spec().options["train"] | {"min_updates": 0} | changes)


def run(scores, **changes):
    """One weight that only grows, validated with these scores. Gives it at each check, too."""
    network, seen, remaining = torch.nn.Linear(1, 1, bias=False), [], iter(scores)

    def validate():
        assert not network.training
        seen.append(network.weight.item())
        return {"micro_f1": next(remaining)}

    chosen = settings(**{"epochs": len(scores)} | changes)
    curve = train(
        network, lambda _: [-network.weight.sum()], np.ones(32), validate, chosen, 0, silent
    )
    return network.weight.item(), seen, curve


def test_the_rate_warms_up_and_then_falls_in_a_line():
    factors = [rate_factor(settings(warmup=0.2), update, 10) for update in range(10)]
    assert factors == [0.5, 1, 1, 7 / 8, 6 / 8, 5 / 8, 4 / 8, 3 / 8, 2 / 8, 1 / 8]
    assert rate_factor(settings(warmup=0, schedule="constant"), 9, 10) == 1


def test_the_best_checkpoint_is_kept():
    kept, seen, curve = run([0.1, 0.9, 0.9, 0.3])
    assert kept == seen[1] < seen[2]
    assert advice(curve) is None


def test_a_best_last_epoch_gets_a_warning():
    assert "more train.epochs" in advice(run([0.1, 0.2])[2])


def test_patience_stops_early():
    assert len(run([0.5, 0.4, 0.6, 0.5, 0.5, 0.9], patience=2)[2]) == 5


def test_a_small_corpus_gets_more_epochs():
    assert len(run([0.5] * 9, epochs=1, min_updates=9)[2]) == 5


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("multi_label", [True, False])
def test_a_batch_in_pieces_has_the_gradient_of_the_whole(head, multi_label, monkeypatch):
    gradients = []

    def record(parameters, *_, **__):
        gradients.append([weights.grad.clone() for weights in parameters])

    monkeypatch.setattr(torch.nn.utils, "clip_grad_norm_", record)
    for size in (200, 7):
        one_update = ONE_EPOCH | {"train.batch_size": 200, "train.micro_batch": size}
        tiny_spec(head=head, **one_update).fit(shop_task(multi_label), 1, "cpu", silent)
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize(("encoder", "head"), list(zip(ENCODERS, itertools.cycle(HEADS))))
@pytest.mark.parametrize("multi_label", [True, False])
def test_a_step_on_another_device_reads_no_value_back(encoder, head, multi_label):
    """Meta tensors have no values, so a step that would make a GPU wait fails here."""
    task = shop_task(multi_label)
    model = tiny_spec(encoder=encoder, head=head, **ONE_EPOCH).fit(task, 1, "cpu", silent)
    model.network.zero_grad()
    model.network.to("meta").train()
    context = model.context(model.encoder.tokenize(task.val.texts), np.arange(4))
    model.head.loss(context, task.val.labels[:4]).backward()
    assert all(weights.grad.is_meta for weights in model.network.parameters())


def test_a_diverged_run_is_an_error():
    spec = tiny_spec(**ONE_EPOCH, **{"train.learning_rate": 1e30})
    with pytest.raises(TrainingError, match="NaN or infinite in epoch 1"):
        spec.fit(shop_task(True), 1, "cpu", silent)


def test_an_epoch_has_each_row_once_in_new_company():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 50, size=1001)
    first, second = (batches.shuffled(lengths, 8, rng) for _ in range(2))
    assert sorted(np.concatenate(first)) == list(range(1001))
    assert not set(map(frozenset, first)) & set(map(frozenset, second))


def job(action, device, report):
    report(0, "")
    if action == "refuse":
        raise DataError("bad rows")
    if action == "die":
        os._exit(9)
    return action, device


def test_the_pool_gives_each_job_its_result():
    results = pool.run_all({name: partial(job, name) for name in "abc"}, threads=1)
    assert [(name, action) for name, (action, _) in results.items()] == [(x, x) for x in "abc"]


@pytest.mark.parametrize(
    ("action", "message"), [("refuse", "seed-1: bad rows"), ("die", "seed-1: its process died")]
)
def test_the_pool_names_a_failed_job(action, message):
    with pytest.raises(TrainingError, match=message):
        pool.run_all({"seed-1": partial(job, action)}, threads=1)


def test_runs_spread_over_gpus_or_else_cores(monkeypatch):
    monkeypatch.setattr(pool, "cores", lambda: 8)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert (pool.devices(4), pool.devices(16)) == (["cpu", "cpu"], ["cpu"])
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    assert pool.devices(1) == ["cuda:0", "cuda:1"]
