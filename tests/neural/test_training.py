import itertools
from functools import partial

import numpy as np
import pytest
import torch

from hidec.core import batches
from hidec.core.curve import advice, first_averaged
from hidec.core.errors import TrainingError
from hidec.core.progress import silent
from hidec.models.base import FitContext
from hidec.neural.contract import loss_of
from hidec.neural.encoders import ENCODERS
from hidec.neural.encoders.base import Batch
from hidec.neural.heads import HEADS
from hidec.neural.model import NeuralModel
from hidec.neural.network import NeuralOptions
from hidec.neural.objective import Likelihood
from hidec.neural.training import adversarial, loop
from hidec.neural.training.loop import Objective, Trainer
from hidec.neural.training.optimisers import Optimiser, rate_factor
from hidec.neural.training.settings import TrainSettings
from samples import ONE_EPOCH, shop_task, tiny_spec


def settings(**changes):
    return TrainSettings.parse(tiny_spec().options["train"] | {"min_updates": 0} | changes)


SGD = {"optimiser": "nt-asgd", "learning_rate": 1, "schedule": "constant", "warmup": 0}


class Climb(Objective):
    """One weight from 0 with a gradient of -1, two updates an epoch, and scores that are given."""

    size = 32

    def __init__(self, scores, fails_at=None):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(()))
        self.register_buffer("checks", torch.tensor(0))
        self.scores, self.fails_at, self.seen = scores, fails_at, []

    def draw(self, rng):
        return np.ones(self.size)

    def backward(self, examples):
        if self.weight == self.fails_at:
            raise KeyboardInterrupt
        (-self.weight).backward()
        return torch.zeros(())

    def finish_epoch(self):
        assert not self.training
        self.seen.append(self.weight.item())
        self.checks += 1
        return {"micro_f1": self.scores[self.checks - 1]}


def run(scores, checkpoints=None, fails_at=None, **changes):
    """The weight that is kept, the weight at each check, and the curve."""
    climb, chosen = Climb(scores, fails_at), settings(**{"epochs": len(scores)} | changes)
    curve = Trainer(climb, chosen, FitContext(0, checkpoints=checkpoints)).run()
    return climb.weight.item(), climb.seen, curve


@pytest.mark.parametrize(
    ("scores", "first"),
    [
        ([9, 1, 1, 1, 1, 1, 1, 1, 1], 8),  # the seventh check is the first with one to compare with
        ([1, 2, 9, 8, 8, 8, 8, 8, 8, 8], 10),  # five checks may stay below the best
        ([1, 2, 9, 8, 8, 8, 8, 8, 9, 9], None),  # and a sixth that equals it is no worse
        (list(range(10)), None),
    ],
)
def test_nt_asgd_starts_after_five_non_monotone_checks(scores, first):
    assert first_averaged(run(scores, **SGD)[2]) == first
    assert first_averaged(run(scores)[2]) is None


def test_validation_and_the_kept_model_have_the_mean_since_the_trigger():
    kept, seen, _ = run([9, 1, 1, 2, 3, 2], non_monotone=1, **SGD)
    assert seen == [2, 4, 6, np.mean([7, 8]), np.mean([7, 8, 9, 10]), np.mean(range(7, 13))]
    assert kept == seen[4]


@pytest.mark.parametrize("fails_at", range(1, 12))
@pytest.mark.slow
def test_averaging_goes_on_across_a_resume(fails_at, tmp_path, monkeypatch):
    monkeypatch.setenv("HIDEC_CHECKPOINT_SECONDS", "0")
    climb = partial(run, [9, 1, 1, 2, 2, 3], non_monotone=1, **SGD)
    with pytest.raises(KeyboardInterrupt):
        climb(tmp_path, fails_at)
    (kept, seen, curve), (_, all_seen, unbroken) = climb(tmp_path), climb()
    assert (kept, curve) == (9.5, unbroken)
    assert seen == all_seen[(fails_at - 1) // 2 :]


@pytest.mark.parametrize(("device", "seeded"), [("cpu", [0, 1, 2]), ("meta", [0])])
def test_only_a_cpu_is_seeded_at_every_update(device, seeded, monkeypatch):
    updates = []
    monkeypatch.setattr(loop, "_seed_torch", lambda _, update: updates.append(update))
    trainer = Trainer(Climb([1]), settings(), FitContext(0, device))
    for _ in range(3):
        trainer.step(None)
    assert updates == seeded


def test_the_encoder_learns_at_its_own_rate():
    def moved(ratio):
        changes = {"train.batch_size": 200, "train.dense_rows": 10, "train.warmup": 0}
        spec = tiny_spec(**ONE_EPOCH, **changes, **{"train.encoder_rate_ratio": ratio})
        return spec.fit(shop_task(True), 1, "cpu", silent).network.state_dict()

    slow, fast = moved(1), moved(3)
    steps = {name: (fast[name] - slow[name]).abs().max().item() for name in slow}
    expected = {name: 2 * 0.02 * name.startswith("encoder") for name in slow}  # Adam's first step
    assert steps == pytest.approx(expected, abs=1e-3)


def test_sgds_decay_is_the_l2_penalty():
    assert run([1], weight_decay=0.5, **SGD)[0] == 1 + (1 - 0.5 * 1)


@pytest.mark.parametrize("optimiser", ["adam", "nt-asgd"])
def test_a_sparse_table_moves_the_batchs_rows_as_a_dense_one_and_no_others(optimiser):
    tables, read = [], torch.tensor([1, 4, 4])
    for dense_rows in (None, 5):
        torch.manual_seed(0)
        network = torch.nn.Sequential(torch.nn.Embedding(6, 3), torch.nn.Linear(3, 1))
        before = network[0].weight.detach().clone()
        changes = {"dense_rows": dense_rows, "weight_decay": 0.1, "max_gradient_norm": 0.5}
        rule = Optimiser(network, settings(optimiser=optimiser, **changes))
        for _ in range(3):
            network(read).square().sum().backward()
            rule.step(0.1)
        tables.append(network[0].weight.detach())
    dense, sparse = tables
    torch.testing.assert_close(sparse[read], dense[read], atol=1e-4, rtol=0)
    assert (sparse == before).all(dim=1).tolist() == [True, False, True, True, False, True]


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
@pytest.mark.slow
def test_a_batch_in_micro_batches_has_the_gradient_of_the_whole(head, multi_label, monkeypatch):
    gradients = []

    def record(optimiser, _):
        gradients.append([weights.grad for weights in optimiser.weights])

    monkeypatch.setattr(Optimiser, "step", record)
    for size in (200, 7):
        one_update = ONE_EPOCH | {"train.batch_size": 200, "train.micro_batch": size}
        tiny_spec(head=head, **one_update).fit(shop_task(multi_label), 1, "cpu", silent)
    torch.testing.assert_close(*gradients)


OWN_ENCODERS = [name for name in ENCODERS if name != "transformer"]  # that library reads its mask


@pytest.mark.parametrize(("encoder", "head"), list(zip(OWN_ENCODERS, itertools.cycle(HEADS))))
@pytest.mark.parametrize("multi_label", [True, False])
@pytest.mark.slow
def test_a_step_on_another_device_reads_no_value_back(encoder, head, multi_label):
    """Meta tensors have no values, so a step that would make a GPU wait fails here."""
    task = shop_task(multi_label)
    model = tiny_spec(encoder=encoder, head=head, **ONE_EPOCH).fit(task, 1, "cpu", silent)
    model.network.zero_grad()
    model.network.to("meta").train()
    context = model.network.context(model.encoder.tokenize(task.val.texts), np.arange(4))
    loss_of(model.head, context, task.val.labels[:4]).backward()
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


def test_adversarial_training_adds_the_gradient_one_step_uphill():
    table = torch.tensor([[3.0, 0], [0, 4], [1, 0]], requires_grad=True)
    batch = Batch(np.arange(3), np.array([2, 1]))

    def one_pass(batch):
        (loss := batch.vectors[:, 0].square().sum()).backward()
        return loss

    assert adversarial.backward(lambda _: table * 1, batch, one_pass, 0.1) == 10
    # The documents' norms are 5 and 1, so their first numbers move by 0.5 and 0.1.
    expected = torch.tensor([[2 * 3 + 2 * 3.5, 0], [0, 0], [2 * 1 + 2 * 1.1, 0]])
    torch.testing.assert_close(table.grad, expected)


def test_an_adversarial_pass_does_not_count_towards_the_class_weights():
    spec = tiny_spec(**{"train.adversarial": 0.1, "rare.class_weighting": 1})
    task = spec.with_lexicon(shop_task(False))
    model = NeuralModel.untrained(NeuralOptions.parse(spec.options), task, multi_label=False)
    objective = Likelihood(model.network, task, model.predict)
    objective.draw(np.random.default_rng(0))
    objective.backward(np.arange(9))
    assert objective.class_weights.tally[1].sum() == 9
